use std::sync::Arc;

use super::Flux;
use crate::operator::recover::on_error::{self, ANY_ERROR, AnyError};
use crate::operator::recover::{retry, retry_when};
use crate::operator::transform::Converted;
use crate::stage::{Composed, Publisher, Repeatable, Source};
use crate::types::RetrySignal;
use crate::{BoxError, Error, FluxOnce, Retry};

/// The recipe that answers an error that `Q` accepts with `A`.
type Recovered<P, Q, A, T> = Composed<P, (Q, A), T>;

/// # Recovering
///
/// These are guards: they act while upstream is blocked or refused, so their closures must not block.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Goes on with what `fallback` returns if upstream fails.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let cached = Flux::error("offline").on_error_resume(|_| Flux::just(7));
    /// assert_eq!(cached.collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("onErrorResume", "or_else"))]
    pub fn on_error_resume<F, S>(self, fallback: F) -> Flux<T, Recovered<P, AnyError, F, T>>
    where
        F: FnOnce(Error) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        self.on_error_resume_if(ANY_ERROR, fallback)
    }

    /// As [`on_error_resume`](Self::on_error_resume), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::{Error, ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let is_busy = |error: &Error| error.kind() == ErrorKind::Rejected;
    /// assert!(Flux::error("denied").on_error_resume_if(is_busy, |_| Flux::just(7)).collect_list().await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn on_error_resume_if<Q, F, S>(
        self,
        predicate: Q,
        fallback: F,
    ) -> Flux<T, Recovered<P, Q, F, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
        F: FnOnce(Error) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        self.compose((predicate, fallback), on_error::on_error_resume)
    }

    /// Emits `value` and completes if upstream fails.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::error("offline").on_error_return(7).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorReturn")]
    pub fn on_error_return(self, value: T) -> Flux<T, Recovered<P, AnyError, Option<T>, T>> {
        self.on_error_return_if(ANY_ERROR, value)
    }

    /// As [`on_error_return`](Self::on_error_return), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::never().timeout(secs(1));
    /// assert_eq!(slow.on_error_return_if(|error| error.kind() == ErrorKind::Timeout, 7).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    pub fn on_error_return_if<Q>(
        self,
        predicate: Q,
        value: T,
    ) -> Flux<T, Recovered<P, Q, Option<T>, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
    {
        self.compose((predicate, Some(value)), on_error::on_error_return)
    }

    /// Completes if upstream fails.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::<u8>::error("offline").on_error_complete().count().await?, 0);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorComplete")]
    pub fn on_error_complete(self) -> Flux<T, Recovered<P, AnyError, Option<T>, T>> {
        self.on_error_complete_if(ANY_ERROR)
    }

    /// As [`on_error_complete`](Self::on_error_complete), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::<u8>::never().timeout(secs(1));
    /// assert_eq!(slow.on_error_complete_if(|error| error.kind() == ErrorKind::Timeout).count().await?, 0);
    /// # Ok(()) }
    /// ```
    pub fn on_error_complete_if<Q>(self, predicate: Q) -> Flux<T, Recovered<P, Q, Option<T>, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
    {
        self.compose((predicate, None), on_error::on_error_return)
    }

    /// Fails with what `f` makes of the error.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let named = Flux::<u8>::error("offline").on_error_map(|error| format!("orders: {error}"));
    /// assert_eq!(named.collect_list().await.unwrap_err().to_string(), "orders: offline");
    /// # Ok(()) }
    /// ```
    #[doc(alias("onErrorMap", "map_err"))]
    pub fn on_error_map<F, E>(self, f: F) -> Flux<T, Recovered<P, AnyError, F, T>>
    where
        F: FnOnce(Error) -> E + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.on_error_map_if(ANY_ERROR, f)
    }

    /// As [`on_error_map`](Self::on_error_map), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::<u8>::never().timeout(secs(1));
    /// let named = slow.on_error_map_if(|error| error.kind() == ErrorKind::Timeout, |_| "too slow");
    /// assert_eq!(named.collect_list().await.unwrap_err().to_string(), "too slow");
    /// # Ok(()) }
    /// ```
    pub fn on_error_map_if<Q, F, E>(self, predicate: Q, f: F) -> Flux<T, Recovered<P, Q, F, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
        F: FnOnce(Error) -> E + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.compose((predicate, f), on_error::on_error_map)
    }

    /// Subscribes again at once after an error, up to `retries` times, and then gives the last error.
    ///
    /// Values that were already emitted are emitted again. It is a guard. See [`Retry`] for what is never retried.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// # use std::sync::atomic::{AtomicU32, Ordering};
    /// static TRIES: AtomicU32 = AtomicU32::new(0);
    /// let flaky = Flux::just(()).try_map(|()| match TRIES.fetch_add(1, Ordering::SeqCst) {
    ///     0 | 1 => Err("not yet"),
    ///     n => Ok(n),
    /// });
    /// assert_eq!(flaky.retry(2).collect_list().await?, [2]);
    /// # Ok(()) }
    /// ```
    pub fn retry(self, retries: u64) -> Flux<T, Composed<P, u64, T>>
    where
        P: Repeatable,
    {
        self.compose(retries, retry)
    }

    /// Subscribes again after an error, as `policy` says.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// attempts  ─1─✗(delay)─1─2|
    /// output    ─1──────────1─2|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{ErrorKind, Flux, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::backoff(3, Duration::from_millis(100));
    /// let error = Flux::<u8>::error("down").retry_when(policy).collect_list().await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::RetryExhausted);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "retryWhen")]
    pub fn retry_when(self, policy: Retry) -> Flux<T, Composed<P, Arc<Retry>, T>>
    where
        P: Repeatable,
    {
        self.try_compose(policy.checked(), retry_when)
    }

    /// Subscribes again at once after every error that [can be retried](Retry).
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let flaky = Flux::just(7).concat_with(Flux::error("lost"));
    /// assert_eq!(flaky.retry_forever().take(3).count().await?, 3);
    /// # Ok(()) }
    /// ```
    pub fn retry_forever(self) -> Flux<T, Composed<P, u64, T>>
    where
        P: Repeatable,
    {
        self.retry(u64::MAX)
    }
}

/// # When the values are `Result`s
impl<T: Send + 'static, E: Send + 'static, P: Publisher<Item = Result<T, E>>>
    Flux<Result<T, E>, P>
{
    /// Emits each `Ok`, gives each `Err` to `callback`, and goes on.
    ///
    /// It acts on values alone, and changes nothing upstream: a step whose failures are to be skipped
    /// returns them, through `map` or [`Mono::attempt`](crate::Mono::attempt).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let parsed = Flux::from_iter(["1", "x", "3"]).map(str::parse::<u8>);
    /// assert_eq!(parsed.on_error_continue(|error| eprintln!("{error}")).collect_list().await?, [1, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorContinue")]
    pub fn on_error_continue<F>(self, callback: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnMut(E) + Send + 'static,
    {
        self.compose(callback, |upstream, mut callback, env| {
            Flux::new(upstream)
                .map_not_null(move |result| result.map_err(&mut callback).ok())
                .stage(env)
        })
    }

    /// Emits each `Ok`, and fails at the first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::just("x").map(str::parse::<u8>).on_error_stop().collect_list().await.is_err());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorStop")]
    pub fn on_error_stop(self) -> Flux<T, Converted<P, Result<T, E>, T>>
    where
        E: Into<BoxError>,
    {
        self.convert(on_error::stop)
    }
}

impl Retry {
    /// Leaves the decision to the source that `companion` makes from a Flux of the failures.
    ///
    /// Each value that it emits starts another attempt, its error ends the pipeline, and its
    /// completion means that the retries have run out. Either ends an attempt that is running, unless
    /// it came with the value that started that attempt.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::from_companion(|failures| failures.take(2).delay_elements(secs(1)));
    /// let (took, outcome) = Mono::<()>::error("down").retry_when(policy).attempt().elapsed().await?;
    /// assert_eq!((took, outcome.unwrap_err().kind()), (secs(2), ErrorKind::RetryExhausted));
    /// # Ok(()) }
    /// ```
    #[doc(alias("from", "generateCompanion"))]
    pub fn from_companion<F, S>(companion: F) -> Self
    where
        F: Fn(FluxOnce<RetrySignal>) -> S + Send + Sync + 'static,
        S: Source,
    {
        Self::with_companion(move |failures| companion(failures.into()))
    }
}
