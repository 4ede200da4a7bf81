//! One window or group of a [table](super), and the states that its reader may be in.

use std::mem;
use std::task::Waker;

use crate::operator::backlog::Backlog;

/// It is removed when the router has closed it and its reader has gone.
pub(super) struct Lane<T> {
    pub(super) number: u64,
    pub(super) values: Backlog<T>,
    /// How many values its reader was last lent. They count as queued until it comes back.
    pub(super) lent: usize,
    pub(super) reader: Reader,
    pub(super) has_read: bool,
    pub(super) closed: bool,
}

impl<T> Lane<T> {
    /// Moves up to `most` values to an empty `loan`. It says how many the last one had.
    pub(super) fn lend(&mut self, loan: &mut Backlog<T>, most: usize) -> usize {
        if self.values.len() > most {
            loan.extend(self.values.drain(..most));
        } else if !self.values.is_empty() {
            mem::swap(&mut self.values, loan);
        }
        mem::replace(&mut self.lent, loan.len())
    }

    /// Puts what is left of `loan` first in the queue. It says how many were read.
    pub(super) fn take_back(&mut self, loan: &mut Backlog<T>) -> usize {
        let read = mem::take(&mut self.lent) - loan.len();
        while let Some(value) = loan.pop_back() {
            self.values.push_front(value);
        }
        read
    }
}

pub(super) enum Reader {
    Expected,
    Busy,
    Waiting(Waker),
    /// It has yet to come back. `for_ending` says that it is counted in [`Counts::ending`].
    Woken {
        for_ending: bool,
    },
    Gone,
}

/// How many lanes are in each state.
#[derive(Default)]
pub(super) struct Counts {
    /// Not subscribed to yet.
    pub(super) unread: usize,
    /// Subscribed to, and not dropped.
    pub(super) reading: usize,
    /// Its reader has left a waker.
    pub(super) waiting: usize,
    /// It has ended, and the outer reader lets its reader go first.
    pub(super) ending: usize,
    /// Open, with a reader and without one.
    pub(super) live: usize,
    pub(super) abandoned: usize,
    /// Emitted, ever. An inner may hold a flatten's slot before it reads its lane, and after.
    pub(super) emitted: usize,
}

impl Counts {
    /// Changes each count that a lane with this `reader` is in.
    pub(super) fn change(&mut self, reader: &Reader, change: impl Fn(&mut usize)) {
        match reader {
            Reader::Gone => return,
            Reader::Expected => return change(&mut self.unread),
            Reader::Waiting(_) => change(&mut self.waiting),
            Reader::Woken { for_ending: true } => change(&mut self.ending),
            Reader::Woken { .. } | Reader::Busy => {}
        }
        change(&mut self.reading);
    }
}
