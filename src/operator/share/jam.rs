//! Freeing subscribers that wait for each other, as those of `all.zip_with(all.skip(1000))` do.
//!
//! A *jam* is a full log, a reader that has had every value, and a reader at the log's far end that is
//! its *kin*: the two end in one pipeline or one task. The second may be waiting for the first, or may
//! only be slow, and in general nothing tells which. So what is done about it is safe for both:
//!
//! - If nothing moves for a while, the first reader may draw values beyond the capacity, up to twice
//!   what the log holds. The more that is, the longer the while, so a slow reader soon stops it.
//! - That ends at [`LARGEST_DRIFT`]. It is an error only if a [fork](super::fork) says that it is
//!   holding the one back for the other, and for [`LONGEST_STANDSTILL`]: one that is held back may
//!   still be slowly filling its prefetch.
//!
//! The starved reader keeps the time, so a jam costs nothing once nobody polls that.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::fork::Prong;
use crate::scheduler::current::Current;
use crate::scheduler::{paused_runtime, timer};
use crate::stage::Party;
use crate::sync::{Sleep, sleep};
use crate::{Error, ErrorKind};

const LARGEST_DRIFT: usize = 100_000;
const SHORTEST_STANDSTILL: Duration = Duration::from_millis(100);
const LONGEST_STANDSTILL: Duration = Duration::from_secs(600);
const STANDSTILL_FOR_EACH_VALUE: Duration = Duration::from_micros(400);

/// Where a reader's values go.
pub(super) struct Destination {
    /// Who subscribed to its pipeline.
    root: Party,
    /// Who last polled it, unless that was a task of the pipeline's own.
    poller: Option<Party>,
    prongs: Vec<Arc<Prong>>,
}

impl Destination {
    /// For a reader that is joining now.
    pub(super) fn new(root: Party) -> Self {
        let mut destination = Self {
            root,
            poller: None,
            prongs: Prong::open(),
        };
        destination.note_poll();
        destination
    }

    pub(super) fn note_poll(&mut self) {
        self.poller = (Current::get() == Current::Outside).then(Party::current);
    }

    pub(super) fn is_kin_of(&self, other: &Self) -> bool {
        match (self.poller, other.poller) {
            (Some(one), Some(other)) => one == other,
            (Some(poller), None) if poller == other.root => true,
            (None, Some(poller)) if poller == self.root => true,
            _ => self.root == other.root,
        }
    }

    /// False if an operator on the way is known to have no need of its values just now.
    pub(super) fn is_awaited(&self) -> bool {
        self.prongs.iter().all(|prong| prong.is_awaited())
    }

    pub(super) fn is_held_for(&self, other: &Self) -> bool {
        let is_held = |own: &Arc<Prong>| other.prongs.iter().any(|other| own.is_held_for(other));
        self.prongs.iter().any(is_held)
    }
}

/// What a starved reader sees of a jam.
#[derive(Clone, Copy)]
pub(super) struct Jam {
    /// How many values the log has ever had, and how many it holds.
    pub(super) written: u64,
    pub(super) held: usize,
    /// See [`Destination::is_awaited`].
    pub(super) is_awaited: bool,
    /// A reader at the far end is known to be held back for this one.
    pub(super) is_in_step: bool,
}

impl Jam {
    fn standstill(self) -> Duration {
        if self.is_in_step && self.held < LARGEST_DRIFT {
            return SHORTEST_STANDSTILL;
        }
        let held = self.held.min(LARGEST_DRIFT) as u32;
        SHORTEST_STANDSTILL.max(STANDSTILL_FOR_EACH_VALUE * held)
    }
}

/// Times the jams of one reader.
#[derive(Default)]
pub(super) struct JamTimer {
    /// With [`Jam::written`] when it was set. It is left running when values come, which is cheaper.
    timer: Option<(u64, Pin<Box<Sleep>>)>,
    /// How long it has been held up at the largest drift.
    stuck_for: Duration,
    has_warned: bool,
}

impl JamTimer {
    /// Ready, when it is time to stretch the log, with how many values that may hold for this reader.
    pub(super) fn poll(&mut self, jam: Jam, cx: &mut Context<'_>) -> Poll<Result<usize, Error>> {
        let held = jam.held;
        loop {
            if !ready!(self.poll_standstill(jam, cx))? || !jam.is_awaited {
                self.stuck_for = Duration::ZERO;
                continue;
            }
            if held < LARGEST_DRIFT {
                return Poll::Ready(Ok(LARGEST_DRIFT.min(2 * held)));
            }
            self.stuck_for += jam.standstill();
            if jam.is_in_step && self.stuck_for >= LONGEST_STANDSTILL {
                let why = format_args!(
                    "two subscribers of one hot source wait for each other, {held} values apart"
                );
                return Poll::Ready(Err(Error::of(ErrorKind::Overflow, why)));
            }
            if !mem::replace(&mut self.has_warned, true) {
                tracing::warn!(
                    held,
                    "a hot source is held up by a subscriber that may be waiting for another"
                );
            }
        }
    }

    /// Ready at the end of each wait, with whether nothing has moved in it.
    fn poll_standstill(&mut self, jam: Jam, cx: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        let (written, wait) = match &mut self.timer {
            Some(timer) => timer,
            None => {
                // The reader's own runtime may have no timers.
                let clock = paused_runtime().map_or_else(|| timer::background().cloned(), Ok)?;
                let wait = timer::make(&clock, || sleep(jam.standstill()))?;
                self.timer.insert((jam.written, Box::pin(wait)))
            }
        };
        ready!(timer::poll(|| wait.as_mut().poll(cx)))?;
        let stood_still = *written == jam.written;
        self.timer = None;
        Poll::Ready(Ok(stood_still))
    }
}
