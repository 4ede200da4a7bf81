use std::time::Duration;

use tokio::time::Instant;

use crate::operator::time::Timer;

/// The time that a reader which is keeping up has for each place in the queue, up to so many places.
const GRACE: Duration = Duration::from_millis(1);
const MOST_PLACES: usize = 64;
/// It has this many times as long once it has got through a full queue in time.
const TRUST: u32 = 4;

/// How long a full queue waits for its reader. Without it a burst would overflow before the reader's
/// task had run, or whenever a busy machine took its thread away for a moment.
///
/// It begins afresh when the reader waits for a value, or has read a full queue in time.
pub(super) struct Grace {
    capacity: usize,
    is_trusted: bool,
    until: Instant,
    /// How many values have found room since the queue was first full.
    read: Option<usize>,
}

impl Grace {
    pub(super) fn new(capacity: usize, now: Instant) -> Self {
        let mut grace = Self {
            capacity,
            is_trusted: false,
            until: now,
            read: None,
        };
        grace.renew(now);
        grace
    }

    pub(super) fn renew(&mut self, now: Instant) {
        self.is_trusted |= self.read.take().is_some() && now < self.until;
        let span = GRACE * self.capacity.clamp(1, MOST_PLACES) as u32;
        self.until = now + if self.is_trusted { span * TRUST } else { span };
    }

    /// The queue is full. It gives the time to wait until.
    pub(super) fn begin_wait(&mut self) -> Instant {
        self.read.get_or_insert(0);
        self.until
    }

    /// A value has found room.
    pub(super) fn count(&mut self, timer: &Timer) {
        if let Some(read) = &mut self.read {
            *read += 1;
            if *read == self.capacity.max(MOST_PLACES) && timer.now() < self.until {
                self.renew(timer.now());
            }
        }
    }
}
