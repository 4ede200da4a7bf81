use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::{pin_project, pinned_drop};

use super::feed::Shield;
use super::{Consumer, Fed, Feed, Next};
use crate::error::{Error, ErrorKind, catch, unwind};
use crate::hooks;

/// Gives a stream one ending: a panic becomes an error, and the stream is dropped as it ends.
///
/// Every operator that reacts to errors reads from one of these, so the others need not catch.
#[pin_project(PinnedDrop)]
#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Contained<S>(#[pin] Option<S>);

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

    #[inline(always)]
    pub(crate) fn stream(self: Pin<&mut Self>) -> Option<Pin<&mut S>> {
        self.project().0.as_pin_mut()
    }

    /// Polls the stream with `poll`, any panic in which is taken for the stream's own.
    #[inline(always)]
    pub(super) fn read<T>(
        mut self: Pin<&mut Self>,
        poll: impl FnOnce(Pin<&mut S>) -> Poll<Next<T>>,
    ) -> Poll<Next<T>> {
        let Some(stream) = self.as_mut().stream() else {
            return Poll::Ready(None);
        };
        let error = match catch(|| poll(stream)) {
            Ok(next @ (Poll::Pending | Poll::Ready(Some(Ok(_))))) => return next,
            Ok(Poll::Ready(None)) => None,
            Ok(Poll::Ready(Some(Err(error)))) | Err(error) => Some(error),
        };
        Poll::Ready(end(error, &mut || self.as_mut().replace(None)).map(Err))
    }
}

impl<S: Stream> Contained<S> {
    /// For a caller that ends, and is contained itself, if the stream fails or panics.
    #[inline(always)]
    pub(crate) fn poll_uncaught(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<S::Item>> {
        match self.stream() {
            Some(stream) => stream.poll_next(cx),
            None => Poll::Ready(None),
        }
    }
}

impl<S: Stream<Item = Result<T, Error>>, T> Stream for Contained<S> {
    type Item = Result<T, Error>;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.read(|stream| stream.poll_next(cx))
    }
}

impl<S: Feed<T>, T> Feed<T> for Contained<S> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let mut shield = Shield::new(consumer);
        let fed = self.read(|stream| stream.poll_feed(cx, &mut shield));
        shield.lower();
        fed
    }
}

/// Drops a stream by calling `clear`, and gives the first of its `error` and any panic in that.
///
/// It is not generic, so that it is compiled once and stays out of every stream's loop.
fn end(error: Option<Error>, clear: &mut dyn FnMut()) -> Option<Error> {
    let cleared = match &error {
        Some(error) if error.kind() == ErrorKind::Panicked => unwind(|| catch(clear)),
        _ => catch(clear),
    };
    match (error, cleared.err()) {
        (Some(first), Some(second)) => {
            hooks::error_dropped(second);
            Some(first)
        }
        (first, second) => first.or(second),
    }
}

#[pinned_drop]
impl<S> PinnedDrop for Contained<S> {
    #[inline]
    fn drop(mut self: Pin<&mut Self>) {
        if self.0.is_some()
            && let Some(panic) = end(None, &mut || self.as_mut().replace(None))
        {
            hooks::error_dropped(panic);
        }
    }
}
