use std::time::Duration;

use super::{ConnectableFlux, Flux};
use crate::HotMono;
use crate::operator::share::{self, Connector, Hot, Reconnect, Retention, SingleUse};
use crate::stage::{Composed, Publisher, Repeatable, Source};
use crate::types::Lag;

/// How far a subscriber of `share` or `publish` may fall behind.
const PREFETCH: usize = 256;

/// A Flux whose subscribers all join one running sequence. It is `Clone + Send + Sync`.
///
/// A subscriber joins at its first poll. One that falls behind paces the others, unless
/// [`on_lag`](Flux::on_lag) says otherwise.
///
/// Subscribers of one pipeline or task may wait for each other, as in
/// `all.clone().zip_with(all.skip(1000))`. When nothing moves, the queue stretches for them, up to
/// 100,000 values. Beyond that a `zip_with` fails with `Overflow`, and others are paced as before.
pub type HotFlux<T> = Flux<T, Hot<T>>;

/// # Sharing
///
/// The shared subscription runs in a task on the runtime that starts it, with no [`Context`] or span,
/// so that nothing of one subscriber's reaches another. To share a source that can run only once, put
/// [`single_use`](Self::single_use) first.
///
/// If that is a current-thread runtime and nobody drives it for five seconds, subscribers on other
/// runtimes fail with `Timeout`, and the next one starts a new run.
///
/// [`Context`]: crate::Context
impl<T: Clone + Send + 'static, P: Repeatable<Item = T>> Flux<T, P> {
    /// Runs one subscription for all subscribers, from when the first comes until the last leaves.
    ///
    /// Each gets the values from when it joins. It holds up to 256 for the slowest. One that comes
    /// after the ending starts it again.
    ///
    /// ```text
    /// upstream  ─1─2─3─4|
    /// first     ─1─2─3─4|
    /// second        └3─4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take(3).share();
    /// let late = ticks.clone().delay_subscription(ms(15));
    /// assert_eq!(ticks.collect_list().zip_with(late.collect_list()).await?, (vec![0, 1, 2], vec![1, 2]));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "broadcast")]
    pub fn share(self) -> HotFlux<T> {
        self.publish().ref_count(1)
    }

    /// Shares the first value, if there is one, as [`Mono::share`](crate::Mono::share) does.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let first = Flux::interval(secs(1)).share_next();
    /// assert_eq!(first.clone().zip_with(first).elapsed().await?, (secs(1), (Some(0), Some(0))));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "shareNext")]
    pub fn share_next(self) -> HotMono<Option<T>> {
        self.boxed().first().share()
    }

    /// Prepares one subscription for all subscribers, and leaves it to you to say when it starts.
    ///
    /// It holds up to 256 values for the slowest subscriber, or for the next if there is none.
    ///
    /// ```text
    /// upstream      └1─2─3|     connected at the second subscriber
    /// first     ─────1─2─3|
    /// second        └1─2─3|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::range(1, 4).publish().auto_connect(2);
    /// assert_eq!(numbers.clone().count().zip_with(numbers.last()).await?, (4, 4));
    /// # Ok(()) }
    /// ```
    pub fn publish(self) -> ConnectableFlux<T> {
        ConnectableFlux(Connector::new(
            self.boxed(),
            Retention::live(PREFETCH, true),
            Reconnect::Always,
        ))
    }

    /// As [`publish`](Self::publish), and gives a late subscriber every value so far.
    ///
    /// It holds them all.
    ///
    /// ```text
    /// upstream  ─1─2───3|
    /// first     ─1─2───3|
    /// second        └123|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::range(1, 3).replay();
    /// numbers.connect();
    /// assert_eq!(numbers.flux().collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn replay(self) -> ConnectableFlux<T> {
        self.replay_last(usize::MAX)
    }

    /// As [`replay`](Self::replay), with only the last `count` values.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take(4).replay_last(1);
    /// ticks.connect();
    /// assert_eq!(ticks.flux().delay_subscription(ms(35)).collect_list().await?, [2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn replay_last(self, count: usize) -> ConnectableFlux<T> {
        ConnectableFlux(Connector::new(
            self.boxed(),
            Retention::replay(count, None),
            Reconnect::AfterError,
        ))
    }

    /// As [`replay`](Self::replay), with only the values that are younger than `max_age`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take(4).replay_for(ms(20));
    /// ticks.connect();
    /// assert_eq!(ticks.flux().delay_subscription(ms(35)).collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn replay_for(self, max_age: Duration) -> ConnectableFlux<T> {
        self.replay_last_for(usize::MAX, max_age)
    }

    /// As [`replay`](Self::replay), with both limits.
    ///
    /// The ending expires after `max_age` too.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take(4).replay_last_for(1, ms(20));
    /// ticks.connect();
    /// assert_eq!(ticks.flux().delay_subscription(ms(35)).collect_list().await?, [2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn replay_last_for(self, count: usize, max_age: Duration) -> ConnectableFlux<T> {
        let retention = Retention::replay(count, Some(max_age));
        ConnectableFlux(Connector::new(
            self.boxed(),
            retention,
            Reconnect::AfterAge(max_age),
        ))
    }

    /// Runs once, from the first subscription, and gives every value to every subscriber.
    ///
    /// It holds them all, and goes on without subscribers until its last clone is dropped. A failure
    /// is not kept: the next subscriber starts it again.
    ///
    /// ```text
    /// upstream  └1─2─3|
    /// first     └1─2─3|
    /// second             └123|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::interval(secs(1)).take(3).cache();
    /// assert_eq!(rows.clone().count().elapsed().await?, (secs(3), 3));
    /// assert_eq!(rows.count().elapsed().await?, (secs(0), 3));
    /// # Ok(()) }
    /// ```
    pub fn cache(self) -> HotFlux<T> {
        self.replay().auto_connect(1)
    }

    /// As [`cache`](Self::cache), and gives a late subscriber only the last `count` values.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::range(1, 5).cache_last(2);
    /// assert_eq!(rows.clone().count().await?, 5);
    /// assert_eq!(rows.collect_list().await?, [4, 5]);
    /// # Ok(()) }
    /// ```
    pub fn cache_last(self, count: usize) -> HotFlux<T> {
        self.replay_last(count).auto_connect(1)
    }

    /// As [`cache`](Self::cache), for `max_age`.
    ///
    /// When the ending is that old, it starts again.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::just(7).delay_elements(secs(1)).cache_for(secs(60));
    /// let take = || rows.clone().then().elapsed().map(|(took, ())| took);
    /// assert_eq!((take().await?, take().await?), (secs(1), secs(0)));
    /// tokio::time::sleep(secs(60)).await;
    /// assert_eq!(take().await?, secs(1));
    /// # Ok(()) }
    /// ```
    pub fn cache_for(self, max_age: Duration) -> HotFlux<T> {
        self.replay_for(max_age).auto_connect(1)
    }

    /// As [`cache`](Self::cache), with both limits.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::range(1, 5).cache_last_for(1, secs(60));
    /// assert_eq!(rows.clone().count().await?, 5);
    /// assert_eq!(rows.collect_list().await?, [5]);
    /// # Ok(()) }
    /// ```
    pub fn cache_last_for(self, count: usize, max_age: Duration) -> HotFlux<T> {
        self.replay_last_for(count, max_age).auto_connect(1)
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Goes on with what `f` makes of a Flux that it may use several times, for one run of this one.
    ///
    /// It is a guard, and holds up to 256 values for the slowest of those uses, or more if they
    /// [wait for each other](HotFlux).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let steps = Flux::from_iter([1, 4, 9]).publish_with(|n| n.clone().skip(1).zip_with(n));
    /// assert_eq!(steps.map(|(next, last)| next - last).collect_list().await?, [3, 5]);
    /// # Ok(()) }
    /// ```
    pub fn publish_with<F, S>(self, f: F) -> Flux<S::Item, Composed<P, F, S::Item>>
    where
        F: FnOnce(HotFlux<T>) -> S + Send + 'static,
        S: Source,
        T: Clone,
    {
        self.compose(f, |upstream, f, env| {
            share::publish_with(
                upstream,
                Retention::live(PREFETCH, true),
                |hot| f(Flux::new(hot)),
                env,
            )
        })
    }

    /// Makes a Flux that can run only once `Clone`, so that it can be shared.
    ///
    /// The first clone that is subscribed to runs it, and any other fails with `Invalid`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, receiver) = futures::channel::mpsc::unbounded();
    /// let events = Flux::from_stream(receiver).single_use().share();
    /// sender.unbounded_send(7)?;
    /// assert_eq!(events.first().await?, Some(7));
    /// # Ok(()) }
    /// ```
    pub fn single_use(self) -> Flux<T, SingleUse<P>> {
        self.lift(SingleUse::new)
    }
}

impl<T: Clone + Send + 'static> HotFlux<T> {
    /// Says what becomes of this subscriber if it falls a whole queue behind.
    ///
    /// With anything but [`Lag::Pace`], a subscriber that stalls cannot stop the others.
    ///
    /// ```
    /// # use tokio_flux::types::Lag;
    /// # use tokio_flux::{Flux, sinks};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, events) = sinks::multicast(2);
    /// sink.try_emit_next(0).unwrap_err(); // nobody has subscribed yet
    /// let mut slow = events.on_lag(Lag::Skip).into_stream();
    /// assert!(futures::poll!(futures::StreamExt::next(&mut slow)).is_pending());
    /// (1..=5).try_for_each(|n| sink.try_emit_next(n))?;
    /// drop(sink);
    /// assert_eq!(Flux::from_try_stream(slow).collect_list().await?, [4, 5]);
    /// # Ok(()) }
    /// ```
    pub fn on_lag(self, lag: Lag) -> Self {
        self.lift(|mut hot| {
            hot.lag = lag;
            hot
        })
    }
}
