//! The settings of a [hub](super::Hub) and of its readers.

use std::time::Duration;

/// How far a reader of a replay may fall behind, if the history is shorter.
const REPLAY_CAPACITY: usize = 256;

/// What becomes of a subscriber of a hot Flux that falls a whole queue behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lag {
    /// The producer waits for it, and so do the other subscribers. It loses nothing.
    #[default]
    Pace,
    /// It misses the oldest values, and goes on.
    Skip,
    /// It fails with `Overflow`.
    Fail,
}

/// Which values a hub keeps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retention {
    /// How far a reader may fall behind.
    pub(crate) capacity: usize,
    /// How many of the latest a new reader is given, and how old they may be.
    pub(crate) history: usize,
    pub(crate) max_age: Option<Duration>,
    /// Whether values wait, up to `capacity`, while there is no reader.
    pub(crate) awaits_reader: bool,
}

impl Retention {
    pub(crate) fn live(capacity: usize, awaits_reader: bool) -> Self {
        Self {
            capacity,
            history: 0,
            max_age: None,
            awaits_reader,
        }
    }

    pub(crate) fn replay(history: usize, max_age: Option<Duration>) -> Self {
        Self {
            history,
            max_age,
            ..Self::live(REPLAY_CAPACITY, false)
        }
    }
}
