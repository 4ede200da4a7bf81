use std::time::Duration;

use super::Flux;
use crate::error::nonzero;
use crate::operator::time::{Interval, Timeout};
use crate::stage::{Pipeline, Publisher};

/// # Ticks
impl Flux<u64> {
    /// Emits 0, 1, 2 and so on, one each `period`, the first after one period.
    ///
    /// A reader that stalls gets one value at once for all the ticks that it missed.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(Duration::from_secs(1)).take(3);
    /// assert_eq!(ticks.collect_list().await?, [0, 1, 2]);
    /// # Ok(()) }
    /// ```
    pub fn interval(period: Duration) -> Flux<u64, Interval> {
        Flux::from_pipeline(Pipeline::new(nonzero("period", period).map(Interval)))
    }
}

/// # Time
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Cancels upstream and fails with `Timeout` when the reader has waited `limit` for a signal.
    ///
    /// It is a guard, so it fires while upstream's thread is blocked. Time that the reader spends
    /// elsewhere does not count. To bound the reader's whole wait, put it after the last placed
    /// closure.
    ///
    /// ```text
    /// upstream  ─1──2─────────3|
    /// output    ─1──2─(limit)✗
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::interval(Duration::from_secs(5)).timeout(Duration::from_secs(1));
    /// assert_eq!(slow.first().await.unwrap_err().kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn timeout(self, limit: Duration) -> Flux<T, Timeout<P>> {
        self.lift(|upstream| Timeout { upstream, limit })
    }
}
