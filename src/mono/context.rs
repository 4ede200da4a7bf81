use super::Mono;
use crate::Context;
use crate::operator::call::Once;
use crate::operator::context::ContextWrite;
use crate::stage::Publisher;

/// # Context
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Changes the [`Context`] that everything upstream sees. `write` is called on subscription.
    ///
    /// ```
    /// # use tokio_flux::{Context, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tenant = Mono::just(())
    ///     .map(|()| Context::current().get::<&str>().copied())
    ///     .context_write(|context| context.with("acme"));
    /// assert_eq!(tenant.await?, Some("acme"));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "contextWrite")]
    pub fn context_write<F>(self, write: F) -> Mono<T, ContextWrite<P, Once<F>>>
    where
        F: FnOnce(Context) -> Context + Send + 'static,
    {
        let write = Once::new(write);
        self.lift(|upstream| ContextWrite { upstream, write })
    }

    /// Captures the current [`Context`] and `tracing` span now, instead of at the first poll.
    ///
    /// Use it on a Mono that is handed to another task.
    ///
    /// ```
    /// # use tokio_flux::{Context, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tenant = Mono::just(()).map(|()| Context::current().get::<&str>().copied());
    /// let tenant = Context::new().with("acme").sync_scope(|| tenant.context_capture());
    /// assert_eq!(tenant.await?, Some("acme"));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "contextCapture")]
    pub fn context_capture(mut self) -> Self {
        self.pipeline.capture();
        self
    }
}
