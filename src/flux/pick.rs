use super::Flux;
use crate::operator::filter::{First, Last, Single, Skip};
use crate::operator::optional::{OrValue, Required};
use crate::operator::step::Stepped;
use crate::stage::Publisher;
use crate::types::Flow;
use crate::{Error, ErrorKind, Mono};

type At<P> = Stepped<Stepped<P, Skip>, First>;

/// # Picking one value
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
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

    /// Gives the last value, or fails with `NoElement`.
    ///
    /// It holds the latest value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).last().await?, 3);
    /// # Ok(()) }
    /// ```
    pub fn last(self) -> Mono<T, Required<Stepped<P, Last>, T>> {
        self.last_or_empty().single()
    }

    /// Gives the last value, or `default`.
    ///
    /// It holds the latest value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::empty().last_or(7).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn last_or(self, default: T) -> Mono<T, Stepped<Stepped<P, Last>, OrValue<T>>> {
        self.last_or_empty().default_if_empty(default)
    }

    /// Gives the last value, if there is one.
    ///
    /// It holds the latest value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::<u8>::empty().last_or_empty().await?, None);
    /// # Ok(()) }
    /// ```
    pub fn last_or_empty(self) -> Mono<Option<T>, Stepped<P, Last>> {
        self.reduce_by(Last)
    }

    /// Gives the value at `index`, from 0, and cancels the rest; or fails with `IndexOutOfBounds`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(10..).element_at(2).await?, 12);
    /// # Ok(()) }
    /// ```
    #[doc(alias("elementAt", "nth"))]
    pub fn element_at(self, index: usize) -> Mono<T, Required<At<P>, T>> {
        self.skip(index).first().convert(|value| {
            let why = "the source ended before the value at the given index";
            value.map_or_else(
                || Flow::Fail(Error::of(ErrorKind::IndexOutOfBounds, why)),
                Flow::Emit,
            )
        })
    }

    /// Gives the value at `index`, from 0, and cancels the rest; or gives `default`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 2).element_at_or(5, 0).await?, 0);
    /// # Ok(()) }
    /// ```
    pub fn element_at_or(self, index: usize, default: T) -> Mono<T, Stepped<At<P>, OrValue<T>>> {
        self.skip(index).first().default_if_empty(default)
    }

    /// Gives the only value at completion, or fails with `NoElement` or `TooManyElements`.
    ///
    /// ```
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).single().await?, 7);
    /// assert_eq!(Flux::range(1, 2).single().await.unwrap_err().kind(), ErrorKind::TooManyElements);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "exactly_one")]
    pub fn single(self) -> Mono<T, Required<Stepped<P, Single>, T>> {
        self.single_or_empty().single()
    }

    /// As [`single`](Self::single), and gives `default` if there is no value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::empty().single_or(7).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn single_or(self, default: T) -> Mono<T, Stepped<Stepped<P, Single>, OrValue<T>>> {
        self.single_or_empty().default_if_empty(default)
    }

    /// As [`single`](Self::single), and gives `None` if there is no value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::<u8>::empty().single_or_empty().await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "singleOrEmpty")]
    pub fn single_or_empty(self) -> Mono<Option<T>, Stepped<P, Single>> {
        self.reduce_by(Single)
    }
}
