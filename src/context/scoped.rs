use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::{pin_project, pinned_drop};

use super::Ambient;

/// A future or stream that is polled and dropped under an [`Ambient`].
#[pin_project(PinnedDrop)]
#[derive(Debug)]
pub(crate) struct Scoped<I> {
    /// `None` only while it is being dropped.
    #[pin]
    inner: Option<I>,
    ambient: Ambient,
}

impl<I> Scoped<I> {
    pub(crate) fn new(inner: I, ambient: Ambient) -> Self {
        let inner = Some(inner);
        Self { inner, ambient }
    }

    fn with<R>(self: Pin<&mut Self>, poll: impl FnOnce(Pin<&mut I>) -> Poll<R>) -> Poll<R> {
        let this = self.project();
        let inner = this.inner.as_pin_mut();
        this.ambient.run(|| inner.map_or(Poll::Pending, poll))
    }
}

impl<F: Future> Future for Scoped<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.with(|future| future.poll(cx))
    }
}

impl<S: Stream> Stream for Scoped<S> {
    type Item = S::Item;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.with(|stream| stream.poll_next(cx))
    }
}

#[pinned_drop]
impl<I> PinnedDrop for Scoped<I> {
    fn drop(self: Pin<&mut Self>) {
        let mut this = self.project();
        this.ambient.run(|| this.inner.set(None));
    }
}
