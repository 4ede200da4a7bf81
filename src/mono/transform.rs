use super::Mono;
use crate::operator::call::{Identity, Once};
use crate::operator::filter::First;
use crate::operator::step::Stepped;
use crate::operator::transform::{
    Apply, Converted, Map, MapAsync, TryMap, Unwrapped, deferred, signal,
};
use crate::stage::{Composed, Count, Late, Publisher};
use crate::types::Signal;
use crate::{BoxError, Flux};

/// # Transforming
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Applies `f` to the value.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).map(|n| n * 10).await?, 70);
    /// # Ok(()) }
    /// ```
    #[doc(alias("map_ok", "cast"))]
    #[inline]
    pub fn map<U, F>(self, f: F) -> Mono<U, Map<P, Once<F>>>
    where
        F: FnOnce(T) -> U + Send + 'static,
        U: Send + 'static,
    {
        self.step(Apply::plain(Once::new(f)))
    }

    /// Applies `f` to the value, and fails if it returns `Err`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just("7").try_map(str::parse::<u8>).await?, 7);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn try_map<U, E, F>(self, f: F) -> Mono<U, TryMap<P, Once<F>>>
    where
        F: FnOnce(T) -> Result<U, E> + Send + 'static,
        U: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.step(Apply::fallible(Once::new(f)))
    }

    /// Awaits `f` for the value.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).map_async(|n| async move { n * 2 }).await?, 14);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "then")]
    pub fn map_async<U, F, Fut>(self, f: F) -> Mono<U, MapAsync<P, Once<F>>>
    where
        F: FnOnce(T) -> Fut + Send + 'static,
        Fut: Future<Output = U> + Send + 'static,
        U: Send + 'static,
    {
        let call = Once::new(f);
        self.lift(|upstream| MapAsync { upstream, call })
    }

    /// Awaits `f` for the value, and fails if it returns `Err`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let bytes = Mono::just("Cargo.toml").try_map_async(tokio::fs::read).await?;
    /// assert!(!bytes.is_empty());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "and_then")]
    pub fn try_map_async<U, E, F, Fut>(self, f: F) -> Mono<U, Unwrapped<MapAsync<P, Once<F>>>>
    where
        F: FnOnce(T) -> Fut + Send + 'static,
        Fut: Future<Output = Result<U, E>> + Send + 'static,
        U: Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        self.map_async(f).step(Apply::fallible(Identity))
    }

    /// Turns the Mono into a Flux of one value.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).flux().collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "into_stream")]
    pub fn flux(self) -> Flux<T, P> {
        Flux::from_pipeline(self.pipeline)
    }

    /// The same as [`map`](Self::map), for an `f` that may give `None`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just("x").map_not_null(|text| text.parse::<u8>().ok()).await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias("mapNotNull", "ofType"))]
    pub fn map_not_null<U, F>(self, f: F) -> Mono<Option<U>, Map<P, Once<F>>>
    where
        F: FnOnce(T) -> Option<U> + Send + 'static,
        U: Send + 'static,
    {
        self.map(f)
    }

    /// Gives the value or the error as a [`Signal`].
    ///
    /// For a `Result`, use [`attempt`](Self::attempt). It is a guard, but what follows stays where it
    /// was placed.
    ///
    /// ```
    /// # use tokio_flux::types::Signal;
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(matches!(Mono::just(7).materialize().await?, Signal::Next(7)));
    /// # Ok(()) }
    /// ```
    pub fn materialize(self) -> Mono<Signal<T>, Composed<P, Count, Signal<T>>> {
        self.compose(Count::One, signal::materialize)
    }

    /// Hands the Mono to `f`, so that a function of your own reads as part of the chain.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).pipe(tokio::spawn).await??, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "as")]
    pub fn pipe<R>(self, f: impl FnOnce(Self) -> R) -> R {
        f(self)
    }

    /// Adds the operators that `f` does, now.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// fn patient(call: Mono<u32>) -> Mono<u32> {
    ///     call.retry(3).boxed()
    /// }
    /// assert_eq!(Mono::just(7).boxed().transform(patient).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn transform<U, Q>(self, f: impl FnOnce(Self) -> Mono<U, Q>) -> Mono<U, Q> {
        f(self)
    }

    /// Adds the operators that `f` does, at each subscription.
    ///
    /// `f` must not block.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let timed = Mono::delay(secs(1)).transform_deferred(|call| {
    ///     let start = tokio::time::Instant::now();
    ///     call.map(move |()| start.elapsed())
    /// });
    /// assert_eq!(timed.repeat(1).collect_list().await?, [secs(1), secs(1)]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "transformDeferred")]
    pub fn transform_deferred<U, F, Q>(self, f: F) -> Mono<U, Late<P, F, U>>
    where
        F: FnOnce(Self) -> Mono<U, Q> + Send + 'static,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.compose_late(f, |upstream, f, env| {
            deferred::transform_deferred(upstream, |upstream| f(Mono::from_pipeline(upstream)), env)
        })
    }
}

impl<T: Send + 'static, P: Publisher<Item = Signal<T>>> Mono<Signal<T>, P> {
    /// Turns a signal back into a value, an error, or `None` for completion.
    ///
    /// ```
    /// # use tokio_flux::types::Signal;
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(Signal::Next(7)).dematerialize().await?, Some(7));
    /// # Ok(()) }
    /// ```
    pub fn dematerialize(self) -> Mono<Option<T>, Dematerialized<P, T>> {
        self.flux().dematerialize().first()
    }
}

type Dematerialized<P, T> = Stepped<Converted<P, Signal<T>, T>, First>;
