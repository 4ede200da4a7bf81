//! The inners that a merge is waiting for, and what they have produced.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::Mode;
use super::driver::Driver;
use super::pulls::{Bell, Inlet, Pulls, pulls};
use super::slots::Slot;
use super::starter::Inner;
use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::operator::prefetch::PREFETCH;
use crate::stage::{Count, Home, Next};

/// An inner, numbered in source order.
pub(super) struct Lane<T> {
    number: u64,
    pub(super) inner: Inner<T>,
    pub(super) bell: Arc<Bell<T>>,
    /// Values that it may produce before the reader has to catch up.
    credit: usize,
}

/// One signal of one lane, or of the launching half.
pub(super) struct Event<T> {
    lane: u64,
    value: Option<T>,
    then: Then<T>,
}

enum Then<T> {
    More,
    /// It is out of credit, and goes on when the reader gets this far.
    Resume(Box<Lane<T>>),
    Complete {
        bell: Arc<Bell<T>>,
        was_driven: bool,
    },
    /// It keeps its slot, so that no later inner takes its place or overtakes its values.
    Fail(Undelivered),
    /// It is of no lane: the launching half gave this value, or else this error.
    Launched(Undelivered),
}

impl<T> Lane<T> {
    /// Makes an event of the signal `next`, and gives the lane back if it can go straight on.
    #[inline]
    pub(super) fn after(mut self, next: Next<T>) -> (Event<T>, Option<Self>) {
        let lane = self.number;
        self.credit -= 1;
        let (value, then, rest) = match next.transpose() {
            Err(error) => (None, Then::Fail(Undelivered::new(Some(error))), None),
            Ok(value) if value.is_none() || self.inner.count == Count::One => {
                let then = Then::Complete {
                    bell: self.bell,
                    was_driven: self.inner.needs_driver,
                };
                (value, then, None)
            }
            Ok(value) if self.credit == 0 => (value, Then::Resume(Box::new(self)), None),
            Ok(value) => (value, Then::More, Some(self)),
        };
        (Event { lane, value, then }, rest)
    }
}

pub(super) struct Lanes<T: Send + 'static> {
    mode: Mode,
    /// Lanes that go on by themselves, and so can be polled on demand.
    remote: Option<(Inlet<T>, Pulls<T>)>,
    driver: Driver<T>,
    /// They take turns, since either may always have an event for a slow reader.
    remote_first: bool,
    /// In ordered modes, the unread events of each unfinished lane, oldest lane first.
    window: VecDeque<Backlog<Event<T>>>,
    /// Those of the unfinished lanes. A lane that vanishes with its home must not free its own, or
    /// later inners would take its turn.
    slots: Vec<Slot>,
    added: u64,
    finished: u64,
    /// How many signals of the launching half are unread.
    queued: usize,
}

impl<T: Send + 'static> Lanes<T> {
    pub(super) fn new(mode: Mode, home: &Home) -> Self {
        Self {
            mode,
            remote: None,
            driver: Driver::new(home),
            remote_first: false,
            window: VecDeque::new(),
            slots: Vec::new(),
            added: 0,
            finished: 0,
            queued: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.added == self.finished && self.queued == 0
    }

    pub(super) fn queued(&self) -> usize {
        self.queued
    }

    /// Puts a `signal` of the launching half behind what the driver has had ready before it.
    pub(super) fn queue(&mut self, signal: Result<T, Error>) {
        let (value, error) = signal.map_or_else(|e| (None, Some(e)), |value| (Some(value), None));
        let event = Event {
            lane: self.added,
            value,
            then: Then::Launched(Undelivered::new(error)),
        };
        self.driver.queue(event);
        self.queued += 1;
    }

    /// The bell of the next lane that needs the driver, for its inner's first poll.
    #[inline]
    pub(super) fn next_bell(&mut self) -> &Arc<Bell<T>> {
        self.driver.inlet.next_bell()
    }

    /// Takes `inner` on. It may not move until the next `flush` or `poll`.
    ///
    /// It `had_bell` if it was polled with the [`next_bell`](Self::next_bell).
    pub(super) fn add(&mut self, mut inner: Inner<T>, had_bell: bool) {
        self.slots.extend(inner.slot.take());
        if self.mode.is_ordered() {
            self.window.push_back(Backlog::default());
        }
        let awaits_bell = had_bell && inner.is_waiting && inner.needs_driver;
        if inner.needs_driver {
            self.driver.start();
        }
        let (number, inlet) = (self.added, self.inlet(inner.needs_driver));
        let lane = Lane {
            number,
            inner,
            bell: inlet.take_bell(),
            credit: PREFETCH,
        };
        inlet.add(lane, awaits_bell);
        self.added += 1;
    }

    #[inline]
    pub(super) fn flush(&mut self) {
        self.driver.inlet.flush();
    }

    /// The next value or error. `None` means that a lane has ended without either.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.flush();
        let event = ready!(self.poll_event(cx))?;
        match event.then {
            Then::More => {}
            Then::Resume(mut lane) => {
                lane.credit = PREFETCH;
                self.inlet(lane.inner.needs_driver).add(*lane, false);
                self.flush();
            }
            Then::Complete { bell, was_driven } => {
                self.inlet(was_driven).give_back(bell);
                self.window.pop_front();
                self.finished += 1;
                self.slots.pop();
            }
            Then::Fail(mut error) => return Poll::Ready(error.take().map(Err)),
            Then::Launched(mut error) => {
                self.queued -= 1;
                error.take().map_or(Ok(()), Err)?;
            }
        }
        Poll::Ready(event.value.map(Ok))
    }

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Result<Event<T>, Error>> {
        loop {
            if let Some(event) = self.window.front_mut().and_then(|lane| lane.pop_front()) {
                return Poll::Ready(Ok(event));
            }
            let Some(event) = self.next_event(cx)? else {
                return Poll::Pending;
            };
            let waits_its_turn = match event.then {
                Then::Launched(_) => false,
                Then::Fail(_) => matches!(self.mode, Mode::InTurn(_)),
                _ => self.mode.is_ordered(),
            };
            if !waits_its_turn {
                return Poll::Ready(Ok(event));
            }
            self.window[(event.lane - self.finished) as usize].push_back(event);
        }
    }

    fn next_event(&mut self, cx: &mut Context<'_>) -> Result<Option<Event<T>>, Error> {
        // Queued values are those of earlier inners than any lane's.
        let keeps_order = self.queued > 0 && self.mode.is_ordered();
        self.remote_first = !self.remote_first && !keeps_order;
        if !self.remote_first {
            return Ok(self.driver.next(cx)?.or_else(|| self.next_remote(cx)));
        }
        let event = self.next_remote(cx);
        event.map_or_else(|| self.driver.next(cx), |event| Ok(Some(event)))
    }

    fn next_remote(&mut self, cx: &mut Context<'_>) -> Option<Event<T>> {
        let (inlet, pulls) = self.remote.as_mut()?;
        inlet.flush();
        pulls.next(cx)
    }

    #[inline]
    fn inlet(&mut self, is_driven: bool) -> &mut Inlet<T> {
        if is_driven {
            &mut self.driver.inlet
        } else {
            &mut self.remote.get_or_insert_with(pulls).0
        }
    }
}
