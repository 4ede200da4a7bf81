use std::time::{Duration, SystemTime};

use super::Flux;
use crate::Mono;
use crate::error::nonzero;
use crate::operator::flatten::trigger;
use crate::operator::time::{self, After, Delay, Interval, Rate, When, hold, timeout};
use crate::operator::transform::Converted;
use crate::stage::{Composed, Count, Late, Pipeline, Publisher, Source};
use crate::types::{Flow, Timed};

/// The recipe of `delay_subscription`, which waits for the source `S`.
pub(crate) type Postponed<P, S, T> = Late<P, (S, Count), T>;

/// # Ticks
impl Flux<u64> {
    /// Emits 0, 1, 2 and so on, one each `period`, the first after one period.
    ///
    /// A reader that stalls gets one value at once for all the ticks that it missed.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// output  (period)0(period)1(period)2
    /// ```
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
        Self::interval_after(period, period)
    }

    /// As [`interval`](Self::interval), with the first tick after `delay`.
    ///
    /// ```text
    /// output  (delay)0(period)1(period)2
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval_after(Duration::ZERO, secs(1)).take(3).count();
    /// assert_eq!(ticks.elapsed().await?, (secs(2), 3));
    /// # Ok(()) }
    /// ```
    pub fn interval_after(delay: Duration, period: Duration) -> Flux<u64, Interval> {
        let interval = nonzero("period", period).map(|period| Interval { delay, period });
        Flux::from_pipeline(Pipeline::new(interval))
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
    pub fn timeout(self, limit: Duration) -> Flux<T, Composed<P, Duration, T>> {
        self.compose(limit, timeout::timeout_after)
    }

    /// As [`timeout`](Self::timeout), and goes on with `fallback`, which has no limit, in place of failing.
    ///
    /// ```text
    /// upstream  ─1─────────2|
    /// output    ─1─(limit)8─9|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::never().timeout_or(secs(1), Flux::just(7)).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    pub fn timeout_or<S: Source<Item = T>>(
        self,
        limit: Duration,
        fallback: S,
    ) -> Flux<T, Composed<P, (Duration, S), T>> {
        self.compose((limit, fallback), |upstream, (limit, fallback), env| {
            timeout::timeout_or(upstream, After::new(limit, env), fallback, env)
        })
    }

    /// As [`timeout`](Self::timeout), with sources for limits: `first`, and then what `next` makes
    /// from each value.
    ///
    /// ```text
    /// upstream  ──1───────2|
    /// limits    ───✂└───x
    /// output    ──1─────✗
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(secs(5)).timeout_when(Mono::delay(secs(10)), |_| Mono::delay(secs(1)));
    /// assert_eq!(ticks.on_error_complete().collect_list().await?, [0]);
    /// # Ok(()) }
    /// ```
    pub fn timeout_when<A, F, B>(self, first: A, next: F) -> Flux<T, Composed<P, (A, F), T>>
    where
        A: Source,
        F: FnMut(&T) -> B + Send + 'static,
        B: Source,
    {
        self.compose((first, next), |upstream, (first, next), env| {
            timeout::timeout(upstream, When::new(next, env).wait_for(first), env)
        })
    }

    /// As [`timeout_when`](Self::timeout_when), and goes on with `fallback` in place of failing.
    ///
    /// ```text
    /// upstream  ──1───────2|
    /// limits    ───✂└───x
    /// output    ──1─────8─9|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let limit = || Mono::delay(secs(1));
    /// let values = Flux::never().timeout_when_or(limit(), move |_| limit(), Flux::just(7));
    /// assert_eq!(values.collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    pub fn timeout_when_or<A, F, B, S>(
        self,
        first: A,
        next: F,
        fallback: S,
    ) -> Flux<T, Composed<P, (A, F, S), T>>
    where
        A: Source,
        F: FnMut(&T) -> B + Send + 'static,
        B: Source,
        S: Source<Item = T>,
    {
        self.compose(
            (first, next, fallback),
            |upstream, (first, next, fallback), env| {
                timeout::timeout_or(
                    upstream,
                    When::new(next, env).wait_for(first),
                    fallback,
                    env,
                )
            },
        )
    }

    /// Cancels upstream and fails with `Timeout` if it has not ended `limit` after the subscription.
    ///
    /// It is a guard. A reader that is elsewhere at the time finds the error when it comes back; to
    /// cancel without it, add [`stall_timeout`](Self::stall_timeout).
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5
    /// output    ─1─2─3✗      at the limit
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::interval(ms(10)).deadline(secs(1)).count().await.unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn deadline(self, limit: Duration) -> Flux<T, Composed<P, Duration, T>> {
        self.compose(limit, timeout::deadline)
    }

    /// Cancels upstream when the reader has not asked for a value for `limit`, without being polled.
    ///
    /// So a client that stops reading cannot keep a cursor or a connection. The reader gets `Timeout`
    /// if it does come back. One that gives up in the middle of a wait is noticed within twice
    /// `limit`. It is a guard.
    ///
    /// ```text
    /// upstream  1─2─(limit)✂
    /// reader    1─2─────────────✗
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// use futures::TryStreamExt;
    /// let mut rows = Flux::range(1, 100).stall_timeout(secs(30)).into_stream();
    /// assert_eq!(rows.try_next().await?, Some(1));
    /// tokio::time::sleep(secs(31)).await;
    /// assert_eq!(rows.try_next().await.unwrap_err().kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn stall_timeout(self, limit: Duration) -> Flux<T, Composed<P, Duration, T>> {
        self.try_compose(nonzero("the time limit", limit), time::stall_timeout)
    }

    /// Waits for `delay` before each value, one at a time.
    ///
    /// It is a guard, and holds that value.
    ///
    /// ```text
    /// upstream  ─123|
    /// output    ───1──2──3|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).delay_elements(secs(1)).count().elapsed().await?, (secs(3), 3));
    /// # Ok(()) }
    /// ```
    #[doc(alias("delayElements", "throttle"))]
    pub fn delay_elements(self, delay: Duration) -> Flux<T, Composed<P, Duration, T>> {
        self.compose(delay, hold::delay_elements)
    }

    /// Emits each value `delay` after it came, so that the gaps stay as they were.
    ///
    /// It is a guard, and holds up to 4,096 values. An ending that finds one held is delayed as well.
    ///
    /// ```text
    /// upstream  ─12──3|
    /// output    ────12──3|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).delay_sequence(secs(1)).count().elapsed().await?, (secs(1), 3));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "delaySequence")]
    pub fn delay_sequence(self, delay: Duration) -> Flux<T, Composed<P, Duration, T>> {
        self.compose(delay, hold::delay_sequence)
    }

    /// Emits each value when the inner that `trigger` makes from it has completed.
    ///
    /// It runs one inner at a time, and holds its value meanwhile.
    ///
    /// ```text
    /// upstream  ─1──────2|
    /// triggers   └──|   └─|
    /// output    ────1─────2|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let saved = Flux::range(1, 2).delay_until(|&n| Mono::delay(secs(n)));
    /// assert_eq!(saved.collect_list().elapsed().await?, (secs(3), vec![1, 2]));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "delayUntil")]
    pub fn delay_until<F, S>(self, trigger: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source,
    {
        self.compose(trigger, trigger::delay_until)
    }

    /// Subscribes to this Flux only after `delay`.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream         ─1─2|
    /// output    (delay)─1─2|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).delay_subscription(secs(1)).count().elapsed().await?, (secs(1), 3));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "delaySubscription")]
    pub fn delay_subscription(self, delay: Duration) -> Flux<T, Postponed<P, Mono<(), Delay>, T>> {
        self.delay_subscription_when(Mono::delay(delay))
    }

    /// Subscribes to this Flux when `trigger` first emits or completes.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// trigger   ────x
    /// upstream      ─1─2|
    /// output    ─────1─2|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let late = Flux::just(7).delay_subscription_when(Flux::interval(secs(1)));
    /// assert_eq!(late.elapsed().collect_list().await?, [(secs(1), 7)]);
    /// # Ok(()) }
    /// ```
    pub fn delay_subscription_when<S: Source>(self, trigger: S) -> Flux<T, Postponed<P, S, T>> {
        self.compose_late((trigger, Count::Many), time::delay_subscription)
    }

    /// Lets `per_second` values through each second, and up to `burst` at once after a lull.
    ///
    /// It drops nothing: it slows the source. It is a guard, and holds one value.
    ///
    /// ```text
    /// upstream          12345|
    /// rate_limit(1, 3)  123───4───5|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 30).rate_limit(10, 10).count().elapsed().await?, (secs(2), 30));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "throttle")]
    pub fn rate_limit(
        self,
        per_second: impl Into<f64>,
        burst: usize,
    ) -> Flux<T, Composed<P, Rate, T>> {
        self.try_compose(Rate::new(per_second.into(), burst), time::rate_limit)
    }

    /// Pairs each value with the time since the one before it, or since the subscription.
    ///
    /// ```text
    /// upstream  ──a──────────b|
    /// output    ──(2s,a)─────(10s,b)|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let gaps = Flux::interval(secs(1)).take(2).elapsed();
    /// assert_eq!(gaps.collect_list().await?, [(secs(1), 0), (secs(1), 1)]);
    /// # Ok(()) }
    /// ```
    pub fn elapsed(self) -> Flux<(Duration, T), Composed<P, (), (Duration, T)>> {
        self.compose((), time::elapsed)
    }

    /// Pairs each value with the time of day.
    ///
    /// ```text
    /// upstream  ──a──────────b|
    /// output    ──(9:02,a)───(9:12,b)|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (time, value) = Flux::just(7).timestamp().single().await?;
    /// assert!(time > std::time::UNIX_EPOCH && value == 7);
    /// # Ok(()) }
    /// ```
    pub fn timestamp(self) -> Flux<(SystemTime, T), Converted<P, T, (SystemTime, T)>> {
        self.convert(|value| Flow::Emit((SystemTime::now(), value)))
    }

    /// Wraps each value with when it came.
    ///
    /// ```text
    /// upstream                    ──a──────────b|
    /// elapsed                       2s         10s
    /// elapsed_since_subscription    2s         12s
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let last = Flux::interval(secs(1)).take(3).timed().last().await?;
    /// assert_eq!((last.value, last.elapsed, last.elapsed_since_subscription), (2, secs(1), secs(3)));
    /// # Ok(()) }
    /// ```
    pub fn timed(self) -> Flux<Timed<T>, Composed<P, (), Timed<T>>> {
        self.compose((), time::timed)
    }
}
