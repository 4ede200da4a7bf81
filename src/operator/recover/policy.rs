use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{Error, ErrorKind};

type Predicate = Arc<dyn Fn(&Error) -> bool + Send + Sync>;

/// Which errors `retry_when` retries, how often, and after how long.
///
/// `Panicked`, `Disposed` and `Invalid` are never retried, and `Rejected` only after a delay: trying
/// again at once would add to the overload. An error that is not retried passes through as it is.
/// When the retries run out, the error is `RetryExhausted`, with the last failure as its source.
///
/// ```
/// use std::time::Duration;
/// use tokio_flux::{ErrorKind, Mono, Retry};
///
/// let policy = Retry::backoff(3, Duration::from_millis(1))
///     .max_backoff(Duration::from_millis(5))
///     .filter(|error| error.to_string() == "busy");
/// let error = Mono::<()>::error("busy").retry_when(policy).block().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::RetryExhausted);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Retry {
    max_retries: u64,
    min_backoff: Duration,
    max_backoff: Duration,
    multiplier: f64,
    jitter: f64,
    filter: Option<Predicate>,
    wraps_last_error: bool,
}

impl Retry {
    /// Retries at once, up to `retries` times.
    pub fn max(retries: u64) -> Self {
        Self::fixed_delay(retries, Duration::ZERO)
    }

    /// Retries at once, without limit.
    pub fn indefinitely() -> Self {
        Self::max(u64::MAX)
    }

    /// Retries up to `retries` times, each after `delay`.
    #[doc(alias = "fixedDelay")]
    pub fn fixed_delay(retries: u64, delay: Duration) -> Self {
        Self::backoff(retries, delay).multiplier(1.0).jitter(0.0)
    }

    /// Retries up to `retries` times, after `min_backoff` and then twice as long each time, give or
    /// take a half.
    pub fn backoff(retries: u64, min_backoff: Duration) -> Self {
        Self {
            max_retries: retries,
            min_backoff,
            max_backoff: Duration::MAX,
            multiplier: 2.0,
            jitter: 0.5,
            filter: None,
            wraps_last_error: true,
        }
    }

    /// The longest delay. It must not be below the shortest.
    pub fn max_backoff(self, max_backoff: Duration) -> Self {
        Self {
            max_backoff,
            ..self
        }
    }

    /// How much longer each delay is than the last. It must be at least 1.
    pub fn multiplier(self, multiplier: f64) -> Self {
        Self { multiplier, ..self }
    }

    /// The share of each delay, from 0 to 1, that is added or taken off at random. Delays still stay
    /// between the shortest and the longest.
    pub fn jitter(self, jitter: f64) -> Self {
        Self { jitter, ..self }
    }

    /// Retries only the errors that `predicate` accepts.
    pub fn filter(mut self, predicate: impl Fn(&Error) -> bool + Send + Sync + 'static) -> Self {
        self.filter = Some(Arc::new(predicate));
        self
    }

    /// The policy of `retry(n)`, which ends with the last error itself.
    pub(crate) fn plain(retries: u64) -> Self {
        Self {
            wraps_last_error: false,
            ..Self::max(retries)
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let problem = if !(0.0..=1.0).contains(&self.jitter) {
            "jitter must be from 0 to 1"
        } else if !(1.0..).contains(&self.multiplier) {
            "multiplier must be at least 1"
        } else if self.max_backoff < self.min_backoff {
            "max_backoff must not be below the first delay"
        } else {
            return Ok(());
        };
        Err(Error::invalid(problem))
    }

    /// The wait before retry number `retry`, counted from 0, or else the error to end with.
    pub(super) fn delay_before(&self, retry: u64, error: Error) -> Result<Duration, Error> {
        let retryable = match error.kind() {
            ErrorKind::Panicked | ErrorKind::Disposed | ErrorKind::Invalid => false,
            ErrorKind::Rejected => !self.min_backoff.is_zero(),
            _ => true,
        };
        if !retryable || self.filter.as_ref().is_some_and(|accepts| !accepts(&error)) {
            Err(error)
        } else if retry < self.max_retries {
            Ok(self.delay(retry))
        } else if self.wraps_last_error {
            let message = format!("gave up after {retry} retries: {error}");
            Err(Error::caused_by(ErrorKind::RetryExhausted, message, error))
        } else {
            Err(error)
        }
    }

    fn delay(&self, retry: u64) -> Duration {
        if self.min_backoff.is_zero() {
            return Duration::ZERO;
        }
        let (min, max) = (
            self.min_backoff.as_secs_f64(),
            self.max_backoff.as_secs_f64(),
        );
        let middle = (min * self.multiplier.powf(retry as f64)).min(max);
        let low = (middle * (1.0 - self.jitter)).max(min);
        let high = (middle * (1.0 + self.jitter)).min(max);
        let delay = Duration::try_from_secs_f64(low + (high - low) * fastrand::f64());
        delay
            .unwrap_or(Duration::MAX)
            .clamp(self.min_backoff, self.max_backoff)
    }
}

impl fmt::Debug for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Retry")
            .field("max_retries", &self.max_retries)
            .field("min_backoff", &self.min_backoff)
            .field("max_backoff", &self.max_backoff)
            .field("multiplier", &self.multiplier)
            .field("jitter", &self.jitter)
            .finish_non_exhaustive()
    }
}
