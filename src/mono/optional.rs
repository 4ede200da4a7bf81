use super::Mono;
use crate::Flux;
use crate::operator::call::Once;
use crate::operator::create::{Empty, Just};
use crate::operator::filter::{Filter, First};
use crate::operator::flatten::{FlatMap, Mode};
use crate::operator::optional::{FlatMapSome, MapSome, OrSwitch, OrValue};
use crate::operator::step::Stepped;
use crate::operator::transform::{Apply, Map};
use crate::stage::Publisher;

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
}

/// # Filtering
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Gives the value if `predicate` accepts it, and otherwise `None`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).filter(|n| n % 2 == 0).await?, None);
    /// # Ok(()) }
    /// ```
    pub fn filter<F>(self, predicate: F) -> Mono<Option<T>, Filtered<P, F>>
    where
        F: FnOnce(&T) -> bool + Send + 'static,
    {
        self.step(Filter(Once::new(predicate))).step(First)
    }
}

type Filtered<P, F> = Stepped<Stepped<P, Filter<Once<F>>>, First>;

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

    /// Goes on with `other` in place of `None`. It is subscribed to only then, as an inner.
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
}
