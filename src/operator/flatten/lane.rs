//! An inner that a merge is waiting for, and the signals that it gives.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::launched::Inner;
use crate::error::catch;
use crate::hooks::{self, Undelivered};
use crate::operator::prefetch::PREFETCH;
use crate::stage::{Closed, Count, Next};

const CREDIT: u8 = PREFETCH as u8;

/// Holds one inner after another. It goes back and forth between threads, as one cache line.
#[repr(align(64))]
pub(super) struct Lane<T> {
    /// Its place in its set.
    pub(super) key: usize,
    pub(super) bell: Waker,
    /// That of its inner, in source order.
    number: u64,
    stream: Closed<T>,
    count: Count,
    pub(super) is_driven: bool,
    /// Values that it may produce before the reader has to catch up.
    credit: u8,
}

/// One signal of one lane, or of the launching half.
pub(super) struct Event<T> {
    pub(super) lane: u64,
    pub(super) value: Option<T>,
    pub(super) then: Then<T>,
}

pub(super) enum Then<T> {
    More,
    /// It is out of credit, and goes on when the reader gets this far.
    Resume(Box<Lane<T>>),
    Complete(Box<Lane<T>>),
    /// It keeps its slot, so that no later inner takes its place or overtakes its values.
    Fail(Undelivered),
    /// It is of no lane: the launching half gave this value, or else this error.
    Launched(Undelivered),
}

impl<T> Lane<T> {
    pub(super) fn vacant(key: usize, bell: Waker) -> Self {
        Self {
            key,
            bell,
            number: 0,
            stream: Closed::ended(None),
            count: Count::Many,
            is_driven: false,
            credit: CREDIT,
        }
    }

    #[inline]
    pub(super) fn occupy(&mut self, number: u64, inner: Inner<T>) {
        (self.number, self.count, self.is_driven) = (number, inner.count, inner.needs_driver);
        self.credit = CREDIT;
        self.stream = inner.stream;
    }

    #[inline]
    pub(super) fn poll(&mut self) -> Poll<Next<T>> {
        self.stream.poll(&mut Context::from_waker(&self.bell))
    }

    /// Makes an event of the signal `next`, and gives the lane back if it can go straight on.
    #[inline]
    pub(super) fn after(mut self: Box<Self>, next: Next<T>) -> (Event<T>, Option<Box<Self>>) {
        let lane = self.number;
        self.credit -= 1;
        let (value, then, rest) = match next.transpose() {
            Err(error) => (None, Then::Fail(Undelivered::new(Some(error))), None),
            Ok(value) if value.is_none() || self.count == Count::One => {
                self.vacate();
                (value, Then::Complete(self), None)
            }
            Ok(value) if self.credit == 0 => {
                self.credit = CREDIT;
                (value, Then::Resume(self), None)
            }
            Ok(value) => (value, Then::More, Some(self)),
        };
        (Event { lane, value, then }, rest)
    }

    /// Drops all that a finished inner has. A seated one is contained within its box, and so leaves
    /// only that when it is polled to its end. The thread that makes inners has a use for the box.
    #[inline]
    fn vacate(&mut self) {
        if let (Closed::Inline(stream), true) = (&mut self.stream, self.is_driven) {
            let cx = &mut Context::from_waker(&self.bell);
            match catch(|| Pin::new(stream).poll_uncaught(cx)) {
                Ok(Poll::Ready(None)) => return,
                Ok(Poll::Ready(Some(Err(error)))) | Err(error) => hooks::error_dropped(error),
                _ => {}
            }
        }
        self.stream.cancel();
    }
}
