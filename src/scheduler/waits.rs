//! Telling what a poll that is pending has waited for.

use std::cell::Cell;
use std::task::Poll;

use super::Pacer;
use crate::sync::thread_local;

thread_local! {
    static FOR_STAGES: Cell<u32> = const { Cell::new(0) };
    static FOR_USERS: Cell<u32> = const { Cell::new(0) };
}

/// The waits on this thread since some moment, which is just before a poll.
///
/// It is made of counts that wrap around and are never reset, so polls may nest.
#[derive(Clone, Copy)]
pub(crate) struct Waits {
    for_stages: u32,
    for_users: u32,
}

impl Waits {
    #[inline]
    pub(crate) fn from_now() -> Self {
        Self {
            for_stages: FOR_STAGES.get(),
            for_users: FOR_USERS.get(),
        }
    }

    /// Whether one was for another stage.
    #[inline]
    pub(crate) fn any_for_a_stage(self) -> bool {
        FOR_STAGES.get() != self.for_stages
    }

    /// Whether one was in a future or a stream of the user's.
    #[inline]
    pub(crate) fn any_in_user_code(self) -> bool {
        FOR_USERS.get() != self.for_users
    }

    /// Whether the poll [has yielded](Pacer::has_yielded), and needs no other stage to go on.
    #[inline]
    pub(crate) fn only_gave_way(self) -> bool {
        Pacer::has_yielded() && !self.any_for_a_stage()
    }

    #[inline]
    pub(crate) fn note_stage() {
        FOR_STAGES.set(FOR_STAGES.get().wrapping_add(1));
    }

    /// Passes on what a future or a stream of the user's gave.
    #[inline]
    pub(crate) fn note_user<T>(polled: Poll<T>) -> Poll<T> {
        if polled.is_pending() {
            FOR_USERS.set(FOR_USERS.get().wrapping_add(1));
        }
        polled
    }
}
