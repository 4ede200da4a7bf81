use super::Mono;
use crate::Flux;
use crate::operator::call::Once;
use crate::operator::flatten::{FlatMap, Mode};
use crate::stage::{Publisher, Source};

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
}
