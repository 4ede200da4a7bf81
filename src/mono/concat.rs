use super::Mono;
use crate::Flux;
use crate::flux::concat::ThenEmpty;
use crate::operator::filter::Then;
use crate::operator::step::Stepped;
use crate::stage::{Composed, Publisher, Source};

/// # Going on
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Emits the value, and then goes on with `other`.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(1).concat_with(Flux::range(8, 2)).collect_list().await?, [1, 8, 9]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatWith")]
    pub fn concat_with<S: Source<Item = T>>(self, other: S) -> Flux<T, Composed<P, S, T>> {
        self.flux().concat_with(other)
    }

    /// Gives `()` in place of the value.
    ///
    /// To go on with something that is made from the value, use [`flat_map`](Self::flat_map).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Mono::just(7).then().await.is_ok());
    /// # Ok(()) }
    /// ```
    pub fn then(self) -> Mono<(), Stepped<P, Then<()>>> {
        self.then_return(())
    }

    /// Gives `value` in place of its own.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).then_return("saved").await?, "saved");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "thenReturn")]
    pub fn then_return<U: Send + 'static>(self, value: U) -> Mono<U, Stepped<P, Then<U>>> {
        self.step(Then(Some(value)))
    }

    /// Drops the value, and goes on with `other`.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).then_mono(Mono::just('a')).await?, 'a');
    /// # Ok(()) }
    /// ```
    pub fn then_mono<U, Q>(self, other: Mono<U, Q>) -> Mono<U, Composed<P, Mono<U, Q>, U>>
    where
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.flux().then_mono(other)
    }

    /// As [`then_mono`](Self::then_mono), for a Flux.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).then_many(Flux::range(1, 2)).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "thenMany")]
    pub fn then_many<S: Source>(self, other: S) -> Flux<S::Item, Composed<P, S, S::Item>> {
        self.flux().then_many(other)
    }

    /// As [`then_many`](Self::then_many), and gives `()` when `other` has completed.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Mono::just(7).then_empty(Mono::<()>::error("no commit")).await.is_err());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "thenEmpty")]
    pub fn then_empty<S: Source>(self, other: S) -> Mono<(), ThenEmpty<P, S>> {
        self.flux().then_empty(other)
    }
}
