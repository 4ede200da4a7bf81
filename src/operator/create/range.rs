use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use num_traits::{PrimInt, WrappingAdd};
use pin_project::pin_project;

use super::from_iter::feed_from;
use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{Consumer, Content, Count, Env, Fed, Feed, Next, Publisher, Stage};

/// The recipe of `range`.
#[derive(Clone, Debug)]
pub struct Range<T> {
    next: T,
    /// It has wrapped around if the last value is the type's largest.
    end: T,
}

impl<T: PrimInt + WrappingAdd> Range<T> {
    pub(crate) fn new(start: T, count: T) -> Result<Self, Error> {
        if count < T::zero() {
            return Err(Error::invalid("count must not be negative"));
        }
        if !count.is_zero() && start.checked_add(&(count - T::one())).is_none() {
            return Err(Error::invalid(
                "count takes the range past its type's largest value",
            ));
        }
        Ok(Self {
            next: start,
            end: start.wrapping_add(&count),
        })
    }
}

impl<T: PrimInt + WrappingAdd> Iterator for Range<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let after = self.next.wrapping_add(&T::one());
        (self.next != self.end).then(|| mem::replace(&mut self.next, after))
    }
}

impl<T: PrimInt + WrappingAdd + Send + 'static> Publisher for Range<T> {
    type Item = T;
    type Stream = Counting<T>;

    #[inline]
    fn subscribe(self, _: Env<'_>) -> Stage<Counting<T>> {
        let stream = Counting {
            range: self,
            pacer: Pacer::default(),
        };
        Stage::source(stream, Content::Passive, Count::Many)
    }
}

#[pin_project]
#[derive(Debug)]
pub struct Counting<T> {
    range: Range<T>,
    pacer: Pacer,
}

impl<T: PrimInt + WrappingAdd> Stream for Counting<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let this = self.project();
        ready!(this.pacer.poll_step(cx));
        Poll::Ready(this.range.next().map(Ok))
    }
}

impl<T: PrimInt + WrappingAdd> Feed<T> for Counting<T> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let this = self.project();
        let mut range = this.range.clone();
        let fed = feed_from(&mut range, this.pacer, cx, consumer);
        *this.range = range;
        fed
    }
}
