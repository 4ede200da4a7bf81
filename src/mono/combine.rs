use super::Mono;
use crate::Flux;
use crate::operator::combine::{MergeWith, ZipWith};
use crate::stage::{Publisher, Source};

/// # Combining
///
/// These are guards. An error from one input cancels the other.
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Runs this Mono and `other` at once, and gives both values.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(1).zip_with(Mono::just('a')).await?, (1, 'a'));
    /// # Ok(()) }
    /// ```
    #[doc(alias("zipWith", "try_join"))]
    pub fn zip_with<U, Q>(self, other: Mono<U, Q>) -> Mono<(T, U), ZipWith<P, Mono<U, Q>>>
    where
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.lift(|upstream| ZipWith { upstream, other })
    }

    /// Emits this Mono's value and those of `other` as they come.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(1).merge_with(Mono::just(2)).count().await?, 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergeWith")]
    pub fn merge_with<S: Source<Item = T>>(self, other: S) -> Flux<T, MergeWith<P, S>> {
        self.flux().merge_with(other)
    }
}
