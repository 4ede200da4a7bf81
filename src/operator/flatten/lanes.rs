//! The inners that a merge is waiting for, and what they have produced.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker, ready};

use super::Mode;
use super::driver::Driver;
use super::lane::{Event, Then};
use super::launched::Inner;
use super::pulls::{Inlet, Pulls, pulls};
use super::slots::Returns;
use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::stage::{Home, Next};

pub(super) struct Lanes<T: Send + 'static> {
    mode: Mode,
    /// Lanes that go on by themselves, and so can be polled on demand.
    remote: Option<(Inlet<T>, Pulls<T>)>,
    driver: Driver<T>,
    /// They take turns, since either may always have an event for a slow reader.
    remote_first: bool,
    /// In ordered modes, the unread events of each unfinished lane, oldest lane first.
    window: VecDeque<Backlog<Event<T>>>,
    returns: Option<Returns>,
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
            returns: None,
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
    pub(super) fn next_bell(&mut self) -> &Waker {
        self.driver.inlet.next_bell()
    }

    /// Takes `inner` on. It may not move until the next `flush` or `poll`.
    ///
    /// It `had_bell` if it was polled with the [`next_bell`](Self::next_bell).
    #[inline]
    pub(super) fn add(&mut self, mut inner: Inner<T>, had_bell: bool) {
        if let Some(returns) = inner.returns.take() {
            self.returns = Some(returns);
        }
        if self.mode.is_ordered() {
            self.window.push_back(Backlog::default());
        }
        let awaits_bell = had_bell && inner.is_waiting && inner.needs_driver;
        if inner.needs_driver {
            self.driver.start();
        }
        let (number, inlet) = (self.added, self.inlet(inner.needs_driver));
        let mut lane = inlet.take_spare();
        lane.occupy(number, inner);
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
        let event = match self.ready_event() {
            Some(event) => event,
            None => ready!(self.poll_event(cx))?,
        };
        match event.then {
            Then::More => {}
            Then::Resume(lane) => {
                self.inlet(lane.is_driven).add(lane, false);
                self.flush();
            }
            Then::Complete(lane) => {
                self.inlet(lane.is_driven).give_back(lane);
                self.window.pop_front();
                self.finished += 1;
                self.returns.iter_mut().for_each(Returns::free_one);
            }
            Then::Fail(mut error) => return Poll::Ready(error.take().map(Err)),
            Then::Launched(mut error) => {
                self.queued -= 1;
                error.take().map_or(Ok(()), Err)?;
            }
        }
        Poll::Ready(event.value.map(Ok))
    }

    /// An event that the driver has handed over, if no other can go before it.
    #[inline]
    fn ready_event(&mut self) -> Option<Event<T>> {
        if self.remote.is_some() || self.mode.is_ordered() {
            return None;
        }
        self.driver.unread.pop_front()
    }

    #[inline(never)]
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
