//! Waiting a moment before going to sleep.

use std::hint;
use std::time::Duration;

use crate::sync::{Instant, thread};

/// After many failures in a row, only one wait in this many spins.
const MAX_PENALTY: u16 = 256;

/// Spins while that has been paying off: each failure doubles the number of waits that skip it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spin {
    skips_left: u16,
    penalty: u16,
}

impl Spin {
    pub(crate) const fn new() -> Self {
        Self {
            skips_left: 0,
            penalty: 0,
        }
    }

    /// Runs `spin`, unless this wait is one to skip. Returns whether it ran and succeeded.
    #[inline]
    pub(crate) fn attempt(&mut self, spin: impl FnOnce() -> bool) -> bool {
        if self.skips_left > 0 {
            self.skips_left -= 1;
            return false;
        }
        let paid_off = spin();
        if paid_off {
            self.penalty /= 2;
        } else {
            self.skips_left = self.penalty;
            self.penalty = (self.penalty * 2 + 1).min(MAX_PENALTY);
        }
        paid_off
    }

    /// What it has become after an [`attempt`](Self::attempt), for one that is kept in a `Cell`.
    #[inline]
    #[must_use]
    pub(crate) fn after(mut self, spin: impl FnOnce() -> bool) -> Self {
        self.attempt(spin);
        self
    }

    /// Returns whether `ready` came true within `limit`. It is asked once each `gap`, since each look
    /// takes a cache line from the thread that we are waiting for.
    pub(crate) fn busily(limit: Duration, gap: Duration, ready: impl FnMut() -> bool) -> bool {
        let pause = || {
            let start = Instant::now();
            while start.elapsed() < gap {
                hint::spin_loop();
            }
        };
        wait(limit, pause, ready)
    }

    /// As [`busily`](Self::busily), but lets other threads have the core meanwhile.
    pub(crate) fn politely(limit: Duration, ready: impl FnMut() -> bool) -> bool {
        wait(limit, thread::yield_now, ready)
    }
}

fn wait(limit: Duration, pause: impl Fn(), mut ready: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    loop {
        pause();
        let waited = start.elapsed();
        // Losing the core for a whole time slice is a failure, whatever has come meanwhile.
        if ready() {
            return waited < super::pacer::SLICE;
        }
        if waited >= limit {
            return false;
        }
    }
}
