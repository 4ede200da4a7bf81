use std::time::Duration;

use super::Mono;
use crate::operator::time::{Delay, Timeout};
use crate::stage::Publisher;

/// # Waiting
impl Mono<()> {
    /// Gives `()` after `delay`, which is counted from the subscription.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let start = tokio::time::Instant::now();
    /// Mono::delay(Duration::from_secs(1)).await?;
    /// assert_eq!(start.elapsed(), Duration::from_secs(1));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "sleep")]
    pub fn delay(delay: Duration) -> Mono<(), Delay> {
        Mono::new(Delay(delay))
    }
}

/// # Time
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Cancels upstream and fails with `Timeout` if there is no outcome within `limit`.
    ///
    /// It is a guard, so it fires while upstream is blocked or queued. To bound the caller's whole
    /// wait, put it after the last placed closure.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Mono::delay(Duration::from_secs(5)).timeout(Duration::from_secs(1));
    /// assert_eq!(slow.await.unwrap_err().kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn timeout(self, limit: Duration) -> Mono<T, Timeout<P>> {
        self.lift(|upstream| Timeout { upstream, limit })
    }
}
