use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll};

use pin_project::pin_project;
use tower_layer::Layer;
use tower_service::Service;

use crate::Context;
use crate::context::Scoped;

/// Opens a [`Context`] for each request.
///
/// It is current in the service's `call` and its future, and follows the pipelines and tasks that they
/// start. A response body is read later: give it [`context_capture`](crate::Flux::context_capture).
#[derive(Clone)]
pub struct ContextLayer<F> {
    write: F,
}

impl<F> ContextLayer<F> {
    /// `write` is given the current context and a request, and returns the context for that request.
    pub fn new<R>(write: F) -> Self
    where
        F: FnMut(Context, &R) -> Context,
    {
        Self { write }
    }
}

impl<S, F: Clone> Layer<S> for ContextLayer<F> {
    type Service = ContextService<S, F>;

    fn layer(&self, inner: S) -> ContextService<S, F> {
        let write = self.write.clone();
        ContextService { inner, write }
    }
}

impl<F> fmt::Debug for ContextLayer<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ContextLayer")
    }
}

/// The service that [`ContextLayer`] makes.
#[derive(Clone)]
pub struct ContextService<S, F> {
    inner: S,
    write: F,
}

impl<S, F, R> Service<R> for ContextService<S, F>
where
    S: Service<R>,
    F: FnMut(Context, &R) -> Context,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = ContextFuture<S::Future>;

    fn poll_ready(&mut self, cx: &mut task::Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: R) -> Self::Future {
        let context = (self.write)(Context::current(), &request);
        let response = context.clone().sync_scope(|| self.inner.call(request));
        ContextFuture(Scoped::new(response, context.into()))
    }
}

impl<S: fmt::Debug, F> fmt::Debug for ContextService<S, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ContextService").field(&self.inner).finish()
    }
}

/// The future of a [`ContextService`].
#[pin_project]
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct ContextFuture<F>(#[pin] Scoped<F>);

impl<F: Future> Future for ContextFuture<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<F::Output> {
        self.project().0.poll(cx)
    }
}
