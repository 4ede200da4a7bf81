//! Keeping started sources moving while their reader is busy elsewhere.

mod batches;
mod input;
mod leader;
mod tended;

pub(crate) use self::input::Input;
pub(super) use self::leader::Leader;
pub(super) use self::tended::{Tended, Trigger, tending};
use crate::Error;
use crate::scheduler::Pacer;

/// How many values an inner may produce ahead of its reader.
pub(super) const PREFETCH: usize = 32;

/// Why reading ahead stopped.
pub(super) enum Fill {
    Full,
    /// The source has more, but is giving up the thread for a moment.
    Yielded,
    /// The source is waiting for something.
    Waiting,
    Ended(Option<Error>),
}

/// Says why a source that was polled after `Pacer::forget_yield` is pending.
pub(super) fn pending() -> Fill {
    if Pacer::has_yielded() {
        Fill::Yielded
    } else {
        Fill::Waiting
    }
}
