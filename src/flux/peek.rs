use super::Flux;
use crate::SignalType;
use crate::operator::peek::{DoFinally, DoOnNext};
use crate::operator::step::Stepped;
use crate::stage::{Count, Publisher};

/// # Side effects
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Shows each value to `callback`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_on_next(move |&n| sender.send(n).unwrap()).collect_list().await?;
    /// assert_eq!(seen.recv()?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias("doOnNext", "inspect_ok"))]
    pub fn do_on_next<F>(self, callback: F) -> Flux<T, Stepped<P, DoOnNext<F>>>
    where
        F: FnMut(&T) + Send + 'static,
    {
        self.step(DoOnNext(callback))
    }

    /// Calls `callback` once when the subscription ends, in whatever way.
    ///
    /// It is a guard, so `callback` must not block. On cancellation it does not wait for a closure
    /// that is still running upstream.
    ///
    /// ```
    /// # use tokio_flux::{Flux, SignalType};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_finally(move |signal| sender.send(signal).unwrap()).collect_list().await?;
    /// assert_eq!(seen.recv()?, SignalType::Complete);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doFinally")]
    pub fn do_finally<F>(self, callback: F) -> Flux<T, DoFinally<P, F>>
    where
        F: FnOnce(SignalType) + Send + 'static,
    {
        self.lift(|upstream| DoFinally {
            upstream,
            callback,
            count: Count::Many,
        })
    }
}
