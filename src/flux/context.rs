use super::Flux;
use crate::Context;
use crate::operator::transform::deferred;
use crate::stage::{Composed, Late, Publisher, Source};

/// # Context
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Changes the [`Context`] that everything upstream sees.
    ///
    /// `write` is called on subscription.
    ///
    /// ```
    /// # use tokio_flux::{Context, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tenant = Flux::just(())
    ///     .map(|()| Context::current().get::<&str>().copied())
    ///     .context_write(|context| context.with("acme"));
    /// assert_eq!(tenant.collect_list().await?, [Some("acme")]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "contextWrite")]
    pub fn context_write<F>(self, write: F) -> Flux<T, Late<P, F, T>>
    where
        F: FnOnce(Context) -> Context + Send + 'static,
    {
        self.compose_late(write, deferred::context_write)
    }

    /// Adds `value` to the [`Context`] that everything upstream sees.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tenant = Flux::defer_contextual(|context| Flux::just(context.get::<&str>().copied()));
    /// assert_eq!(tenant.context_put("acme").collect_list().await?, [Some("acme")]);
    /// # Ok(()) }
    /// ```
    pub fn context_put<V: Send + Sync + 'static>(self, value: V) -> Flux<T, Late<P, V, T>> {
        self.compose_late(value, |upstream, value, env| {
            deferred::context_write(upstream, |context| context.with(value), env)
        })
    }

    /// As [`transform_deferred`](Self::transform_deferred), and shows `f` the subscriber's [`Context`].
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let scaled = Flux::just(7).transform_deferred_contextual(|upstream, context| {
    ///     let factor = context.get::<i32>().copied().unwrap_or(1);
    ///     upstream.map(move |n| n * factor)
    /// });
    /// assert_eq!(scaled.context_put(10).collect_list().await?, [70]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "transformDeferredContextual")]
    pub fn transform_deferred_contextual<U, F, S>(self, f: F) -> Flux<U, Late<P, F, U>>
    where
        F: FnOnce(Self, &Context) -> S + Send + 'static,
        S: Source<Item = U>,
        U: Send + 'static,
    {
        self.compose_late(f, |upstream, f, env| {
            deferred::transform_deferred(
                upstream,
                |upstream| f(Flux::from_pipeline(upstream), &Context::current()),
                env,
            )
        })
    }

    /// Captures the current [`Context`] and `tracing` span now, instead of at the first poll.
    ///
    /// Use it on a response body, which is first polled after its handler has returned.
    ///
    /// ```
    /// # use tokio_flux::{Context, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tenant = Flux::just(()).map(|()| Context::current().get::<&str>().copied());
    /// let tenant = Context::new().with("acme").sync_scope(|| tenant.context_capture());
    /// assert_eq!(tenant.collect_list().await?, [Some("acme")]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "contextCapture")]
    pub fn context_capture(mut self) -> Self {
        self.pipeline.capture();
        self
    }
}

impl<T: Send + 'static> Flux<T> {
    /// As [`defer`](Self::defer), and shows `make` the subscriber's [`Context`].
    ///
    /// ```
    /// # use tokio_flux::{Context, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tenant = Flux::defer_contextual(|context| Flux::just(context.get::<&str>().copied()));
    /// assert_eq!(Context::new().with("acme").scope(tenant.collect_list()).await?, [Some("acme")]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "deferContextual")]
    pub fn defer_contextual<F, S>(make: F) -> Flux<T, Composed<F, (), T>>
    where
        F: FnOnce(&Context) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        Flux::new(Composed::new(make, (), |make, (), env| {
            Flux::defer(|| make(&Context::current())).stage(env)
        }))
    }
}
