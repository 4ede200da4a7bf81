//! What the launching half of a flatten passes to the other.

use super::slots::Returns;
use crate::stage::{Closed, Count};

pub(super) enum Launched<T, V = T> {
    /// A value that may be emitted now.
    Value(V),
    Inner(Inner<T>),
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
pub(super) struct Inner<T> {
    pub(super) stream: Closed<T>,
    pub(super) count: Count,
    /// Whether it stands still unless it is polled.
    pub(super) needs_driver: bool,
    /// Whether it has nothing to give until the waker of its last poll is called.
    pub(super) is_waiting: bool,
    /// Only the first has it.
    pub(super) returns: Option<Returns>,
}
