//! Subscribing to an inner, and reading it for as long as it is ready.

use std::mem;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures::{Stream, StreamExt, stream};

use super::Mode;
use super::slots::{Slot, Slots};
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::operator::prefetch::{self, Fill, PREFETCH};
use crate::scheduler::Pacer;
use crate::scheduler::current::Current;
use crate::stage::{
    Closed, Contained, Content, Count, Next, OwnedEnv, Place, Source, Stage, Target,
};

#[expect(missing_debug_implementations, reason = "users never see it")]
pub enum Launched<T> {
    /// A value that may be emitted now.
    Value(T),
    Inner(Box<Inner<T>>),
}

impl<T> Launched<T> {
    /// Notes that the waker which an inner has is of no use to its reader.
    pub(super) fn unheard(mut self) -> Self {
        if let Self::Inner(inner) = &mut self {
            inner.is_waiting = false;
        }
        self
    }
}

/// An inner that is waiting for something, or for its turn.
#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Inner<T> {
    pub(super) stream: Closed<T>,
    pub(super) count: Count,
    /// Whether it stands still unless it is polled.
    pub(super) needs_driver: bool,
    /// Whether it has nothing to give until the waker of its last poll is called.
    pub(super) is_waiting: bool,
    pub(super) slot: Option<Slot>,
}

type Seat<I> = Pin<Box<Contained<<I as Source>::Stream>>>;

pub(super) struct Starter<I: Source> {
    /// The inner that is being read, in a box that the next one reuses.
    inner: Option<Seat<I>>,
    /// The inner, or `ready`, may have more to give.
    has_more: bool,
    /// Values that it has produced ahead of the reader, and then its error.
    ready: Backlog<I::Item>,
    error: Undelivered,
    mode: Mode,
    slots: Slots,
    /// Whether inners need counting: not if there is one, or the reader takes one at a time itself.
    counted: bool,
    /// Whether the reader may have an earlier value to be busy with.
    has_many: bool,
    env: OwnedEnv,
    /// Where the launching stage runs, if it is a task of its own.
    target: Option<Target>,
}

/// Where these return `None`, the inner has no more to give, and the next may start.
impl<I: Source> Starter<I> {
    /// For a flatten whose upstream has `outer` values, in a stage that is placed on `target`.
    pub(super) fn new(outer: Count, mode: Mode, env: OwnedEnv, target: Option<Target>) -> Self {
        Self {
            inner: None,
            has_more: false,
            ready: Backlog::default(),
            error: Undelivered::default(),
            mode,
            slots: Slots::default(),
            counted: outer == Count::Many && (mode != Mode::Concat || target.is_some()),
            has_many: outer.or(I::COUNT) == Count::Many,
            env,
            target,
        }
    }

    #[inline(always)]
    pub(super) fn poll_free_slot(&self, cx: &mut Context<'_>) -> Poll<()> {
        if self.slots.are_unused() {
            Poll::Ready(())
        } else {
            self.poll_used_slots(cx)
        }
    }

    #[cold]
    fn poll_used_slots(&self, cx: &mut Context<'_>) -> Poll<()> {
        let is_full = || self.slots.taken() >= self.mode.concurrency();
        if !is_full() {
            return Poll::Ready(());
        }
        // In one loop with the reader, it is polled again whenever that frees a slot.
        if self.target.is_some() {
            self.slots.wake_when_freed(cx.waker());
        }
        if is_full() {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }

    /// Subscribes to `inner` and reads it. One that does not run here is handed over at once.
    #[inline(always)]
    pub(super) fn start(
        &mut self,
        mut inner: I,
        cx: &mut Context<'_>,
    ) -> Poll<Next<Launched<I::Item>>> {
        let env = self.env.get();
        let may_be_instant = const { !I::IS_INSTANT && matches!(I::COUNT, Count::One) };
        if may_be_instant && env.subscribe_on.is_none() && !self.is_behind() {
            inner = match inner.try_instant(cx) {
                Ok(next) => return next.map_ok(Launched::Value),
                Err(inner) => inner,
            };
        }
        let stream = match inner.open(env) {
            Ok(stage) if stage.is_placed(env) => {
                return self.hand_over(stage.finish(env), Fill::Full);
            }
            Ok(stage) => stage.into_stream(),
            Err(closed) => return self.start_closed(closed, cx),
        };
        if I::IS_INSTANT && !self.is_behind() {
            return pin!(stream).poll_next(cx).map_ok(Launched::Value);
        }
        let mut seat = self
            .inner
            .take()
            .unwrap_or_else(|| Box::pin(Contained::empty()));
        seat.as_mut().replace(Some(stream));
        self.read(seat, cx)
    }

    /// Gives its first poll to an inner that does not fit the seat.
    #[inline(always)]
    fn start_closed(
        &mut self,
        mut inner: Closed<I::Item>,
        cx: &mut Context<'_>,
    ) -> Poll<Next<Launched<I::Item>>> {
        let why = prefetch::fill(Pin::new(&mut inner), &mut self.ready, 1, cx);
        let why = if I::COUNT == Count::One && !self.ready.is_empty() {
            Fill::Ended(None)
        } else {
            why
        };
        self.hand_over(inner, why)
    }

    /// Goes on with the last inner.
    #[inline(always)]
    pub(super) fn resume(&mut self, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        if I::IS_INSTANT || !self.has_more {
            return Poll::Ready(None);
        }
        self.has_more = false;
        self.inner
            .take()
            .map_or(Poll::Ready(None), |inner| self.read(inner, cx))
    }

    #[inline(always)]
    fn read(&mut self, mut inner: Seat<I>, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        // A placed stage runs ahead of its reader anyway.
        let in_reader = || self.mode != Mode::Concat && self.target.is_none();
        if I::COUNT == Count::Many && in_reader() && !self.is_behind() {
            return self.read_ahead(inner, cx);
        }
        Pacer::forget_yield();
        let waits = Pacer::waits();
        let value = match inner.as_mut().poll_uncaught(cx) {
            Poll::Ready(next) => next.transpose()?,
            // It may be waiting for this very thread, so its guards must not stay here.
            Poll::Pending if self.target.is_some() && Pacer::waits() != waits => {
                return self.set_aside(inner, Fill::Waiting);
            }
            Poll::Pending => return self.set_aside(inner, prefetch::pending()),
        };
        let goes_on = I::COUNT == Count::Many && value.is_some();
        if !goes_on {
            inner.as_mut().replace(None);
        }
        match value {
            Some(value) if self.is_behind() || (goes_on && self.mode.is_eager()) => {
                self.ready.push_back(value);
                let why = if goes_on {
                    Fill::Full
                } else {
                    Fill::Ended(None)
                };
                self.set_aside(inner, why)
            }
            // Even an empty inner keeps its slot until those before it are out.
            None if self.is_behind() => self.set_aside(inner, Fill::Ended(None)),
            value => {
                self.put_back(inner, goes_on);
                Poll::Ready(value.map(|value| Ok(Launched::Value(value))))
            }
        }
    }

    /// Reads an inner with many values, which must be kept ahead of the reader.
    #[inline]
    fn read_ahead(
        &mut self,
        mut inner: Seat<I>,
        cx: &mut Context<'_>,
    ) -> Poll<Next<Launched<I::Item>>> {
        match prefetch::fill(inner.as_mut(), &mut self.ready, PREFETCH, cx) {
            Fill::Ended(Some(error)) => self.error = Undelivered::new(Some(error)),
            Fill::Ended(None) => {}
            Fill::Full if !self.mode.is_eager() => {}
            stopped => return self.set_aside(inner, stopped),
        }
        let next = self
            .ready
            .pop_front()
            .map(|value| Ok(Launched::Value(value)));
        self.put_back(inner, next.is_some());
        Poll::Ready(next.or_else(|| self.error.take().map(Err)))
    }

    #[inline(always)]
    fn put_back(&mut self, inner: Seat<I>, has_more: bool) {
        (self.inner, self.has_more) = (Some(inner), has_more);
    }

    /// Whether an earlier inner's values have yet to come out.
    #[inline(always)]
    fn is_behind(&self) -> bool {
        !self.slots.are_unused() && self.mode.is_ordered() && self.slots.taken() > 0
    }

    /// Hands over an inner that cannot be read to its end now.
    #[inline(always)]
    fn set_aside(&mut self, inner: Seat<I>, why: Fill) -> Poll<Next<Launched<I::Item>>> {
        // Within an inner of a placed stage there is no `target` to keep it on that scheduler.
        let is_nested = || self.target.is_none() && Current::is_scheduler();
        if matches!(why, Fill::Yielded) && (self.mode == Mode::Concat || is_nested()) {
            self.put_back(inner, true);
            return Poll::Pending;
        }
        self.hand_over(Closed::boxed(inner), why)
    }

    fn rest_of(&self, inner: Closed<I::Item>, why: Fill) -> Closed<I::Item> {
        match (why, &self.target) {
            (Fill::Ended(error), _) => Closed::ended(error),
            // An inner that never waits may well be blocking, so it stays on the stage's scheduler.
            (Fill::Full | Fill::Yielded, Some(target)) if !inner.is_remote() => {
                let mut stage = Stage::source(inner, Content::UserCode, I::COUNT);
                stage.place = Place::Subscribed(target.admitted());
                stage.finish(self.env.get())
            }
            _ => inner,
        }
    }

    #[inline(always)]
    fn hand_over(&mut self, inner: Closed<I::Item>, why: Fill) -> Poll<Next<Launched<I::Item>>> {
        Poll::Ready(Some(Ok(Launched::Inner(self.pack(inner, why)))))
    }

    /// Puts the values that were read ahead in front of the rest, and gives them a slot.
    #[inline(never)]
    fn pack(&mut self, inner: Closed<I::Item>, why: Fill) -> Box<Inner<I::Item>> {
        let is_waiting = matches!(why, Fill::Waiting) && self.ready.is_empty();
        let mut rest = self.rest_of(inner, why);
        let mut needs_driver = matches!(rest, Closed::Inline(_));
        // From a placed stage it may be long on its way to the reader, and so to the driver.
        if needs_driver && self.target.is_some() && self.has_many {
            (rest, needs_driver) = (rest.keep_moving(I::COUNT, &self.env.home), false);
        }
        let stream = if self.ready.is_empty() {
            rest
        } else {
            let ready = stream::iter(mem::take(&mut self.ready).map(Ok));
            Closed::new(ready.chain(rest))
        };
        Box::new(Inner {
            stream,
            count: I::COUNT,
            needs_driver,
            is_waiting,
            slot: self.counted.then(|| self.slots.take()),
        })
    }
}
