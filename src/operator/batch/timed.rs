//! Marking the end of a batch at a size or a time limit, whichever comes first.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::Stream;
use pin_project::pin_project;

use super::cut::{BySize, Cut, next_cut};
use crate::Error;
use crate::operator::lookout::Lookout;
use crate::operator::time::Timer;
use crate::stage::{Consumer, Count, Env, Fed, Feed, Local, Next, PAUSED, Publisher, Stage, Typed};

/// When a batch's time begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Since {
    FirstValue,
    LastCut,
}

/// The recipe that cuts at a size, and at a time limit.
#[derive(Clone, Debug)]
pub struct BySizeOrTime<P> {
    pub(crate) upstream: P,
    pub(crate) size: BySize,
    pub(crate) limit: Duration,
    pub(crate) since: Since,
}

impl<P: Publisher> Publisher for BySizeOrTime<P> {
    type Item = Cut<P::Item>;
    type Stream = Typed<Timing<Typed<P::Stream, P::Item>>, Self::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = Typed::close(self.upstream, env);
        let timing = Timing {
            upstream: stage.stream,
            size: self.size,
            limit: self.limit,
            since: self.since,
            timer: Timer::new(env.home()),
            lookout: Lookout::default(),
            is_set: false,
            count: 0,
        };
        Typed::guard(timing, stage.place, Count::Many, env)
    }
}

#[pin_project]
#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Timing<S> {
    #[pin]
    upstream: S,
    size: BySize,
    limit: Duration,
    since: Since,
    timer: Timer,
    /// The timer is only ever put off, so setting it leaves this true.
    lookout: Lookout,
    /// Whether the timer has been set for this batch.
    is_set: bool,
    count: usize,
}

impl<S: Feed<T> + Stream<Item = Result<T, Error>>, T> Stream for Timing<S> {
    type Item = Result<Cut<T>, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Cut<T>>> {
        next_cut(self, cx)
    }
}

impl<S: Feed<T> + Stream<Item = Result<T, Error>>, T> Feed<Cut<T>> for Timing<S> {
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
                this.timer.set(*this.limit)?;
                *this.is_set = true;
            }
            let ring = |cx: &mut Context<'_>| this.timer.poll(cx);
            let flow = if *this.is_set && this.lookout.poll(cx, ring)?.is_ready() {
                count.value = 0;
                consumer.consume(Cut::Here)
            } else {
                let mut marking = Marking {
                    size: this.size,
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
    #[inline(always)]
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
