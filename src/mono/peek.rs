use super::Mono;
use crate::SignalType;
use crate::operator::call::Once;
use crate::operator::peek::{DoFinally, DoOnNext};
use crate::operator::step::Stepped;
use crate::stage::{Count, Publisher};

/// # Side effects
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Shows the value to `callback`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Mono::just(7).do_on_next(move |&n| sender.send(n).unwrap()).await?;
    /// assert_eq!(seen.recv()?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias("doOnNext", "inspect_ok"))]
    pub fn do_on_next<F>(self, callback: F) -> Mono<T, Stepped<P, DoOnNext<Once<F>>>>
    where
        F: FnOnce(&T) + Send + 'static,
    {
        self.step(DoOnNext(Once::new(callback)))
    }

    /// Calls `callback` once when the subscription ends, in whatever way.
    ///
    /// It is a guard, so `callback` must not block. On cancellation it does not wait for a closure
    /// that is still running upstream.
    ///
    /// ```
    /// # use tokio_flux::{Mono, SignalType};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Mono::just(7).do_finally(move |signal| sender.send(signal).unwrap()).await?;
    /// assert_eq!(seen.recv()?, SignalType::Complete);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doFinally")]
    pub fn do_finally<F>(self, callback: F) -> Mono<T, DoFinally<P, F>>
    where
        F: FnOnce(SignalType) + Send + 'static,
    {
        self.lift(|upstream| DoFinally {
            upstream,
            callback,
            count: Count::One,
        })
    }
}
