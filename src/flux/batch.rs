use super::Flux;
use crate::error::nonzero;
use crate::operator::batch::Buffer;
use crate::operator::step::Stepped;
use crate::stage::Publisher;

/// # Batching
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Groups the values into batches of `size`.
    ///
    /// Completion emits a last, shorter batch. An error drops it.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).buffer(2).collect_list().await?, [vec![1, 2], vec![3]]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "chunks")]
    pub fn buffer(self, size: usize) -> Flux<Vec<T>, Stepped<P, Buffer<T>>> {
        self.try_lift(|upstream| {
            Ok(Stepped::new(
                upstream,
                Buffer::new(nonzero("buffer size", size)?),
            ))
        })
    }
}
