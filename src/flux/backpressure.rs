use std::time::Duration;

use super::Flux;
use crate::error::nonzero;
use crate::operator::backpressure::{Policy, on_backpressure};
use crate::operator::threads::limit_rate;
use crate::stage::hop::Prefetch;
use crate::stage::{Composed, Publisher};
use crate::types::Overflow;

/// The Flux that is read ahead into a queue, and gives what it loses to `F`.
type Queued<T, P, F = fn(T)> = Flux<T, Composed<P, Policy<F>, T>>;

/// # Back-pressure
///
/// A slow reader slows its source. The `on_backpressure_*` operators are for a source that must not
/// be slowed: a task at home reads it as fast as it goes.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Lets upstream run about `prefetch` values ahead of the reader, in place of 256.
    ///
    /// It sizes every hop before it, from 3 to about 65,000, and makes an unplaced upstream a task at
    /// home. To limit values a second, use [`rate_limit`](Self::rate_limit).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pages = Flux::range(1, 100).map(|n| vec![n; 1024]).limit_rate(4);
    /// assert_eq!(pages.count().await?, 100);
    /// # Ok(()) }
    /// ```
    #[doc(alias("limitRate", "prefetch"))]
    pub fn limit_rate(self, prefetch: usize) -> Flux<T, Composed<P, Prefetch, T>> {
        self.try_compose(Prefetch::new(prefetch), limit_rate)
    }

    /// Queues up to `capacity` values for a slow reader, and then fails with `Overflow`.
    ///
    /// It is a guard. The error comes after the queued values. A burst alone overflows nothing: a
    /// reader has a millisecond for each place, up to 64, to get through a full queue, and four times
    /// as long once it has done so.
    ///
    /// ```text
    /// upstream  ─1─2─3─4✂
    /// reader    ─1───────2───3───✗     with a capacity of 2
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::interval(ms(10)).on_backpressure_buffer(2).delay_elements(ms(100));
    /// assert_eq!(slow.on_error_complete().collect_list().await?, [0, 1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onBackpressureBuffer")]
    pub fn on_backpressure_buffer(self, capacity: usize) -> Queued<T, P> {
        self.on_backpressure_buffer_with(capacity, Overflow::Error, drop)
    }

    /// Queues every value that a slow reader has not taken, without limit.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::interval(ms(10)).take(3).on_backpressure_buffer_unbounded().delay_elements(secs(1));
    /// assert_eq!(slow.collect_list().await?, [0, 1, 2]);
    /// # Ok(()) }
    /// ```
    pub fn on_backpressure_buffer_unbounded(self) -> Queued<T, P> {
        self.on_backpressure_buffer(usize::MAX)
    }

    /// As [`on_backpressure_buffer`](Self::on_backpressure_buffer), with a rule for a full queue.
    ///
    /// Each value that is lost goes to `on_drop`, which must not block.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::types::Overflow;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take(5).on_backpressure_buffer_with(2, Overflow::DropOldest, drop);
    /// assert_eq!(ticks.delay_elements(secs(1)).collect_list().await?, [0, 3, 4]);
    /// # Ok(()) }
    /// ```
    pub fn on_backpressure_buffer_with<F>(
        self,
        capacity: usize,
        overflow: Overflow,
        on_drop: F,
    ) -> Queued<T, P, F>
    where
        F: FnMut(T) + Send + 'static,
    {
        self.compose(
            Policy {
                capacity,
                overflow,
                ttl: None,
                on_drop,
            },
            on_backpressure,
        )
    }

    /// Queues up to `capacity` values, each for up to `ttl`, and gives the oldest to `on_drop`.
    ///
    /// It is a guard, so `on_drop` must not block.
    ///
    /// ```text
    /// upstream  ─1─2───────3─|
    /// reader    ─1════════════3|
    /// on_drop      (ttl)2
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take(5).on_backpressure_buffer_ttl(100, ms(65), drop);
    /// assert_eq!(ticks.delay_elements(ms(100)).collect_list().await?, [0, 4]);
    /// # Ok(()) }
    /// ```
    pub fn on_backpressure_buffer_ttl<F>(
        self,
        capacity: usize,
        ttl: Duration,
        on_drop: F,
    ) -> Queued<T, P, F>
    where
        F: FnMut(T) + Send + 'static,
    {
        let policy = |ttl| Policy {
            capacity,
            overflow: Overflow::DropOldest,
            ttl: Some(ttl),
            on_drop,
        };
        self.try_compose(nonzero("ttl", ttl).map(policy), on_backpressure)
    }

    /// Drops the values that come while the reader is busy.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5|
    /// reader    ─1════─4════|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::interval(ms(10)).take(5).on_backpressure_drop().delay_elements(ms(25));
    /// assert_eq!(slow.collect_list().await?, [0, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onBackpressureDrop")]
    pub fn on_backpressure_drop(self) -> Queued<T, P> {
        self.on_backpressure_drop_with(drop)
    }

    /// As [`on_backpressure_drop`](Self::on_backpressure_drop), and gives those values to `on_drop`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, lost) = std::sync::mpsc::channel();
    /// let ticks = Flux::interval(ms(10)).take(3).on_backpressure_drop_with(move |n| sender.send(n).unwrap());
    /// ticks.delay_elements(secs(1)).then().await?;
    /// assert_eq!(lost.iter().collect::<Vec<_>>(), [1, 2]);
    /// # Ok(()) }
    /// ```
    pub fn on_backpressure_drop_with<F>(self, on_drop: F) -> Queued<T, P, F>
    where
        F: FnMut(T) + Send + 'static,
    {
        self.on_backpressure_buffer_with(0, Overflow::DropLatest, on_drop)
    }

    /// Keeps only the latest of the values that come while the reader is busy.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5|
    /// reader    ─1════3════5|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::interval(ms(10)).take(5).on_backpressure_latest().delay_elements(ms(25));
    /// assert_eq!(slow.collect_list().await?, [0, 2, 4]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onBackpressureLatest")]
    pub fn on_backpressure_latest(self) -> Queued<T, P> {
        self.on_backpressure_buffer_with(1, Overflow::DropOldest, drop)
    }

    /// Fails with `Overflow` if a value comes while the reader is busy.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1──2✂
    /// reader    ─1(busy)──✗
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let slow = Flux::interval(ms(10)).on_backpressure_error().delay_elements(ms(25));
    /// assert_eq!(slow.count().await.unwrap_err().kind(), ErrorKind::Overflow);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onBackpressureError")]
    pub fn on_backpressure_error(self) -> Queued<T, P> {
        self.on_backpressure_buffer(0)
    }
}
