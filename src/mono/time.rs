use std::time::{Duration, SystemTime};

use super::Mono;
use crate::flux::time::Postponed;
use crate::operator::call::Once;
use crate::operator::create::Never;
use crate::operator::flatten::trigger;
use crate::operator::time::{self, Delay, When, timeout};
use crate::operator::transform::Converted;
use crate::stage::{Composed, Count, Publisher, Source};
use crate::types::Timed;

/// # Waiting
impl Mono<()> {
    /// Gives `()` after `delay`, which is counted from the subscription.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// output  (delay)()
    /// ```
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
    /// ```text
    /// upstream  (limit)✂
    /// output    (limit)✗
    /// ```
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
    pub fn timeout(self, limit: Duration) -> Mono<T, Composed<P, Duration, T>> {
        self.compose(limit, timeout::timeout_after)
    }

    /// As [`timeout`](Self::timeout), and goes on with `fallback`, which has no limit, in place of failing.
    ///
    /// ```text
    /// upstream  (limit)✂
    /// fallback         ──8
    /// output    (limit)──8
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::never().timeout_or(secs(1), Mono::just(7)).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn timeout_or<Q>(
        self,
        limit: Duration,
        fallback: Mono<T, Q>,
    ) -> Mono<T, Composed<P, (Duration, Mono<T, Q>), T>>
    where
        Q: Publisher<Item = T>,
    {
        self.flux().timeout_or(limit, fallback).into_mono()
    }

    /// As [`timeout`](Self::timeout), when `limit` first emits or completes.
    ///
    /// ```text
    /// upstream  ─────✂
    /// limit     ─────x
    /// output    ─────✗
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Mono::<u8>::never().timeout_when(Mono::delay(secs(1))).await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn timeout_when<S: Source>(self, limit: S) -> Mono<T, Composed<P, S, T>> {
        self.compose(limit, |upstream, limit, env| {
            timeout::timeout(upstream, When::new(no_limit, env).wait_for(limit), env)
        })
    }

    /// As [`timeout_when`](Self::timeout_when), and goes on with `fallback` in place of failing.
    ///
    /// ```text
    /// upstream  ─────✂
    /// limit     ─────x
    /// fallback       ──8
    /// output    ───────8
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::never().timeout_when_or(Mono::delay(secs(1)), Mono::just(7)).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn timeout_when_or<S, Q>(
        self,
        limit: S,
        fallback: Mono<T, Q>,
    ) -> Mono<T, Composed<P, (S, Mono<T, Q>), T>>
    where
        S: Source,
        Q: Publisher<Item = T>,
    {
        self.compose((limit, fallback), |upstream, (limit, fallback), env| {
            timeout::timeout_or(
                upstream,
                When::new(no_limit, env).wait_for(limit),
                fallback,
                env,
            )
        })
    }

    /// Gives the value `delay` after it came.
    ///
    /// An error is not delayed. It is a guard.
    ///
    /// ```text
    /// upstream  ─7
    /// output    ─(delay)7
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).delay_element(secs(1)).elapsed().await?, (secs(1), 7));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "delayElement")]
    pub fn delay_element(self, delay: Duration) -> Mono<T, Composed<P, Duration, T>> {
        self.flux().delay_elements(delay).into_mono()
    }

    /// Gives the value when the inner that `trigger` makes from it has completed.
    ///
    /// ```text
    /// upstream  ─7
    /// trigger    └──|
    /// output    ────7
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).delay_until(|&n| Mono::delay(secs(n))).elapsed().await?, (secs(7), 7));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "delayUntil")]
    pub fn delay_until<F, S>(self, trigger: F) -> Mono<T, Composed<P, Once<F>, T>>
    where
        F: FnOnce(&T) -> S + Send + 'static,
        S: Source,
    {
        self.compose(Once::new(trigger), trigger::delay_until)
    }

    /// Subscribes to this Mono only after `delay`.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream         ──1
    /// output    (delay)──1
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).delay_subscription(secs(1)).elapsed().await?, (secs(1), 7));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "delaySubscription")]
    pub fn delay_subscription(self, delay: Duration) -> Mono<T, Postponed<P, Mono<(), Delay>, T>> {
        self.delay_subscription_when(Mono::delay(delay))
    }

    /// Subscribes to this Mono when `trigger` first emits or completes.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// trigger   ────x
    /// upstream      ──1
    /// output    ──────1
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let late = Mono::just(7).delay_subscription_when(Flux::interval(secs(1)));
    /// assert_eq!(late.elapsed().await?, (secs(1), 7));
    /// # Ok(()) }
    /// ```
    pub fn delay_subscription_when<S: Source>(self, trigger: S) -> Mono<T, Postponed<P, S, T>> {
        self.compose_late((trigger, Count::One), time::delay_subscription)
    }

    /// Pairs the value with the time since the subscription.
    ///
    /// ```text
    /// upstream  ──a
    /// output    ──(2s,a)
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::delay(secs(1)).elapsed().await?, (secs(1), ()));
    /// # Ok(()) }
    /// ```
    pub fn elapsed(self) -> Mono<(Duration, T), Composed<P, (), (Duration, T)>> {
        self.flux().elapsed().into_mono()
    }

    /// Pairs the value with the time of day.
    ///
    /// ```text
    /// upstream  ──a
    /// output    ──(9:02,a)
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (time, value) = Mono::just(7).timestamp().await?;
    /// assert!(time > std::time::UNIX_EPOCH && value == 7);
    /// # Ok(()) }
    /// ```
    pub fn timestamp(self) -> Mono<(SystemTime, T), Converted<P, T, (SystemTime, T)>> {
        self.flux().timestamp().into_mono()
    }

    /// Wraps the value with when it came.
    ///
    /// ```text
    /// upstream  ──a
    /// output    ──Timed { value: a, elapsed: 2s, .. }
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::delay(secs(1)).timed().await?.elapsed, secs(1));
    /// # Ok(()) }
    /// ```
    pub fn timed(self) -> Mono<Timed<T>, Composed<P, (), Timed<T>>> {
        self.flux().timed().into_mono()
    }
}

/// The time limit that follows a Mono's value.
fn no_limit<T>(_: &T) -> Mono<(), Never<()>> {
    Mono::never()
}
