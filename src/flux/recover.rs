use super::Flux;
use crate::operator::recover::{OnErrorResume, RetryWhen};
use crate::stage::{Publisher, Repeatable, Source};
use crate::{Error, Retry};

/// # Recovering
///
/// These are guards: they act while upstream is blocked or refused, so their closures must not block.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Goes on with what `fallback` returns if upstream fails.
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
    pub fn on_error_resume<F, S>(self, fallback: F) -> Flux<T, OnErrorResume<P, F>>
    where
        F: FnOnce(Error) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        self.lift(|upstream| OnErrorResume { upstream, fallback })
    }

    /// Subscribes again at once after an error, up to `retries` times, and then gives the last error.
    ///
    /// Values that were already emitted are emitted again. See [`Retry`] for what is never retried.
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
    pub fn retry(self, retries: u64) -> Flux<T, RetryWhen<P>>
    where
        P: Repeatable,
    {
        self.retry_when(Retry::plain(retries))
    }

    /// Subscribes again after an error, as `policy` says.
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
    pub fn retry_when(self, policy: Retry) -> Flux<T, RetryWhen<P>>
    where
        P: Repeatable,
    {
        self.try_lift(|upstream| RetryWhen::new(upstream, policy))
    }
}
