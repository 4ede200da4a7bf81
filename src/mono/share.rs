use std::time::Duration;

use tokio::time::Instant;

use super::Mono;
use crate::Error;
use crate::operator::share::{
    self, Cached, Connector, Connects, Hot, Newest, Reconnect, Retention, SingleUse,
};
use crate::scheduler::timer::later;
use crate::stage::{Composed, Publisher, Repeatable, Source};
use crate::types::Flow;

/// A Mono whose subscribers all get the outcome of one run. It is `Clone + Send + Sync`.
pub type HotMono<T> = Mono<T, Hot<T>>;

/// # Sharing
///
/// The run is a task on the first subscriber's runtime, with no [`Context`] or span. It does not depend
/// on that subscriber, which may leave. To share a source that can run only once, put
/// [`single_use`](Self::single_use) first.
///
/// [`Context`]: crate::Context
impl<T: Clone + Send + 'static, P: Repeatable<Item = T>> Mono<T, P> {
    /// Runs once for all subscribers, and keeps the value for good.
    ///
    /// A failure goes to those that were waiting, and the next subscriber tries again. The run goes on
    /// without subscribers, until the last clone is dropped.
    ///
    /// ```text
    /// upstream  └────7
    /// first     └─✂
    /// second      └──7
    /// third             └7
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let config = Mono::just(7).delay_element(secs(1)).cache();
    /// assert_eq!(config.clone().elapsed().await?, (secs(1), 7));
    /// assert_eq!(config.elapsed().await?, (secs(0), 7));
    /// # Ok(()) }
    /// ```
    #[doc(alias("shared", "memoize"))]
    pub fn cache(self) -> Mono<T, Cached<T>>
    where
        T: Sync,
    {
        Mono::new(Cached::new(
            self.hot(Reconnect::AfterError, Connects::Auto(1)),
        ))
    }

    /// As [`cache`](Self::cache), and cancels the run if every subscriber leaves before the outcome.
    ///
    /// ```text
    /// upstream  └─✂  └────7
    /// first     └─✂
    /// second         └────7
    /// third                  └7
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let config = Mono::just(7).delay_element(secs(2)).share();
    /// assert_eq!(config.clone().take_for(secs(1)).await?, None);
    /// assert_eq!(config.elapsed().await?, (secs(2), 7));
    /// # Ok(()) }
    /// ```
    pub fn share(self) -> HotMono<T> {
        Mono::new(self.hot(Reconnect::AfterError, Connects::Counted(1, Duration::ZERO)))
    }

    /// As [`cache`](Self::cache), and runs again when the value is `max_age` old.
    ///
    /// ```text
    /// upstream  └─7(max_age) └─8
    /// first     └─7
    /// second         └7
    /// third                  └─8
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let token = Mono::from_supplier(tokio::time::Instant::now).cache_for(secs(60));
    /// let first = token.clone().await?;
    /// assert_eq!(token.clone().delay_subscription(secs(59)).await?, first);
    /// assert_eq!(token.delay_subscription(secs(1)).await?, first + secs(60));
    /// # Ok(()) }
    /// ```
    pub fn cache_for(self, max_age: Duration) -> HotMono<T> {
        Mono::new(self.hot(Reconnect::AfterAge(max_age), Connects::Auto(1)))
    }

    /// As [`cache`](Self::cache), and keeps each outcome, a failure too, for as long as `lifetime` says.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let lookup = Mono::delay(secs(1)).then_mono(Mono::<u8>::error("no such host"));
    /// let lookup = lookup.cache_with(|outcome| if outcome.is_ok() { secs(300) } else { secs(5) }).attempt();
    /// assert_eq!((lookup.clone().elapsed().await?.0, lookup.elapsed().await?.0), (secs(1), secs(0)));
    /// # Ok(()) }
    /// ```
    pub fn cache_with<F>(self, lifetime: F) -> Mono<T>
    where
        F: Fn(&Result<T, Error>) -> Duration + Clone + Send + 'static,
    {
        let dated = self
            .boxed()
            .attempt()
            .map(move |outcome| (later(Instant::now(), lifetime(&outcome)), outcome));
        let cached = dated.cache_invalidate_if(|(expiry, _)| Instant::now() >= *expiry);
        cached
            .convert(|(_, outcome)| outcome.map_or_else(Flow::Fail, Flow::Emit))
            .boxed()
    }

    /// As [`cache`](Self::cache), and runs again for a subscriber that finds the value `is_invalid`.
    ///
    /// `is_invalid` must not block or subscribe to this Mono. Those that waited for a value get it
    /// unchecked.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let token = Mono::from_supplier(tokio::time::Instant::now);
    /// let token = token.cache_invalidate_if(|made| made.elapsed() >= secs(60));
    /// let first = token.clone().await?;
    /// assert_eq!(token.clone().delay_subscription(secs(59)).await?, first);
    /// assert_eq!(token.delay_subscription(secs(1)).await?, first + secs(60));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "cacheInvalidateIf")]
    pub fn cache_invalidate_if(
        self,
        is_invalid: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> HotMono<T> {
        Mono::new(self.hot(
            Reconnect::IfInvalid(Box::new(is_invalid)),
            Connects::Auto(1),
        ))
    }

    /// As [`cache`](Self::cache), until the source that `trigger` makes from the value first signals.
    ///
    /// That source runs at home, and is cancelled with the cache. If it fails, the error is reported.
    /// A subscriber that comes once it has a signal ready never gets the old value.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let token = Mono::from_supplier(tokio::time::Instant::now);
    /// let token = token.cache_invalidate_when(|_| Mono::delay(secs(60)));
    /// let first = token.clone().await?;
    /// assert_eq!(token.clone().delay_subscription(secs(59)).await?, first);
    /// assert_eq!(token.delay_subscription(secs(2)).await?, first + secs(61));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "cacheInvalidateWhen")]
    pub fn cache_invalidate_when<F, S>(self, trigger: F) -> Mono<T>
    where
        F: FnOnce(&T) -> S + Clone + Send + 'static,
        S: Source,
    {
        let newest = Newest::default();
        let watched = self
            .boxed()
            .compose((trigger, newest.clone()), share::with_trigger);
        let cached = watched.cache_invalidate_if(|(trigger, _)| trigger.has_fired());
        let current = Mono::defer(move || {
            newest.catch_up();
            cached
        });
        current.convert(|(_, value)| Flow::Emit(value)).boxed()
    }

    fn hot(self, reconnect: Reconnect<T>, connects: Connects) -> Hot<T> {
        Hot::through(
            Connector::new(self.boxed(), Retention::replay(1, None), reconnect),
            connects,
        )
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Goes on with what `f` makes of a Mono that it may use several times, for one run of this one.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let twice = Mono::delay(secs(1)).publish_with(|wait| wait.clone().then_mono(wait));
    /// assert_eq!(twice.elapsed().await?, (secs(1), ()));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "publish")]
    pub fn publish_with<U, F, Q>(self, f: F) -> Mono<U, Composed<P, F, U>>
    where
        F: FnOnce(HotMono<T>) -> Mono<U, Q> + Send + 'static,
        Q: Publisher<Item = U>,
        T: Clone,
        U: Send + 'static,
    {
        self.compose(f, |upstream, f, env| {
            share::publish_with(
                upstream,
                Retention::replay(1, None),
                |hot| f(Mono::new(hot)),
                env,
            )
        })
    }

    /// Makes a Mono that can run only once `Clone`, as [`Flux::single_use`](crate::Flux::single_use) does.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let reply = Mono::from_future(async { "7".parse::<u8>() }).single_use().cache();
    /// assert_eq!((reply.clone().await?, reply.await?), (7, 7));
    /// # Ok(()) }
    /// ```
    pub fn single_use(self) -> Mono<T, SingleUse<P>> {
        self.lift(SingleUse::new)
    }
}
