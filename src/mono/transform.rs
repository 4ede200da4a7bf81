use super::Mono;
use crate::operator::call::{Identity, Once};
use crate::operator::transform::{Apply, Map, MapAsync, TryMap, Unwrapped};
use crate::stage::Publisher;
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
    #[doc(alias = "map_ok")]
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
    pub fn flux(self) -> Flux<T, P> {
        Flux::from_pipeline(self.pipeline)
    }
}
