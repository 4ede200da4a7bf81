use super::Flux;
use crate::operator::combine::{MergeWith, ZipWith};
use crate::stage::{Publisher, Source};

/// # Combining
///
/// These are guards. Their inputs go on, a bounded way, while the reader is busy elsewhere, and an
/// error from one cancels the other.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Emits the values of this Flux and of `other` as they come, until both have completed.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 2).merge_with(Mono::just(9)).count().await?, 3);
    /// # Ok(()) }
    /// ```
    #[doc(alias("mergeWith", "select"))]
    pub fn merge_with<S: Source<Item = T>>(self, other: S) -> Flux<T, MergeWith<P, S>> {
        self.lift(|upstream| MergeWith { upstream, other })
    }

    /// Pairs values by position, until either side has no more.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::from_iter(1..).zip_with(Flux::from_iter(['a', 'b']));
    /// assert_eq!(pairs.collect_list().await?, [(1, 'a'), (2, 'b')]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "zipWith")]
    pub fn zip_with<S: Source>(self, other: S) -> Flux<(T, S::Item), ZipWith<P, S>> {
        self.lift(|upstream| ZipWith { upstream, other })
    }
}
