use super::Flux;
use crate::Mono;
use crate::operator::filter::{Filter, First, Take};
use crate::operator::step::Stepped;
use crate::stage::Publisher;

/// # Filtering
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Keeps the values that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 5).filter(|n| n % 2 == 0).collect_list().await?, [2, 4]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn filter<F>(self, predicate: F) -> Flux<T, Stepped<P, Filter<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(Filter(predicate))
    }

    /// Emits the first `count` values, and cancels upstream with the last of them.
    ///
    /// `take(0)` never subscribes to upstream.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(1..).take(2).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn take(self, count: usize) -> Flux<T, Take<P>> {
        let published_on = self.pipeline.published_on().filter(|_| count == 0);
        self.lift(|upstream| Take {
            upstream,
            count,
            published_on,
        })
    }

    /// Gives the first value, if there is one, and cancels the rest.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(7..).first().await?, Some(7));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "next")]
    pub fn first(self) -> Mono<Option<T>, Stepped<P, First>> {
        self.reduce_by(First)
    }
}
