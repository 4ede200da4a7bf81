use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::{pin_project, pinned_drop};

use super::Next;
use crate::error::{Error, catch};
use crate::hooks;

/// Gives a stream one ending: a panic becomes an error, and the stream is dropped as it ends.
///
/// Every operator that reacts to errors reads from one of these, so the others need not catch.
#[pin_project(PinnedDrop)]
pub(crate) struct Contained<S>(#[pin] Option<S>);

impl<S> Contained<S> {
    #[inline]
    pub(crate) fn new(stream: S) -> Self {
        Self(Some(stream))
    }

    pub(crate) fn empty() -> Self {
        Self(None)
    }

    /// Drops the stream and puts `stream`, if any, in its place.
    #[inline]
    pub(crate) fn replace(self: Pin<&mut Self>, stream: Option<S>) {
        self.project().0.set(stream);
    }
}

impl<S: Stream> Contained<S> {
    /// For a caller that ends, and is contained itself, if the stream fails or panics.
    #[inline(always)]
    pub(crate) fn poll_uncaught(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<S::Item>> {
        match self.project().0.as_pin_mut() {
            Some(stream) => stream.poll_next(cx),
            None => Poll::Ready(None),
        }
    }
}

impl<S: Stream<Item = Result<T, Error>>, T> Stream for Contained<S> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let mut slot = self.project().0;
        let Some(stream) = slot.as_mut().as_pin_mut() else {
            return Poll::Ready(None);
        };
        let error = match catch(|| stream.poll_next(cx)) {
            Ok(next @ (Poll::Pending | Poll::Ready(Some(Ok(_))))) => return next,
            Ok(Poll::Ready(None)) => catch(|| slot.set(None)).err(),
            Ok(Poll::Ready(Some(Err(error)))) | Err(error) => {
                hooks::contain(|| slot.set(None));
                Some(error)
            }
        };
        Poll::Ready(error.map(Err))
    }
}

#[pinned_drop]
impl<S> PinnedDrop for Contained<S> {
    #[inline]
    fn drop(self: Pin<&mut Self>) {
        hooks::contain(|| self.project().0.set(None));
    }
}
