use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use num_traits::{PrimInt, WrappingAdd};
use pin_project::pin_project;

use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{Consumer, Content, Count, Env, Fed, Feed, Next, PAUSED, Publisher, Stage};

/// The recipe of `range`.
#[derive(Clone, Debug)]
pub struct Range<T> {
    next: T,
    left: T,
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
            left: count,
        })
    }

    /// There must be a value left.
    #[inline]
    fn advance(&mut self) -> T {
        self.left = self.left - T::one();
        // It wraps around if the last value is the type's largest.
        let after = self.next.wrapping_add(&T::one());
        mem::replace(&mut self.next, after)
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
        if this.range.left.is_zero() {
            return Poll::Ready(None);
        }
        ready!(this.pacer.poll_step(cx));
        Poll::Ready(Some(Ok(this.range.advance())))
    }
}

impl<T: PrimInt + WrappingAdd> Feed<T> for Counting<T> {
    const MAY_WAIT: bool = false;

    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let this = self.project();
        // A counted loop on a copy, which the compiler can unroll.
        while !this.range.left.is_zero() {
            let mut range = this.range.clone();
            let most = range.left.to_u32().unwrap_or(u32::MAX);
            let run = this
                .pacer
                .poll_run(cx, most, &mut |_| consumer.consume(range.advance()));
            *this.range = range;
            if ready!(run).is_some() {
                return PAUSED;
            }
        }
        Poll::Ready(None)
    }
}
