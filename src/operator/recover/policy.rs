use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{self, BoxFuture};
use futures::{FutureExt, TryFutureExt};

use super::backoff::Backoff;
use super::companion::Companion;
use crate::stage::{BoxedOnce, Env, Source};
use crate::{BoxError, Error, ErrorKind};

type Predicate = Arc<dyn Fn(&Error) -> bool + Send + Sync>;
type Hook = Arc<dyn Fn(RetrySignal) -> BoxFuture<'static, Result<(), Error>> + Send + Sync>;
type Exhausted = Arc<dyn Fn(&RetrySignal) -> Error + Send + Sync>;
type StartCompanion = Arc<dyn Fn(Env<'_>) -> Companion<RetrySignal> + Send + Sync>;

/// A failure that a [`Retry`] policy is dealing with.
#[derive(Clone, Debug)]
pub struct RetrySignal {
    pub(super) failure: Error,
    pub(super) total_retries: u64,
    pub(super) in_a_row: u64,
}

impl RetrySignal {
    /// The error that the attempt ended with.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let policy = Retry::max(1).on_retry_exhausted_throw(|retry| format!("still {}", retry.failure()));
    /// let error = Mono::<()>::error("down").retry_when(policy).block().unwrap_err();
    /// assert_eq!(error.to_string(), "still down");
    /// ```
    pub fn failure(&self) -> &Error {
        &self.failure
    }

    /// How many retries there have been before this one.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Retry};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let policy = Retry::max(2).do_before_retry(move |retry| sender.send(retry.total_retries()).unwrap());
    /// Flux::just(7).concat_with(Flux::error("lost")).retry_when(policy).block_last().unwrap_err();
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), [0, 1]);
    /// ```
    #[doc(alias = "totalRetries")]
    pub fn total_retries(&self) -> u64 {
        self.total_retries
    }

    /// How many retries there have been since the last value.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Retry};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let policy = Retry::max(2).do_before_retry(move |retry| sender.send(retry.total_retries_in_a_row()).unwrap());
    /// Flux::just(7).concat_with(Flux::error("lost")).retry_when(policy).block_last().unwrap_err();
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), [0, 0]);
    /// ```
    #[doc(alias = "totalRetriesInARow")]
    pub fn total_retries_in_a_row(&self) -> u64 {
        self.in_a_row
    }
}

/// Which errors `retry_when` retries, how often, and after how long.
///
/// `Panicked`, `Disposed` and `Invalid` are never retried, and `Rejected` only after a delay or by a
/// [companion](Self::from_companion): trying again at once would add to the overload. An error that is
/// not retried passes through as it is.
///
/// When the retries run out, the error is `RetryExhausted`, with the last failure as its source.
/// A policy's closures run in a guard, and must not block.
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
    backoff: Backoff,
    transient: bool,
    filter: Option<Predicate>,
    exhausted: Option<Exhausted>,
    pub(super) before: Vec<Hook>,
    pub(super) after: Vec<Hook>,
    pub(super) companion: Option<StartCompanion>,
}

impl Retry {
    /// Retries at once, up to `retries` times.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let error = Mono::<()>::error("down").retry_when(Retry::max(2)).block().unwrap_err();
    /// assert_eq!(error.to_string(), "gave up after 2 retries: down");
    /// ```
    pub fn max(retries: u64) -> Self {
        Self::fixed_delay(retries, Duration::ZERO)
    }

    /// Retries at once, up to `retries` times since the last value.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Retry};
    /// let flaky = Flux::just(7).concat_with(Flux::error("lost"));
    /// assert_eq!(flaky.retry_when(Retry::max_in_a_row(1)).take(5).count().block()?, 5);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "maxInARow")]
    pub fn max_in_a_row(retries: u64) -> Self {
        Self::max(retries).transient_errors(true)
    }

    /// Retries at once, without limit.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Retry};
    /// let flaky = Flux::just(7).concat_with(Flux::error("lost"));
    /// assert_eq!(flaky.retry_when(Retry::indefinitely()).take(500).count().block()?, 500);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn indefinitely() -> Self {
        Self::max(u64::MAX)
    }

    /// Retries up to `retries` times, each after `delay`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::fixed_delay(3, Duration::from_secs(1));
    /// let (took, _) = Mono::<()>::error("down").retry_when(policy).attempt().elapsed().await?;
    /// assert_eq!(took, Duration::from_secs(3));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "fixedDelay")]
    pub fn fixed_delay(retries: u64, delay: Duration) -> Self {
        Self::backoff(retries, delay).multiplier(1.0).jitter(0.0)
    }

    /// Retries up to `retries` times, after `min_backoff` and then twice as long each time, give or
    /// take a half.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::backoff(2, Duration::from_secs(2));
    /// let (took, _) = Mono::<()>::error("down").retry_when(policy).attempt().elapsed().await?;
    /// assert!((4..=9).contains(&took.as_secs()));
    /// # Ok(()) }
    /// ```
    pub fn backoff(retries: u64, min_backoff: Duration) -> Self {
        Self {
            max_retries: retries,
            backoff: Backoff {
                min: min_backoff,
                max: Duration::MAX,
                multiplier: 2.0,
                jitter: 0.5,
            },
            transient: false,
            filter: None,
            exhausted: None,
            before: Vec::new(),
            after: Vec::new(),
            companion: None,
        }
    }

    /// Changes how many retries there may be.
    ///
    /// As in Reactor, the first attempt does not count.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let policy = Retry::indefinitely().max_attempts(2);
    /// let error = Mono::<()>::error("down").retry_when(policy).block().unwrap_err();
    /// assert_eq!(error.to_string(), "gave up after 2 retries: down");
    /// ```
    #[doc(alias = "maxAttempts")]
    pub fn max_attempts(mut self, retries: u64) -> Self {
        self.max_retries = retries;
        self
    }

    /// Changes the first and shortest delay.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::max(2).min_backoff(Duration::from_secs(1));
    /// let (took, _) = Mono::<()>::error("down").retry_when(policy).attempt().elapsed().await?;
    /// assert_eq!(took, Duration::from_secs(2));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "minBackoff")]
    pub fn min_backoff(mut self, min_backoff: Duration) -> Self {
        self.backoff.min = min_backoff;
        self
    }

    /// Sets the longest delay, which must not be below the shortest.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let second = Duration::from_secs(1);
    /// let policy = Retry::backoff(5, second).max_backoff(second);
    /// let (took, _) = Mono::<()>::error("down").retry_when(policy).attempt().elapsed().await?;
    /// assert_eq!(took, second * 5);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "maxBackoff")]
    pub fn max_backoff(mut self, max_backoff: Duration) -> Self {
        self.backoff.max = max_backoff;
        self
    }

    /// Sets how much longer each delay is than the last, which must be at least 1.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::fixed_delay(3, Duration::from_secs(1)).multiplier(3.0);
    /// let (took, _) = Mono::<()>::error("down").retry_when(policy).attempt().elapsed().await?;
    /// assert_eq!(took, Duration::from_secs(1 + 3 + 9));
    /// # Ok(()) }
    /// ```
    pub fn multiplier(mut self, multiplier: f64) -> Self {
        self.backoff.multiplier = multiplier;
        self
    }

    /// Sets the share of each delay, from 0 to 1, that is added or taken off at random.
    ///
    /// Delays still stay between the shortest and the longest.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::backoff(3, Duration::from_secs(1)).jitter(0.0);
    /// let (took, _) = Mono::<()>::error("down").retry_when(policy).attempt().elapsed().await?;
    /// assert_eq!(took, Duration::from_secs(1 + 2 + 4));
    /// # Ok(()) }
    /// ```
    pub fn jitter(mut self, jitter: f64) -> Self {
        self.backoff.jitter = jitter;
        self
    }

    /// Makes each value start the count of retries, and the delays, afresh.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Retry};
    /// let flaky = Flux::just(7).concat_with(Flux::error("lost"));
    /// let policy = Retry::max(1).transient_errors(true);
    /// assert_eq!(flaky.retry_when(policy).take(5).count().block()?, 5);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "transientErrors")]
    pub fn transient_errors(mut self, transient: bool) -> Self {
        self.transient = transient;
        self
    }

    /// Retries only the errors that `predicate` accepts, in place of any earlier filter.
    ///
    /// ```
    /// # use tokio_flux::{ErrorKind, Mono, Retry};
    /// let policy = Retry::max(3).filter(|error| error.kind() == ErrorKind::Timeout);
    /// let error = Mono::<()>::error("denied").retry_when(policy).block().unwrap_err();
    /// assert_eq!(error.to_string(), "denied");
    /// ```
    pub fn filter(mut self, predicate: impl Fn(&Error) -> bool + Send + Sync + 'static) -> Self {
        self.filter = Some(Arc::new(predicate));
        self
    }

    /// As [`filter`](Self::filter), and also tells `predicate` what the earlier filter says.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let policy = Retry::max(3).modify_error_filter(|error, so_far| so_far && error.to_string() != "denied");
    /// let error = Mono::<()>::error("denied").retry_when(policy).block().unwrap_err();
    /// assert_eq!(error.to_string(), "denied");
    /// ```
    #[doc(alias = "modifyErrorFilter")]
    pub fn modify_error_filter(
        mut self,
        predicate: impl Fn(&Error, bool) -> bool + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.filter.take();
        self.filter(move |error| {
            predicate(error, earlier.as_ref().is_none_or(|accepts| accepts(error)))
        })
    }

    /// Calls `callback` when a retry has been decided on, before its delay.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let policy = Retry::max(2).do_before_retry(move |retry| sender.send(retry.total_retries()).unwrap());
    /// Mono::<()>::error("down").retry_when(policy).block().unwrap_err();
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), [0, 1]);
    /// ```
    #[doc(alias = "doBeforeRetry")]
    pub fn do_before_retry(
        mut self,
        callback: impl Fn(&RetrySignal) + Send + Sync + 'static,
    ) -> Self {
        self.before.push(plain_hook(callback));
        self
    }

    /// Calls `callback` after each delay, just before the next attempt.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let policy = Retry::max(1).do_after_retry(move |retry| sender.send(retry.failure().to_string()).unwrap());
    /// Mono::<()>::error("down").retry_when(policy).block().unwrap_err();
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), ["down"]);
    /// ```
    #[doc(alias = "doAfterRetry")]
    pub fn do_after_retry(
        mut self,
        callback: impl Fn(&RetrySignal) + Send + Sync + 'static,
    ) -> Self {
        self.after.push(plain_hook(callback));
        self
    }

    /// Awaits `callback` before each delay.
    ///
    /// Its error ends the pipeline.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let policy = Retry::max(2).do_before_retry_async(|_| async { Err("cannot log in again") });
    /// let error = Mono::<()>::error("expired").retry_when(policy).block().unwrap_err();
    /// assert_eq!(error.to_string(), "cannot log in again");
    /// ```
    #[doc(alias = "doBeforeRetryAsync")]
    pub fn do_before_retry_async<F, Fut, E>(mut self, callback: F) -> Self
    where
        F: Fn(RetrySignal) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.before.push(async_hook(callback));
        self
    }

    /// Awaits `callback` after each delay.
    ///
    /// Its error ends the pipeline.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let policy = Retry::max(2).do_after_retry_async(|_| async { Err("cannot reconnect") });
    /// let error = Mono::<()>::error("reset").retry_when(policy).block().unwrap_err();
    /// assert_eq!(error.to_string(), "cannot reconnect");
    /// ```
    #[doc(alias = "doAfterRetryAsync")]
    pub fn do_after_retry_async<F, Fut, E>(mut self, callback: F) -> Self
    where
        F: Fn(RetrySignal) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.after.push(async_hook(callback));
        self
    }

    /// Fails with what `error` makes, in place of `RetryExhausted`, when the retries run out.
    ///
    /// ```
    /// # use tokio_flux::{Mono, Retry};
    /// let policy = Retry::max(2).on_retry_exhausted_throw(|retry| retry.failure().clone());
    /// let error = Mono::<()>::error("down").retry_when(policy).block().unwrap_err();
    /// assert_eq!(error.to_string(), "down");
    /// ```
    #[doc(alias = "onRetryExhaustedThrow")]
    pub fn on_retry_exhausted_throw<F, E>(mut self, error: F) -> Self
    where
        F: Fn(&RetrySignal) -> E + Send + Sync + 'static,
        E: Into<BoxError> + 'static,
    {
        self.exhausted = Some(Arc::new(move |signal| Error::new(error(signal))));
        self
    }

    /// The policy of `retry(n)`, which ends with the last error itself.
    pub(crate) fn plain(retries: u64) -> Self {
        Self::max(retries).on_retry_exhausted_throw(|signal| signal.failure.clone())
    }

    pub(crate) fn with_companion<S: Source>(
        make: impl Fn(BoxedOnce<RetrySignal>) -> S + Send + Sync + 'static,
    ) -> Self {
        Self {
            companion: Some(Arc::new(move |env| Companion::start(&make, env))),
            ..Self::indefinitely()
        }
    }

    pub(crate) fn checked(self) -> Result<Arc<Self>, Error> {
        self.backoff.check().map(|()| Arc::new(self))
    }

    /// Whether it has nothing to await but its delay.
    pub(super) fn is_plain(&self) -> bool {
        self.before.is_empty() && self.after.is_empty() && self.companion.is_none()
    }

    /// The wait before the next attempt, or else the error to end with.
    pub(super) fn delay_before(&self, signal: &RetrySignal) -> Result<Duration, Error> {
        let error = &signal.failure;
        let retryable = match error.kind() {
            ErrorKind::Panicked | ErrorKind::Disposed | ErrorKind::Invalid => false,
            ErrorKind::Rejected => !self.backoff.min.is_zero() || self.companion.is_some(),
            _ => true,
        };
        let retry = if self.transient {
            signal.in_a_row
        } else {
            signal.total_retries
        };
        if !retryable || self.filter.as_ref().is_some_and(|accepts| !accepts(error)) {
            Err(error.clone())
        } else if retry < self.max_retries {
            Ok(self.backoff.delay(retry))
        } else {
            Err(self.exhausted(signal))
        }
    }

    pub(super) fn exhausted(&self, signal: &RetrySignal) -> Error {
        if let Some(error) = &self.exhausted {
            return error(signal);
        }
        let RetrySignal {
            failure,
            total_retries,
            ..
        } = signal;
        let message = format!("gave up after {total_retries} retries: {failure}");
        Error::caused_by(ErrorKind::RetryExhausted, message, failure.clone())
    }
}

fn plain_hook(callback: impl Fn(&RetrySignal) + Send + Sync + 'static) -> Hook {
    Arc::new(move |signal| {
        callback(&signal);
        future::ok(()).boxed()
    })
}

fn async_hook<F, Fut, E>(callback: F) -> Hook
where
    F: Fn(RetrySignal) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<(), E>> + Send + 'static,
    E: Into<BoxError> + 'static,
{
    Arc::new(move |signal| callback(signal).map_err(Error::new).boxed())
}

impl fmt::Debug for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Retry")
            .field("max_retries", &self.max_retries)
            .field("backoff", &self.backoff)
            .finish_non_exhaustive()
    }
}
