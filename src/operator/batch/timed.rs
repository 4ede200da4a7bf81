//! Marking the end of a batch at a size or a time limit, whichever comes first.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::Stream;
use pin_project::pin_project;

use super::buffer::gather;
use super::cut::{BySize, Cut};
use super::window::{Opens, windows};
use crate::error::{Error, nonzero};
use crate::operator::lookout::Lookout;
use crate::operator::prefetch::Tended;
use crate::operator::time::Timer;
use crate::stage::{
    BoxedOnce, Consumer, Contained, Count, Env, Erased, Fed, Feed, Local, Next, PAUSED, Publisher,
    Stage, Typed, feed_one,
};

/// When a batch's time begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Since {
    FirstValue,
    LastCut,
}

/// A size and a time limit.
#[derive(Clone, Debug)]
pub struct Limits {
    size: BySize,
    time: Duration,
}

impl Limits {
    pub(crate) fn new(size: usize, time: Duration) -> Result<Self, Error> {
        Ok(Self {
            size: BySize(nonzero("the buffer or window size", size)?),
            time: nonzero("the time limit", time)?,
        })
    }
}

pub(crate) fn buffer_timeout<P: Publisher>(
    upstream: P,
    limits: Limits,
    env: Env<'_>,
) -> Erased<Vec<P::Item>> {
    gather(BySizeOrTime(upstream, limits, Since::FirstValue), 0, env)
}

pub(crate) fn window_timeout<P, W>(upstream: P, limits: Limits, env: Env<'_>) -> Erased<W>
where
    P: Publisher,
    W: From<BoxedOnce<P::Item>> + Send + 'static,
{
    windows(
        BySizeOrTime(upstream, limits, Since::LastCut),
        Opens::AtOnce,
        env,
    )
}

/// A guard that keeps upstream's type. What makes batches of its marks erases that.
struct BySizeOrTime<P>(P, Limits, Since);

impl<P: Publisher> Publisher for BySizeOrTime<P> {
    type Item = Cut<P::Item>;
    type Stream = Typed<Timing<Typed<P::Stream, P::Item>, P::Item>, Self::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let Self(upstream, limits, since) = self;
        let stage = Tended::stage(
            Typed::close(upstream, env).with(|stream| Box::pin(Contained::new(stream))),
            env,
        );
        let timing = Timing {
            upstream: stage.stream,
            limits,
            since,
            timer: Timer::new(env.home()),
            lookout: Lookout::default(),
            is_set: false,
            count: 0,
        };
        Typed::guard(timing, stage.place, Count::Many, env)
    }
}

#[pin_project]
struct Timing<S, T> {
    #[pin]
    upstream: Tended<Pin<Box<Contained<S>>>, T>,
    limits: Limits,
    since: Since,
    timer: Timer,
    /// The timer is only ever put off, so setting it leaves this true.
    lookout: Lookout,
    /// Whether the timer has been set for this batch.
    is_set: bool,
    count: usize,
}

impl<S: Feed<T> + Send + 'static, T: Send + 'static> Stream for Timing<S, T> {
    type Item = Result<Cut<T>, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Cut<T>>> {
        feed_one(|cut| self.poll_feed(cx, cut))
    }
}

impl<S: Feed<T> + Send + 'static, T: Send + 'static> Feed<Cut<T>> for Timing<S, T> {
    #[inline]
    fn poll_feed<K: Consumer<Cut<T>>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let mut this = self.project();
        let mut count = Local::new(this.count);
        loop {
            if !*this.is_set && (count.value > 0 || *this.since == Since::LastCut) {
                this.timer.set(this.limits.time)?;
                *this.is_set = true;
            }
            let ring = |cx: &mut Context<'_>| this.timer.poll(cx);
            let flow = if *this.is_set && this.lookout.poll(cx, ring)?.is_ready() {
                count.value = 0;
                this.upstream.leave(cx);
                consumer.consume(Cut::Here)
            } else {
                let mut marking = Marking {
                    size: &this.limits.size,
                    count: &mut count.value,
                    timer: this.is_set.then_some(this.lookout),
                    consumer,
                    flow: Continue(()),
                };
                if ready!(this.upstream.as_mut().poll_feed(cx, &mut marking)?).is_none() {
                    return Poll::Ready(None);
                }
                marking.flow
            };
            *this.is_set &= count.value > 0;
            if flow.is_break() {
                return PAUSED;
            }
        }
    }
}

/// Marks values, until the timer needs to be set or polled.
struct Marking<'a, K> {
    size: &'a BySize,
    count: &'a mut usize,
    /// `None` if it is not set.
    timer: Option<&'a Lookout>,
    consumer: &'a mut K,
    /// What `consumer` said last.
    flow: ControlFlow<()>,
}

impl<T, K: Consumer<Cut<T>>> Consumer<T> for Marking<'_, K> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        let cut = self.size.cut(self.count, value);
        let is_last = *self.count == 0;
        if self.consumer.consume(cut).is_break() {
            self.flow = Break(());
            return Break(());
        }
        if is_last || self.timer.is_none_or(Lookout::is_woken) {
            return Break(());
        }
        Continue(())
    }
}
