//! One window or group of a [table](super::table), and the states that its reader may be in.

use std::task::Waker;

use crate::operator::backlog::Backlog;

/// It is removed when the router has closed it and its reader has gone.
pub(super) struct Lane<T> {
    pub(super) number: u64,
    pub(super) values: Backlog<T>,
    pub(super) reader: Reader,
    pub(super) has_read: bool,
    pub(super) closed: bool,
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
    /// Dropped early, ever. An inner that has dropped its lane may still hold a flatten's slot.
    pub(super) given_up: usize,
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
