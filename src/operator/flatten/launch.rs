//! The half of a flatten that starts inners.

use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::{Stream, StreamExt, stream};
use pin_project::pin_project;

use super::Mode;
use super::slots::{Slot, Slots};
use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::call::Call;
use crate::operator::prefetch::{self, Fill, PREFETCH};
use crate::scheduler::Pacer;
use crate::stage::{
    Closed, Contained, Content, Count, Next, OwnedEnv, Place, Source, Stage, Target,
};

pub(super) enum Launched<T> {
    /// A value that may be emitted now.
    Value(T),
    Inner(Inner<T>),
}

/// An inner that is waiting for something, or for its turn.
pub(super) struct Inner<T> {
    pub(super) stream: Closed<T>,
    pub(super) count: Count,
    /// Whether it stands still unless it is polled.
    pub(super) needs_driver: bool,
    pub(super) slot: Option<Slot>,
}

#[pin_project]
pub(super) struct Launch<S, C, I: Source> {
    #[pin]
    upstream: S,
    outer: Count,
    /// No more inners will be made.
    exhausted: bool,
    make_inner: C,
    bench: Bench<I>,
}

/// The inner that is being read, in a place that the next one reuses.
struct Bench<I: Source> {
    inner: Option<Pin<Box<Contained<I::Stream>>>>,
    occupied: bool,
    /// Values that it has produced ahead of the reader, and then its error.
    ready: VecDeque<I::Item>,
    error: Undelivered,
    mode: Mode,
    slots: Slots,
    /// Whether inners need counting: not if there is one, or the reader takes one at a time itself.
    counted: bool,
    env: OwnedEnv,
    /// Where the launching stage runs, if it is a task of its own.
    target: Option<Target>,
}

impl<S, C, I: Source> Launch<S, C, I> {
    pub(super) fn new(
        upstream: S,
        outer: Count,
        make_inner: C,
        mode: Mode,
        env: OwnedEnv,
        target: Option<Target>,
    ) -> Self {
        let bench = Bench {
            inner: None,
            occupied: false,
            ready: VecDeque::new(),
            error: Undelivered::default(),
            mode,
            slots: Slots::default(),
            counted: outer == Count::Many && (mode != Mode::Concat || target.is_some()),
            env,
            target,
        };
        Self {
            upstream,
            outer,
            exhausted: false,
            make_inner,
            bench,
        }
    }
}

impl<S, T, C, I> Stream for Launch<S, C, I>
where
    S: Stream<Item = Result<T, Error>>,
    C: Call<T, Output = I>,
    I: Source,
{
    type Item = Result<Launched<I::Item>, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        let mut this = self.project();
        loop {
            if let Some(launched) = ready!(this.bench.poll(cx)) {
                return Poll::Ready(Some(launched));
            }
            if *this.exhausted {
                return Poll::Ready(None);
            }
            ready!(this.bench.poll_free_slot(cx));
            let Some(value) = ready!(this.upstream.as_mut().poll_next(cx)) else {
                return Poll::Ready(None);
            };
            *this.exhausted = *this.outer == Count::One;
            if let Some(remote) = this.bench.put(this.make_inner.call(value?)) {
                return Poll::Ready(Some(Ok(remote)));
            }
        }
    }
}

impl<I: Source> Bench<I> {
    #[inline]
    fn poll_free_slot(&self, cx: &mut Context<'_>) -> Poll<()> {
        let is_full = || self.slots.taken() >= self.mode.concurrency();
        // In one loop with the reader, it is polled again whenever that frees a slot.
        if is_full() && self.target.is_some() {
            self.slots.wake_when_freed(cx.waker());
        }
        if is_full() {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }

    /// Subscribes to `inner`. One that does not run here is handed over at once.
    #[inline]
    fn put(&mut self, inner: I) -> Option<Launched<I::Item>> {
        let env = self.env.get();
        let closed = match inner.open(env) {
            Ok(stage) if stage.is_placed(env) => stage.finish(env),
            Ok(stage) => {
                match &mut self.inner {
                    Some(place) => place.as_mut().replace(Some(stage.stream)),
                    None => self.inner = Some(Box::pin(Contained::new(stage.stream))),
                }
                self.occupied = true;
                return None;
            }
            Err(closed) => closed,
        };
        let needs_driver = !closed.is_remote();
        Some(self.hand_over(closed, needs_driver))
    }

    /// Reads the inner. `None` means that the bench is free.
    #[inline]
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        if I::COUNT == Count::Many && self.mode != Mode::Concat {
            return self.poll_ahead(cx);
        }
        let Some(inner) = self.inner.as_mut().filter(|_| self.occupied) else {
            return Poll::Ready(None);
        };
        Pacer::forget_yield();
        let Poll::Ready(next) = inner.as_mut().poll_next(cx) else {
            return self.set_aside(prefetch::pending());
        };
        if I::COUNT == Count::One || next.is_none() {
            inner.as_mut().replace(None);
            self.occupied = false;
        }
        match next {
            Some(Ok(value)) if self.is_behind() => {
                self.ready.push_back(value);
                self.set_aside(Fill::Ended(None))
            }
            next => Poll::Ready(next.map(|next| next.map(Launched::Value))),
        }
    }

    /// Reads an inner with many values, which must be kept ahead of the reader.
    #[inline]
    fn poll_ahead(&mut self, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        if let Some(inner) = self.inner.as_mut().filter(|_| self.occupied) {
            match prefetch::fill(inner.as_mut(), &mut self.ready, PREFETCH, cx) {
                Fill::Ended(error) if !self.is_behind() || error.is_some() => {
                    self.occupied = false;
                    self.error = Undelivered::new(error);
                    if self.is_behind() {
                        self.ready.clear();
                    }
                }
                Fill::Full if !self.is_behind() => {}
                stopped => return self.set_aside(stopped),
            }
        }
        Poll::Ready(match self.ready.pop_front() {
            Some(value) => Some(Ok(Launched::Value(value))),
            None => self.error.take().map(Err),
        })
    }

    /// Whether an earlier inner's values have yet to come out.
    #[inline]
    fn is_behind(&self) -> bool {
        self.mode.is_ordered() && self.slots.taken() > 0
    }

    /// Clears the bench of an inner that cannot be read to its end now.
    #[inline(never)]
    fn set_aside(&mut self, why: Fill) -> Poll<Next<Launched<I::Item>>> {
        let rest = match why {
            Fill::Yielded if self.mode == Mode::Concat => return Poll::Pending,
            Fill::Ended(error) => Closed::ended(error),
            Fill::Waiting => self.take_inner(),
            Fill::Full | Fill::Yielded => self.take_as_stage(),
        };
        self.occupied = false;
        let needs_driver = matches!(rest, Closed::Inline(_));
        let stream = if self.ready.is_empty() {
            rest
        } else {
            Closed::new(stream::iter(mem::take(&mut self.ready)).map(Ok).chain(rest))
        };
        Poll::Ready(Some(Ok(self.hand_over(stream, needs_driver))))
    }

    fn take_inner(&mut self) -> Closed<I::Item> {
        let inner = self.inner.take();
        inner.map_or(Closed::ended(None), |inner| Closed::Inline(inner))
    }

    /// An inner that never waits may well be blocking, so it stays on the stage's scheduler.
    fn take_as_stage(&mut self) -> Closed<I::Item> {
        let mut stage = Stage::source(self.take_inner(), Content::UserCode, I::COUNT);
        stage.place = self.target.clone().map_or(Place::Reader, Place::Subscribed);
        stage.finish(self.env.get())
    }

    fn hand_over(&mut self, stream: Closed<I::Item>, needs_driver: bool) -> Launched<I::Item> {
        Launched::Inner(Inner {
            stream,
            count: I::COUNT,
            needs_driver,
            slot: self.counted.then(|| self.slots.take()),
        })
    }
}
