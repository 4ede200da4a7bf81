//! Waiting a moment before going to sleep.

use std::hint;
use std::time::{Duration, Instant};

/// After many failures in a row, only one wait in this many spins.
const MAX_PENALTY: u16 = 256;

/// Spins while that has been paying off: each failure doubles the number of waits that skip it.
#[derive(Debug, Default)]
pub(crate) struct Spin {
    skips_left: u16,
    penalty: u16,
}

impl Spin {
    /// Returns whether `ready` came true within `limit`.
    pub(crate) fn until(&mut self, limit: Duration, mut ready: impl FnMut() -> bool) -> bool {
        if self.skips_left > 0 {
            self.skips_left -= 1;
            return false;
        }
        let start = Instant::now();
        loop {
            // Looking too often would keep taking the cache line from the thread that we wait for.
            for _ in 0..8 {
                hint::spin_loop();
            }
            if ready() {
                self.penalty /= 2;
                return true;
            }
            if start.elapsed() >= limit {
                self.skips_left = self.penalty;
                self.penalty = (self.penalty * 2 + 1).min(MAX_PENALTY);
                return false;
            }
        }
    }
}
