//! Telling whether a poll that is pending has waited for another stage.

use std::cell::Cell;

use super::Pacer;
use crate::sync::thread_local;

thread_local! {
    /// It wraps around and is never reset, so polls may nest.
    static COUNT: Cell<u32> = const { Cell::new(0) };
}

/// This thread's waits for a stage since some moment, which is just before a poll.
#[derive(Clone, Copy)]
pub(crate) struct Waits(u32);

impl Waits {
    #[inline]
    pub(crate) fn from_now() -> Self {
        Self(COUNT.get())
    }

    #[inline]
    pub(crate) fn note_stage() {
        COUNT.set(COUNT.get().wrapping_add(1));
    }

    #[inline]
    pub(crate) fn any_for_a_stage(self) -> bool {
        COUNT.get() != self.0
    }

    /// Whether the poll [has yielded](Pacer::has_yielded), and needs no other stage to go on.
    #[inline]
    pub(crate) fn only_gave_way(self) -> bool {
        Pacer::has_yielded() && !self.any_for_a_stage()
    }
}
