//! Subscribing to an inner, and reading it for as long as it is ready.

use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::{StreamExt, stream};

use super::launched::{Inner, Launched};
use super::slots::Slots;
use super::{Mode, hosted};
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::operator::prefetch::{self, Fill, PREFETCH};
use crate::scheduler::current::Current;
use crate::scheduler::{Pacer, Waits};
use crate::stage::{Closed, Consumer, Contained, Count, Feed, Next, OwnedEnv, Source, Target};

type Seat<I> = Pin<Box<Contained<<I as Source>::Stream>>>;
type Seated<'a, I> = Pin<&'a mut Contained<<I as Source>::Stream>>;

/// What the last inner may still give.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Left {
    Nothing,
    /// Only what has been read ahead.
    Backlog,
    More,
}

/// Reads an inner ahead, as far as its prefetch.
struct Ahead<'a, T>(&'a mut Backlog<T>);

impl<T> Consumer<T> for Ahead<'_, T> {
    #[inline]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        self.0.push_back(value);
        if self.0.len() < PREFETCH {
            Continue(())
        } else {
            Break(())
        }
    }
}

pub(super) struct Starter<I: Source> {
    /// The inner that is being read, in a box that the next one reuses.
    inner: Option<Seat<I>>,
    left: Left,
    /// Values that it has produced ahead of the reader, and then its error.
    ready: Backlog<I::Item>,
    error: Undelivered,
    mode: Mode,
    slots: Slots,
    /// Whether inners need counting: not if there is only one.
    counted: bool,
    /// Whether an inner that waits becomes a task at home by itself, and is not left to its reader.
    parts_at_once: bool,
    env: OwnedEnv,
    /// Where the launching stage runs, if it is a task of its own.
    target: Option<Target>,
}

/// Where these return `None`, the inner has no more to give, and the next may start.
impl<I: Source> Starter<I> {
    /// For a flatten whose upstream has `outer` values, in a stage that is placed on `target`.
    #[inline]
    pub(super) fn new(outer: Count, mode: Mode, env: OwnedEnv, target: Option<Target>) -> Self {
        // From a placed stage it may be long on its way to a reader that has an earlier value.
        let is_far = target.is_some() && outer.or(I::COUNT) == Count::Many;
        // In an acquisition it must be able to give up, which the driver's lanes cannot.
        let is_acquiring = mode != Mode::Concat && env.get().abandoned.is_some();
        Self {
            inner: None,
            left: Left::Nothing,
            ready: Backlog::default(),
            error: Undelivered::default(),
            mode,
            slots: Slots::default(),
            counted: outer == Count::Many,
            parts_at_once: is_far || is_acquiring,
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

    #[inline(never)]
    fn poll_used_slots(&self, cx: &mut Context<'_>) -> Poll<()> {
        // It starts nothing more, and gives up when those that are under way have.
        if (self.env.get().abandoned).is_some_and(|token| token.is_cancelled()) {
            return Poll::Pending;
        }
        let is_full = || self.slots.taken() >= self.mode.concurrency();
        if !is_full() {
            return Poll::Ready(());
        }
        self.slots.wake_when_freed(cx.waker());
        if is_full() {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }

    /// Subscribes to `inner` and reads it.
    #[inline(always)]
    pub(super) fn start(
        &mut self,
        mut inner: I,
        cx: &mut Context<'_>,
    ) -> Poll<Next<Launched<I::Item>>> {
        let may_be_instant = const { matches!(I::COUNT, Count::One) };
        if may_be_instant && self.env.get().subscribe_on.is_none() && !self.is_behind() {
            inner = match inner.try_instant(cx) {
                Ok(next) => return next.map_ok(Launched::Value),
                Err(inner) => inner,
            };
        }
        match self.seat(inner, cx) {
            Ok(_) => self.read(cx),
            Err(inner) => hand_over(inner),
        }
    }

    /// Subscribes to `inner`, to read it here. One that does not run here is given back at once.
    #[inline(always)]
    fn seat(&mut self, inner: I, cx: &mut Context<'_>) -> Result<Seated<'_, I>, Inner<I::Item>> {
        let env = self.env.get();
        let stream = match inner.open(env) {
            Ok(stage) if stage.is_placed(env) => {
                return Err(self.pack(stage.finish(env), Fill::Full));
            }
            Ok(stage) => stage.into_stream(),
            Err(closed) => return Err(self.start_closed(closed, cx)),
        };
        self.left = Left::More;
        Pacer::forget_yield();
        let seat = (self.inner).get_or_insert_with(|| Box::pin(Contained::empty()));
        let mut seat = seat.as_mut();
        seat.as_mut().replace(Some(stream));
        Ok(seat)
    }

    /// Gives its first poll to an inner that does not fit the seat.
    #[cold]
    fn start_closed(&mut self, mut inner: Closed<I::Item>, cx: &mut Context<'_>) -> Inner<I::Item> {
        let waits = Waits::from_now();
        Pacer::forget_yield();
        let why = match inner.poll(cx) {
            Poll::Ready(Some(Ok(value))) => {
                self.ready.push_back(value);
                match I::COUNT {
                    Count::One => Fill::Ended(None),
                    Count::Many => Fill::Full,
                }
            }
            Poll::Ready(ending) => Fill::Ended(ending.and_then(Result::err)),
            Poll::Pending => self.why_pending(waits),
        };
        self.pack(inner, why)
    }

    /// Goes on with the last inner.
    #[inline(always)]
    pub(super) fn resume(&mut self, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        match self.left {
            Left::Nothing => Poll::Ready(None),
            Left::Backlog => self.pop(),
            Left::More => self.read(cx),
        }
    }

    /// Lets a `new` inner, or else the last, feed `consumer`. It is for a concat in one loop with its reader.
    #[inline(always)]
    pub(super) fn feed(
        &mut self,
        new: Option<I>,
        cx: &mut Context<'_>,
        consumer: &mut impl Consumer<I::Item>,
    ) -> Poll<Next<Launched<I::Item, ()>>> {
        let mut inner = match (new, &mut self.inner, self.left) {
            (Some(new), ..) => match self.seat(new, cx) {
                Ok(seat) => seat,
                Err(inner) => return hand_over(inner),
            },
            (None, Some(last), Left::More) => {
                Pacer::forget_yield();
                last.as_mut()
            }
            (None, ..) => return Poll::Ready(None),
        };
        let Some(stream) = inner.as_mut().stream() else {
            return Poll::Ready(None);
        };
        match stream.poll_feed(cx, consumer)? {
            Poll::Ready(Some(())) => Poll::Ready(Some(Ok(Launched::Value(())))),
            Poll::Ready(None) => {
                inner.as_mut().replace(None);
                self.left = Left::Nothing;
                Poll::Ready(None)
            }
            Poll::Pending => self.set_aside(prefetch::pending()),
        }
    }

    #[inline(always)]
    fn read(&mut self, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        // A placed stage runs ahead of its reader anyway.
        let in_reader = || self.mode != Mode::Concat && self.target.is_none();
        if I::COUNT == Count::Many && in_reader() && !self.is_behind() {
            return self.read_ahead(cx);
        }
        // So it stays if the inner fails or panics.
        self.left = Left::Nothing;
        let Some(inner) = &mut self.inner else {
            return Poll::Ready(None);
        };
        Pacer::forget_yield();
        let waits = Waits::from_now();
        let value = match inner.as_mut().poll_uncaught(cx) {
            Poll::Ready(next) => next.transpose()?,
            Poll::Pending => return self.set_aside(self.why_pending(waits)),
        };
        let goes_on = I::COUNT == Count::Many && value.is_some();
        if !goes_on {
            inner.as_mut().replace(None);
        }
        match value {
            Some(value) if self.is_behind() || (goes_on && self.mode.is_eager()) => {
                self.ready.push_back(value);
                self.set_aside(if goes_on {
                    Fill::Full
                } else {
                    Fill::Ended(None)
                })
            }
            // Even an empty inner keeps its slot until those before it are out.
            None if self.is_behind() => self.set_aside(Fill::Ended(None)),
            value => {
                if goes_on {
                    self.left = Left::More;
                }
                Poll::Ready(value.map(|value| Ok(Launched::Value(value))))
            }
        }
    }

    /// For an inner whose poll has had these `waits`.
    #[inline]
    fn why_pending(&self, waits: Waits) -> Fill {
        // It may be waiting for this very thread, so its guards must not stay here.
        if self.target.is_some() && waits.any_for_a_stage() {
            Fill::Waiting
        } else {
            prefetch::pending()
        }
    }

    /// Reads an inner with many values, which must be kept ahead of the reader.
    #[inline]
    fn read_ahead(&mut self, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        let inner = self.inner.as_mut();
        if let Some(inner) = inner.filter(|_| self.ready.len() < PREFETCH) {
            Pacer::forget_yield();
            match inner.as_mut().poll_feed(cx, &mut Ahead(&mut self.ready)) {
                Poll::Ready(Some(Ok(()))) if !self.mode.is_eager() => {}
                Poll::Ready(Some(Ok(()))) => return self.set_aside(Fill::Full),
                Poll::Ready(Some(Err(error))) => {
                    self.error.add(error);
                    self.left = Left::Backlog;
                }
                Poll::Ready(None) => self.left = Left::Backlog,
                Poll::Pending => return self.set_aside(prefetch::pending()),
            }
        }
        self.pop()
    }

    /// Gives the next signal that has been read ahead.
    #[inline(always)]
    fn pop(&mut self) -> Poll<Next<Launched<I::Item>>> {
        if let Some(value) = self.ready.pop_front() {
            return Poll::Ready(Some(Ok(Launched::Value(value))));
        }
        self.left = Left::Nothing;
        Poll::Ready(self.error.take().map(Err))
    }

    /// Whether an earlier inner's values have yet to come out.
    #[inline(always)]
    fn is_behind(&self) -> bool {
        !self.slots.are_unused() && self.mode.is_ordered() && self.slots.taken() > 0
    }

    /// Hands over the seated inner, which cannot be read to its end now.
    #[inline(always)]
    fn set_aside<V>(&mut self, why: Fill) -> Poll<Next<Launched<I::Item, V>>> {
        // Within an inner of a placed stage there is no `target` to keep it on that scheduler.
        let is_nested = || self.target.is_none() && Current::is_scheduler();
        if matches!(why, Fill::Yielded) && (self.mode == Mode::Concat || is_nested()) {
            self.left = Left::More;
            return Poll::Pending;
        }
        self.left = Left::Nothing;
        let stream = Closed::boxed(self.inner.take().expect("it has just been read"));
        if matches!(why, Fill::Waiting) && !self.parts_at_once && self.ready.is_empty() {
            return hand_over(self.in_slot(stream, true, true));
        }
        hand_over(self.pack(stream, why))
    }

    /// Sends `inner` where it is to go on, and puts the values that were read ahead in front.
    #[inline(never)]
    fn pack(&mut self, inner: Closed<I::Item>, why: Fill) -> Inner<I::Item> {
        let is_waiting = matches!(why, Fill::Waiting) && self.ready.is_empty();
        let (mut stream, needs_driver) = match (why, &self.target) {
            (Fill::Ended(error), _) => (Closed::ended(error), false),
            _ if !matches!(inner, Closed::Inline(_)) => (inner, false),
            // An inner that has not waited may well be blocking, so it stays on the scheduler.
            (Fill::Full | Fill::Yielded, Some(target)) => {
                (hosted::go_on(target, inner, &self.env), false)
            }
            _ if self.parts_at_once => (inner.keep_moving(I::COUNT, &self.env.home), false),
            _ => (inner, true),
        };
        if !self.ready.is_empty() {
            let ready = stream::iter(mem::take(&mut self.ready).map(Ok));
            stream = Closed::new(ready.chain(stream));
        }
        self.in_slot(stream, needs_driver, is_waiting)
    }

    #[inline(always)]
    fn in_slot(
        &mut self,
        stream: Closed<I::Item>,
        needs_driver: bool,
        is_waiting: bool,
    ) -> Inner<I::Item> {
        let has_own_task = self.target.is_some();
        let returns = self.counted.then(|| self.slots.take(has_own_task));
        Inner {
            stream,
            count: I::COUNT,
            needs_driver,
            is_waiting,
            returns: returns.flatten(),
        }
    }
}

#[inline(always)]
fn hand_over<T, V>(inner: Inner<T>) -> Poll<Next<Launched<T, V>>> {
    Poll::Ready(Some(Ok(Launched::Inner(inner))))
}
