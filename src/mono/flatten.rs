use super::Mono;
use crate::Flux;
use crate::operator::call::Once;
use crate::operator::flatten::expand::Order;
use crate::operator::flatten::{FlatMap, Mode, Spread};
use crate::operator::transform::Map;
use crate::stage::{Composed, Count, Publisher, Source};
use crate::types::Signal;

/// # Flattening
///
/// The closure is a value closure. What it returns has stages of its own, and does not move what
/// follows.
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Goes on with the Mono that `f` makes from the value.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let bytes = Mono::just("Cargo.toml").flat_map(|path| Mono::blocking(move || std::fs::read(path)));
    /// assert!(!bytes.await?.is_empty());
    /// # Ok(()) }
    /// ```
    #[doc(alias("flatMap", "and_then"))]
    pub fn flat_map<U, F, Q>(self, f: F) -> Mono<U, FlatMap<P, Once<F>>>
    where
        F: FnOnce(T) -> Mono<U, Q> + Send + 'static,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Concat, Once::new(f)))
    }

    /// Goes on with the Flux that `f` makes from the value.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Mono::just(3).flat_map_many(|count| Flux::range(0, count));
    /// assert_eq!(rows.collect_list().await?, [0, 1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("flatMapMany", "try_flatten_stream"))]
    pub fn flat_map_many<F, S>(self, f: F) -> Flux<S::Item, FlatMap<P, Once<F>>>
    where
        F: FnOnce(T) -> S + Send + 'static,
        S: Source,
    {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Concat, Once::new(f)))
            .flux()
    }

    /// As [`flat_map_many`](Self::flat_map_many), and gives `f` the value or the error.
    ///
    /// It is a guard, but `f` and what follows stay where they were placed.
    ///
    /// ```
    /// # use tokio_flux::types::Signal;
    /// # use tokio_flux::{Flux, Mono};
    /// let lines = Mono::<String>::error("no such file").flat_map_signals(|signal| match signal {
    ///     Signal::Next(text) => Flux::just(text),
    ///     _ => Flux::just("nothing".to_owned()),
    /// });
    /// assert_eq!(lines.collect_list().block()?, ["nothing"]);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn flat_map_signals<F, S>(
        self,
        f: F,
    ) -> Flux<S::Item, FlatMap<Composed<P, Count, Signal<T>>, Once<F>>>
    where
        F: FnOnce(Signal<T>) -> S + Send + 'static,
        S: Source,
    {
        self.materialize().flat_map_many(f)
    }

    /// Emits the items of the collection or iterator that `f` makes from the value.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just("ab").flat_map_iterable(str::chars).collect_list().await?, ['a', 'b']);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "flatMapIterable")]
    pub fn flat_map_iterable<F, I>(self, f: F) -> Flux<I::Item, Spread<Map<P, Once<F>>>>
    where
        F: FnOnce(T) -> I + Send + 'static,
        I: IntoIterator<Item: Send + 'static, IntoIter: Send + 'static> + Send + 'static,
    {
        self.map(f).lift(Spread).flux()
    }

    /// Emits the value and its descendants, level by level, as [`Flux::expand`] does.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pages = Mono::just(1).expand(|&page| (page < 3).then(|| Mono::just(page + 1)));
    /// assert_eq!(pages.collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn expand<F, S>(self, children: F) -> Flux<T, Composed<P, (Order, F), T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        self.flux().expand(children)
    }

    /// Emits the value and its descendants, branch by branch, as [`Flux::expand_deep`] does.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tree = Mono::just(1).expand_deep(|&n| Flux::range(n * 2, 2).filter(|&n| n < 5));
    /// assert_eq!(tree.collect_list().await?, [1, 2, 4, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "expandDeep")]
    pub fn expand_deep<F, S>(self, children: F) -> Flux<T, Composed<P, (Order, F), T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        self.flux().expand_deep(children)
    }
}
