use super::Flux;
use crate::BoxError;
use crate::operator::call::Identity;
use crate::operator::transform::{Apply, Map, MapAsync, TryMap, Unwrapped};
use crate::stage::Publisher;

/// # Transforming
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Applies `f` to each value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).map(|n| n * 10).collect_list().await?, [10, 20, 30]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "map_ok")]
    #[inline]
    pub fn map<U, F>(self, f: F) -> Flux<U, Map<P, F>>
    where
        F: FnMut(T) -> U + Send + 'static,
        U: Send + 'static,
    {
        self.step(Apply::plain(f))
    }

    /// Applies `f` to each value, and fails at its first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::from_iter(["1", "2"]).try_map(str::parse::<u8>);
    /// assert_eq!(numbers.collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn try_map<U, E, F>(self, f: F) -> Flux<U, TryMap<P, F>>
    where
        F: FnMut(T) -> Result<U, E> + Send + 'static,
        U: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.step(Apply::fallible(f))
    }

    /// Awaits `f` for each value, one at a time. For several at once, use
    /// [`flat_map`](Self::flat_map).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let doubled = Flux::range(1, 2).map_async(|n| async move { n * 2 });
    /// assert_eq!(doubled.collect_list().await?, [2, 4]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "then")]
    pub fn map_async<U, F, Fut>(self, f: F) -> Flux<U, MapAsync<P, F>>
    where
        F: FnMut(T) -> Fut + Send + 'static,
        Fut: Future<Output = U> + Send + 'static,
        U: Send + 'static,
    {
        self.lift(|upstream| MapAsync { upstream, call: f })
    }

    /// Awaits `f` for each value, one at a time, and fails at its first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::just("7").try_map_async(|text| async move { text.parse::<u8>() });
    /// assert_eq!(numbers.collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "and_then")]
    pub fn try_map_async<U, E, F, Fut>(self, f: F) -> Flux<U, Unwrapped<MapAsync<P, F>>>
    where
        F: FnMut(T) -> Fut + Send + 'static,
        Fut: Future<Output = Result<U, E>> + Send + 'static,
        U: Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        self.map_async(f).step(Apply::fallible(Identity))
    }
}
