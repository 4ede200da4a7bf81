//! Telling a pool whose loops are short of cores from one whose loops are blocked.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::sync::Instant;

/// How long a spare loop stands by, and the least time over which the pace is judged.
pub(super) const NAP: Duration = Duration::from_micros(500);

/// Jobs that take less than this on average are over before another thread could be woken.
const SHORT_JOB: Duration = Duration::from_micros(25);

/// A loop reports its jobs in laps of this many, so that it seldom writes to what the others read.
const LAP: u32 = 8;

/// Counts the laps of all loops. It wraps around.
#[derive(Default)]
pub(super) struct Laps(AtomicU32);

impl Laps {
    /// Counts one more of a loop's `jobs`.
    #[inline]
    pub(super) fn count(&self, jobs: &mut u32) {
        *jobs = (*jobs + 1) % LAP;
        if *jobs == 0 {
            self.0.fetch_add(1, Relaxed);
        }
    }
}

#[derive(Default)]
pub(super) struct Pace {
    /// When it was last judged, and the laps until then.
    judged: Option<(Instant, u32)>,
    is_brisk: bool,
}

impl Pace {
    /// Whether `loops` have of late been getting through short jobs, with no time lost to long ones.
    pub(super) fn is_brisk(&mut self, laps: &Laps, loops: usize) -> bool {
        let laps = laps.0.load(Relaxed);
        let (since, before) = *self.judged.get_or_insert_with(|| (Instant::now(), laps));
        let elapsed = since.elapsed();
        if elapsed >= NAP {
            let allowed = SHORT_JOB * LAP * laps.wrapping_sub(before);
            self.is_brisk = elapsed.as_nanos() * loops as u128 <= allowed.as_nanos();
            self.judged = Some((Instant::now(), laps));
        }
        self.is_brisk
    }
}
