use super::Mono;
use crate::Flux;
use crate::operator::call::Once;
use crate::operator::create::{Empty, Just};
use crate::operator::filter::{First, Ignore};
use crate::operator::flatten::{FlatMap, Mode};
use crate::operator::optional::{
    FlatMapSome, MapSome, OrSwitch, OrValue, Required, required, some,
};
use crate::operator::step::Stepped;
use crate::operator::transform::{Apply, Converted, Map};
use crate::stage::{Composed, Publisher, Source};
use crate::types::Flow;

/// The recipe that drops every value of `P`, and then gives `None`.
pub(super) type Ignored<P, T> = Stepped<Stepped<P, Ignore<T>>, First>;

/// # Sources that may be empty
impl<T: Send + 'static> Mono<Option<T>> {
    /// Gives `None`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<Option<u8>>::empty().await?, None);
    /// # Ok(()) }
    /// ```
    pub fn empty() -> Mono<Option<T>, Stepped<Empty<T>, First>> {
        Flux::empty().first()
    }

    /// Gives `value`, which may be `None`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just_or_empty(Some(7)).await?, Some(7));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "justOrEmpty")]
    pub fn just_or_empty(value: Option<T>) -> Mono<Option<T>, Just<Option<T>>> {
        Mono::just(value)
    }

    /// Gives the first value of a Flux or a Mono, if it has one, and cancels the rest.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::from_source(Flux::from_iter(7..)).await?, Some(7));
    /// # Ok(()) }
    /// ```
    #[doc(alias("from", "fromDirect"))]
    pub fn from_source<S: Source<Item = T>>(
        source: S,
    ) -> Mono<Option<T>, Stepped<Composed<S, (), T>, First>> {
        Flux::from_source(source).first()
    }

    /// Drops every value of `source`, and gives `None` when it completes.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::ignore_elements(Flux::range(1, 3)).await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "ignoreElements")]
    pub fn ignore_elements<S: Source<Item = T>>(
        source: S,
    ) -> Mono<Option<T>, Ignored<Composed<S, (), T>, T>> {
        Flux::from_source(source).ignore_elements().first()
    }
}

/// # When it may be empty
impl<T: Send + 'static, P: Publisher<Item = Option<T>>> Mono<Option<T>, P> {
    /// Gives `value` in place of `None`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::empty().default_if_empty(7).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "defaultIfEmpty")]
    pub fn default_if_empty(self, value: T) -> Mono<T, Stepped<P, OrValue<T>>> {
        self.step(OrValue(Some(value)))
    }

    /// Goes on with `other` in place of `None`.
    ///
    /// It is subscribed to only then, as an inner.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::empty().switch_if_empty(Mono::just(7)).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "switchIfEmpty")]
    pub fn switch_if_empty<Q>(self, other: Mono<T, Q>) -> Mono<T, FlatMap<P, OrSwitch<Mono<T, Q>>>>
    where
        Q: Publisher<Item = T>,
    {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Concat, OrSwitch(Some(other))))
    }

    /// Applies `f` to the value, if there is one.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(Some(7)).map_some(|n| n * 10).await?, Some(70));
    /// # Ok(()) }
    /// ```
    pub fn map_some<U, F>(self, f: F) -> Mono<Option<U>, Map<P, MapSome<Once<F>>>>
    where
        F: FnOnce(T) -> U + Send + 'static,
        U: Send + 'static,
    {
        self.step(Apply::plain(MapSome(Once::new(f))))
    }

    /// Goes on with the Mono that `f` makes from the value, if there is one.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(Some(7)).flat_map_some(|n| Mono::just(n * 10)).await?, Some(70));
    /// # Ok(()) }
    /// ```
    pub fn flat_map_some<U, F, Q>(self, f: F) -> Mono<Option<U>, FlatMapSome<P, Once<F>>>
    where
        F: FnOnce(T) -> Mono<U, Q> + Send + 'static,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        let make_inner = MapSome(Once::new(f));
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Concat, make_inner))
            .step(First)
    }

    /// Gives the value, and fails with `NoElement` in place of `None`.
    ///
    /// ```
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<Option<u8>>::empty().single().await.unwrap_err().kind(), ErrorKind::NoElement);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "ok_or")]
    pub fn single(self) -> Mono<T, Required<P, T>> {
        self.convert(required)
    }

    /// Changes nothing, since the value is an `Option` already.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<Option<u8>>::empty().single_optional().await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "singleOptional")]
    pub fn single_optional(self) -> Self {
        self
    }

    /// Says whether there is a value.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Mono::just(Some(7)).has_element().await?);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "hasElement")]
    pub fn has_element(self) -> Mono<bool, Converted<P, Option<T>, bool>> {
        self.convert(|value| Flow::Emit(value.is_some()))
    }

    /// Turns the Mono into a Flux of its value, or of none.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<Option<u8>>::empty().flux_some().count().await?, 0);
    /// # Ok(()) }
    /// ```
    pub fn flux_some(self) -> Flux<T, Required<P, T>> {
        self.flux().convert(some)
    }
}
