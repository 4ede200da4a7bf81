use std::sync::Arc;

use super::Mono;
use crate::operator::filter::First;
use crate::operator::recover::on_error::{self, ANY_ERROR, AnyError};
use crate::operator::recover::{retry, retry_when};
use crate::operator::step::Stepped;
use crate::operator::transform::Converted;
use crate::operator::transform::signal;
use crate::stage::{Composed, Publisher, Repeatable, Source};

use crate::{BoxError, Error, Retry};

/// The recipe that answers an error that `Q` accepts with `A`.
type Recovered<P, Q, A, T> = Composed<P, (Q, A), T>;
type Emptied<P, Q, T> = Stepped<Recovered<P, Q, Option<T>, T>, First>;

/// # Recovering
///
/// These are guards: they act while upstream is blocked or refused, so their closures must not block.
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Goes on with what `fallback` returns if upstream fails.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let cached = Mono::error("offline").on_error_resume(|_| Mono::just(7));
    /// assert_eq!(cached.await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias("onErrorResume", "or_else"))]
    pub fn on_error_resume<F, S>(self, fallback: F) -> Mono<T, Recovered<P, AnyError, F, T>>
    where
        F: FnOnce(Error) -> Mono<T, S> + Send + 'static,
        S: Publisher<Item = T>,
    {
        self.on_error_resume_if(ANY_ERROR, fallback)
    }

    /// As [`on_error_resume`](Self::on_error_resume), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::{Error, ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let is_busy = |error: &Error| error.kind() == ErrorKind::Rejected;
    /// assert!(Mono::error("denied").on_error_resume_if(is_busy, |_| Mono::just(7)).await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn on_error_resume_if<Q, F, S>(
        self,
        predicate: Q,
        fallback: F,
    ) -> Mono<T, Recovered<P, Q, F, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
        F: FnOnce(Error) -> Mono<T, S> + Send + 'static,
        S: Publisher<Item = T>,
    {
        self.compose((predicate, fallback), on_error::on_error_resume)
    }

    /// Gives `value` if upstream fails.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::error("offline").on_error_return(7).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorReturn")]
    pub fn on_error_return(self, value: T) -> Mono<T, Recovered<P, AnyError, Option<T>, T>> {
        self.on_error_return_if(ANY_ERROR, value)
    }

    /// As [`on_error_return`](Self::on_error_return), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Mono::never().timeout(secs(1));
    /// assert_eq!(slow.on_error_return_if(|error| error.kind() == ErrorKind::Timeout, 7).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn on_error_return_if<Q>(
        self,
        predicate: Q,
        value: T,
    ) -> Mono<T, Recovered<P, Q, Option<T>, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
    {
        self.compose((predicate, Some(value)), on_error::on_error_return)
    }

    /// Gives `None` if upstream fails.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<u8>::error("offline").on_error_complete().await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorComplete")]
    pub fn on_error_complete(self) -> Mono<Option<T>, Emptied<P, AnyError, T>> {
        self.on_error_complete_if(ANY_ERROR)
    }

    /// As [`on_error_complete`](Self::on_error_complete), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Mono::<u8>::never().timeout(secs(1));
    /// assert_eq!(slow.on_error_complete_if(|error| error.kind() == ErrorKind::Timeout).await?, None);
    /// # Ok(()) }
    /// ```
    pub fn on_error_complete_if<Q>(self, predicate: Q) -> Mono<Option<T>, Emptied<P, Q, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
    {
        self.flux().on_error_complete_if(predicate).first()
    }

    /// Fails with what `f` makes of the error.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let named = Mono::<u8>::error("offline").on_error_map(|error| format!("orders: {error}"));
    /// assert_eq!(named.await.unwrap_err().to_string(), "orders: offline");
    /// # Ok(()) }
    /// ```
    #[doc(alias("onErrorMap", "map_err"))]
    pub fn on_error_map<F, E>(self, f: F) -> Mono<T, Recovered<P, AnyError, F, T>>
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
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Mono::<u8>::never().timeout(secs(1));
    /// let named = slow.on_error_map_if(|error| error.kind() == ErrorKind::Timeout, |_| "too slow");
    /// assert_eq!(named.await.unwrap_err().to_string(), "too slow");
    /// # Ok(()) }
    /// ```
    pub fn on_error_map_if<Q, F, E>(self, predicate: Q, f: F) -> Mono<T, Recovered<P, Q, F, T>>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
        F: FnOnce(Error) -> E + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.compose((predicate, f), on_error::on_error_map)
    }

    /// Gives the outcome as a value, so that it never fails.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let parse = |text: &'static str| Mono::from_callable(move || text.parse::<u8>()).attempt();
    /// let outcomes = Flux::from_iter(["1", "x"]).concat_map(parse).collect_list().await?;
    /// assert!(matches!(outcomes[..], [Ok(1), Err(_)]));
    /// # Ok(()) }
    /// ```
    pub fn attempt(self) -> Mono<Result<T, Error>, Composed<P, (), Result<T, Error>>> {
        self.compose((), signal::attempt)
    }

    /// Subscribes again at once after an error, up to `retries` times, and then gives the last error.
    ///
    /// It is a guard. See [`Retry`] for what is never retried.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// # use std::sync::atomic::{AtomicU32, Ordering};
    /// static TRIES: AtomicU32 = AtomicU32::new(0);
    /// let flaky = Mono::just(()).try_map(|()| match TRIES.fetch_add(1, Ordering::SeqCst) {
    ///     0 | 1 => Err("not yet"),
    ///     n => Ok(n),
    /// });
    /// assert_eq!(flaky.retry(2).await?, 2);
    /// # Ok(()) }
    /// ```
    pub fn retry(self, retries: u64) -> Mono<T, Composed<P, u64, T>>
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
    /// attempts  ──✗(delay)──✗(delay)──1
    /// output    ──────────────────────1
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{ErrorKind, Mono, Retry};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let policy = Retry::backoff(3, Duration::from_millis(100));
    /// let error = Mono::<u8>::error("down").retry_when(policy).await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::RetryExhausted);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "retryWhen")]
    pub fn retry_when(self, policy: Retry) -> Mono<T, Composed<P, Arc<Retry>, T>>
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
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Mono::<u8>::never().timeout(secs(1)).retry_forever();
    /// assert_eq!(slow.take_for(ms(5500)).await?, None);
    /// # Ok(()) }
    /// ```
    pub fn retry_forever(self) -> Mono<T, Composed<P, u64, T>>
    where
        P: Repeatable,
    {
        self.retry(u64::MAX)
    }
}

/// # When the value is a `Result`
impl<T: Send + 'static, E: Send + 'static, P: Publisher<Item = Result<T, E>>>
    Mono<Result<T, E>, P>
{
    /// Gives an `Ok` as `Some`, or hands an `Err` to `callback` and gives `None`.
    ///
    /// It acts on values alone, and changes nothing upstream: a step whose failures are to be skipped
    /// returns them, through `map` or [`Mono::attempt`](crate::Mono::attempt).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let parsed = Mono::just("x").map(str::parse::<u8>);
    /// assert_eq!(parsed.on_error_continue(|error| eprintln!("{error}")).await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorContinue")]
    pub fn on_error_continue<F>(self, callback: F) -> Mono<Option<T>, Composed<P, F, Option<T>>>
    where
        F: FnOnce(E) + Send + 'static,
    {
        self.compose(callback, |upstream, callback, env| {
            Mono::new(upstream)
                .map(|result| result.map_err(callback).ok())
                .stage(env)
        })
    }

    /// Gives an `Ok`, and fails with an `Err`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Mono::just("x").map(str::parse::<u8>).on_error_stop().await.is_err());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onErrorStop")]
    pub fn on_error_stop(self) -> Mono<T, Converted<P, Result<T, E>, T>>
    where
        E: Into<BoxError>,
    {
        self.convert(on_error::stop)
    }
}
