use crate::operator::queue::{self, Reader, Writer};
use crate::{Error, ErrorKind};

/// What happens to a value that finds a bounded queue full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// The source is cancelled. The reader gets the queued values and then an `Overflow` error.
    Error,
    /// The value is dropped.
    DropLatest,
    /// The oldest queued value is dropped to make room.
    DropOldest,
}

impl Overflow {
    pub(crate) fn queue<T>(self, capacity: usize) -> (Writer<T>, Reader<T>) {
        match self {
            Self::DropOldest => queue::evicting(capacity),
            Self::Error | Self::DropLatest => queue::bounded(capacity),
        }
    }

    /// Deals with a `value` that found the queue full, and gives the one that is lost.
    pub(crate) fn apply<T>(self, queue: &Writer<T>, value: T) -> Option<T> {
        match self {
            Self::DropOldest => return queue.push_evicting(value),
            Self::DropLatest => {}
            Self::Error => {
                let why = "the queue is full: its reader is slower than its source";
                let _ = queue.try_end(Err(Error::of(ErrorKind::Overflow, why)));
            }
        }
        Some(value)
    }
}
