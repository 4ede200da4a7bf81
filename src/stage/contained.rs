use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::{pin_project, pinned_drop};

use super::closed::{Feeder, Inline};
use super::feed::{Outlet, Shield};
use super::{Consumer, Fed, Feed, Next};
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

    /// `consumer` must not unwind.
    #[inline]
    fn feed<T>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut impl Consumer<T>,
    ) -> Fed
    where
        S: Feed<T>,
    {
        let fed = catch(|| match self.as_mut().project().0.as_pin_mut() {
            Some(stream) => stream.poll_feed(cx, consumer),
            None => Poll::Ready(None),
        });
        settle(fed, &mut || self.as_mut().replace(None))
    }
}

impl<S: Stream<Item = Result<T, Error>>, T> Stream for Contained<S> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let next = catch(|| self.as_mut().poll_uncaught(cx));
        settle(next, &mut || self.as_mut().replace(None))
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
        let fed = self.feed(cx, &mut shield);
        shield.lower();
        fed
    }
}

impl<S: Stream<Item = Result<T, Error>> + Send, T> Inline<T> for Contained<S> {}

impl<S: Feed<T>, T> Feeder<T> for Contained<S> {
    fn poll_into(self: Pin<&mut Self>, cx: &mut Context<'_>, outlet: &mut Outlet<'_, T>) -> Fed {
        self.feed(cx, outlet)
    }
}

/// A contained stream that can still feed once it is erased. That compiles its operators once
/// more, so a whole pipeline, which is only ever polled, does without.
#[pin_project]
pub(super) struct Feeding<S>(#[pin] Contained<S>);

impl<S> Feeding<S> {
    #[inline]
    pub(super) fn new(stream: S) -> Self {
        Self(Contained::new(stream))
    }
}

impl<S: Stream<Item = Result<T, Error>>, T> Stream for Feeding<S> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.project().0.poll_next(cx)
    }
}

impl<S: Feed<T> + Send + 'static, T> Inline<T> for Feeding<S> {
    fn as_feeder(self: Pin<&mut Self>) -> Option<Pin<&mut dyn Feeder<T>>> {
        Some(self.project().0)
    }
}

/// Passes on what a poll gave. If that is an ending or a panic, it calls `clear` first.
#[inline(always)]
fn settle<T>(polled: Result<Poll<Next<T>>, Error>, clear: &mut dyn FnMut()) -> Poll<Next<T>> {
    let error = match polled {
        Ok(next @ (Poll::Pending | Poll::Ready(Some(Ok(_))))) => return next,
        Ok(Poll::Ready(None)) => None,
        Ok(Poll::Ready(Some(Err(error)))) | Err(error) => Some(error),
    };
    Poll::Ready(end(error, clear).map(Err))
}

/// Drops a stream by calling `clear`, and gives the first of its `error` and any panic in that.
///
/// It is not generic, so that it is compiled once and stays out of every stream's loop.
fn end(error: Option<Error>, clear: &mut dyn FnMut()) -> Option<Error> {
    match (error, catch(clear).err()) {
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
