use std::time::Duration;

use crate::Error;

/// How long a retry waits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backoff {
    pub(super) min: Duration,
    pub(super) max: Duration,
    pub(super) multiplier: f64,
    pub(super) jitter: f64,
}

impl Backoff {
    pub(super) fn check(&self) -> Result<(), Error> {
        let problem = if !(0.0..=1.0).contains(&self.jitter) {
            "jitter must be from 0 to 1"
        } else if !(1.0..).contains(&self.multiplier) {
            "multiplier must be at least 1"
        } else if self.max < self.min {
            "max_backoff must not be below the first delay"
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }

    /// The wait before retry number `retry`, counted from 0.
    pub(super) fn delay(&self, retry: u64) -> Duration {
        if self.min.is_zero() {
            return Duration::ZERO;
        }
        let (min, max) = (self.min.as_secs_f64(), self.max.as_secs_f64());
        let middle = (min * self.multiplier.powf(retry as f64)).min(max);
        let low = (middle * (1.0 - self.jitter)).max(min);
        let high = (middle * (1.0 + self.jitter)).min(max);
        let delay = Duration::try_from_secs_f64(low + (high - low) * fastrand::f64());
        delay.unwrap_or(Duration::MAX).clamp(self.min, self.max)
    }
}
