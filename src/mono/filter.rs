use std::time::Duration;

use super::Mono;
use super::optional::Ignored;
use crate::operator::call::Once;
use crate::operator::filter::{Filter, First};
use crate::operator::flatten::trigger;
use crate::operator::step::Stepped;
use crate::operator::time::Delay;
use crate::operator::transform::Handle;
use crate::stage::{Composed, Publisher, Source};
use crate::types::Flow;

/// The Mono of the value that `P` may or may not emit.
type Maybe<T, P> = Mono<Option<T>, Stepped<P, First>>;

/// # Filtering
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Gives the value if `predicate` accepts it, and otherwise `None`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).filter(|n| n % 2 == 0).await?, None);
    /// # Ok(()) }
    /// ```
    pub fn filter<F>(self, predicate: F) -> Maybe<T, Stepped<P, Filter<Once<F>>>>
    where
        F: FnOnce(&T) -> bool + Send + 'static,
    {
        self.step(Filter(Once::new(predicate))).step(First)
    }

    /// Gives the value if the inner that `predicate` makes first emits `true`, and otherwise `None`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).filter_when(|&n| Mono::just(n > 5)).await?, Some(7));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "filterWhen")]
    pub fn filter_when<F, S>(self, predicate: F) -> Maybe<T, Composed<P, Once<F>, T>>
    where
        F: FnOnce(&T) -> S + Send + 'static,
        S: Source<Item = bool>,
    {
        self.compose(Once::new(predicate), trigger::filter_when)
            .step(First)
    }

    /// Lets `f` give a value, give `None` or fail.
    ///
    /// ```
    /// # use tokio_flux::types::Flow;
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let half = Mono::just(7).handle(|n| if n % 2 == 0 { Flow::Emit(n / 2) } else { Flow::Skip });
    /// assert_eq!(half.await?, None);
    /// # Ok(()) }
    /// ```
    pub fn handle<U, F>(self, f: F) -> Maybe<U, Stepped<P, Handle<Once<F>>>>
    where
        F: FnOnce(T) -> Flow<U> + Send + 'static,
        U: Send + 'static,
    {
        self.step(Handle(Once::new(f))).step(First)
    }

    /// Drops the value, and gives `None`.
    ///
    /// For `()`, use [`then`](Self::then).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).ignore_element().await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "ignoreElement")]
    pub fn ignore_element(self) -> Mono<Option<T>, Ignored<P, T>> {
        self.flux().ignore_elements().first()
    }

    /// Gives `None`, and cancels upstream, if `other` emits or completes first.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ────✂
    /// other     ────x
    /// output    ────None
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<u8>::never().take_until_other(Mono::delay(secs(1))).await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "takeUntilOther")]
    pub fn take_until_other<S: Source>(self, other: S) -> Maybe<T, Composed<P, S, T>> {
        self.flux().take_until_other(other).first()
    }

    /// Gives `None`, and cancels upstream, if there is no outcome within `limit`.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<u8>::never().take_for(secs(1)).await?, None);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "take")]
    pub fn take_for(self, limit: Duration) -> Maybe<T, Composed<P, Mono<(), Delay>, T>> {
        self.flux().take_for(limit).first()
    }
}
