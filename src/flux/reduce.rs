use super::Flux;
use crate::Mono;
use crate::operator::reduce::{CollectList, Fold, Tally};
use crate::operator::step::Stepped;
use crate::stage::Publisher;

/// # Reducing
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Folds the values into `seed` with `f`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 4).fold(0, |sum, n| sum + n).await?, 10);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_fold")]
    #[inline]
    pub fn fold<A, F>(self, seed: A, f: F) -> Mono<A, Stepped<P, Fold<A, F>>>
    where
        F: FnMut(A, T) -> A + Send + 'static,
        A: Send + 'static,
    {
        self.reduce_by(Fold::new(seed, f))
    }

    /// Counts the values.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(10, 3).count().await?, 3);
    /// # Ok(()) }
    /// ```
    pub fn count(self) -> Mono<usize, Stepped<P, Tally>> {
        self.reduce_by(Tally::default())
    }

    /// Collects all of the values, however many there are.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("collectList", "try_collect"))]
    pub fn collect_list(self) -> Mono<Vec<T>, Stepped<P, CollectList<T>>> {
        self.reduce_by(CollectList(Vec::new()))
    }
}
