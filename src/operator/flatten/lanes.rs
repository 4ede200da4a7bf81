//! The inners that a merge is waiting for, and what they have produced.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::task::coop;

use super::Mode;
use super::driver::Driver;
use super::slots::Slot;
use super::starter::Inner;
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::operator::prefetch::PREFETCH;
use crate::stage::{Count, Home, Next};

/// An inner, numbered in source order.
pub(super) struct Lane<T> {
    number: u64,
    inner: Box<Inner<T>>,
    /// Values that it may produce before the reader has to catch up.
    credit: usize,
}

/// One signal of one lane.
pub(super) struct Event<T> {
    lane: u64,
    value: Option<T>,
    then: Then<T>,
}

enum Then<T> {
    More,
    /// It is out of credit, and goes on when the reader gets this far.
    Resume(Lane<T>),
    Complete {
        _slot: Option<Slot>,
    },
    /// It keeps its slot, so that no later inner takes its place or overtakes its values.
    Fail {
        error: Undelivered,
        _slot: Option<Slot>,
    },
}

/// Lanes that are being polled.
pub(super) struct Pulls<T>(FuturesUnordered<Pull<T>>);

impl<T> Pulls<T> {
    pub(super) fn new() -> Self {
        Self(FuturesUnordered::new())
    }

    pub(super) fn add(&mut self, lane: Lane<T>) {
        self.0.push(Pull(Some(lane)));
    }

    /// The next event that is ready. If there is none, `cx` is woken when there may be.
    pub(super) fn next(&mut self, cx: &mut Context<'_>) -> Option<Event<T>> {
        let Poll::Ready(Some((event, rest))) = self.0.poll_next_unpin(cx) else {
            return None;
        };
        rest.into_iter().for_each(|lane| self.add(lane));
        Some(event)
    }
}

/// Waits for a lane's next signal, and gives the lane back if it can go straight on.
struct Pull<T>(Option<Lane<T>>);

impl<T> Future for Pull<T> {
    type Output = (Event<T>, Option<Lane<T>>);

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let lane = self.0.as_mut().expect("it is not polled after it is ready");
        // Only an immediate wake stops `FuturesUnordered` from trying every other lane in vain.
        if lane.inner.needs_driver && !coop::has_budget_remaining() {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let next = ready!(lane.inner.stream.poll(cx));
        let mut lane = self.0.take().expect("it was there a moment ago");
        let number = lane.number;
        lane.credit -= 1;
        let (value, then, rest) = match next.transpose() {
            Err(error) => {
                let (error, _slot) = (Undelivered::new(Some(error)), lane.inner.slot);
                (None, Then::Fail { error, _slot }, None)
            }
            Ok(value) if value.is_none() || lane.inner.count == Count::One => (
                value,
                Then::Complete {
                    _slot: lane.inner.slot,
                },
                None,
            ),
            Ok(value) if lane.credit == 0 => (value, Then::Resume(lane), None),
            Ok(value) => (value, Then::More, Some(lane)),
        };
        Poll::Ready((
            Event {
                lane: number,
                value,
                then,
            },
            rest,
        ))
    }
}

pub(super) struct Lanes<T: Send + 'static> {
    mode: Mode,
    /// Lanes that go on by themselves, and so can be polled on demand.
    remote: Pulls<T>,
    driver: Driver<T>,
    /// In ordered modes, the unread events of each unfinished lane, oldest lane first.
    window: VecDeque<Backlog<Event<T>>>,
    added: u64,
    finished: u64,
}

impl<T: Send + 'static> Lanes<T> {
    pub(super) fn new(mode: Mode, home: &Home) -> Self {
        Self {
            mode,
            remote: Pulls::new(),
            driver: Driver::new(home),
            window: VecDeque::new(),
            added: 0,
            finished: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.added == self.finished
    }

    /// Takes `inner` on. It may not move until the next `flush` or `poll`.
    pub(super) fn add(&mut self, inner: Box<Inner<T>>) {
        if self.mode.is_ordered() {
            self.window.push_back(Backlog::default());
        }
        self.run(self.added, inner);
        self.added += 1;
    }

    #[cold]
    pub(super) fn flush(&mut self) {
        self.driver.flush();
    }

    /// The next value or error. `None` means that a lane has ended without either.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.flush();
        let event = ready!(self.poll_event(cx))?;
        match event.then {
            Then::More => {}
            Then::Resume(lane) => {
                self.run(lane.number, lane.inner);
                self.flush();
            }
            Then::Complete { .. } => {
                self.window.pop_front();
                self.finished += 1;
            }
            Then::Fail { mut error, .. } => return Poll::Ready(error.take().map(Err)),
        }
        Poll::Ready(event.value.map(Ok))
    }

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Result<Event<T>, crate::Error>> {
        loop {
            if let Some(event) = self.window.front_mut().and_then(|lane| lane.pop_front()) {
                return Poll::Ready(Ok(event));
            }
            let Some(event) = self.driver.next(cx)?.or_else(|| self.remote.next(cx)) else {
                return Poll::Pending;
            };
            match (self.mode, &event.then) {
                (Mode::Interleaved(_), _) | (Mode::Sequential(_), Then::Fail { .. }) => {
                    return Poll::Ready(Ok(event));
                }
                _ => self.window[(event.lane - self.finished) as usize].push_back(event),
            }
        }
    }

    fn run(&mut self, number: u64, inner: Box<Inner<T>>) {
        let lane = Lane {
            number,
            inner,
            credit: PREFETCH,
        };
        if lane.inner.needs_driver {
            self.driver.add(lane);
        } else {
            self.remote.add(lane);
        }
    }
}
