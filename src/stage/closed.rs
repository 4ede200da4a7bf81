use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

use super::contained::Contained;
use super::hop::{Origin, Prefetch, Receiver};
use super::inline::{AnyStream, Feeding, Inline};
use super::{Consumer, Count, Fed, Feed, Home, Next, pull};
use crate::error::{Error, cast};
use crate::hooks::Undelivered;

/// A stage whose type has been erased. It never panics, and yields `None` for good once it ends.
pub enum Closed<T> {
    /// It runs in whoever polls it.
    Inline(Contained<Inline<T>>),
    /// It runs in a task of its own.
    Remote(Receiver<T>),
    /// It has ended, or is about to with this error.
    Ended(Undelivered),
}

impl<T: 'static> Closed<T> {
    /// Erases a stream that gains nothing by feeding, or that nothing will ask to feed.
    #[inline]
    pub(crate) fn new(stream: impl Stream<Item = Result<T, Error>> + Send + 'static) -> Self {
        cast(stream).unwrap_or_else(|stream| Self::boxed(Box::pin(stream)))
    }

    /// As [`new`](Self::new), for one that has a box already.
    #[inline]
    pub(crate) fn boxed(
        stream: Pin<Box<impl Stream<Item = Result<T, Error>> + Send + 'static>>,
    ) -> Self {
        Self::inline(stream)
    }

    /// Erases a stream, and keeps its own way of feeding.
    #[inline]
    pub(crate) fn feeding(stream: impl Feed<T> + Send + 'static) -> Self {
        cast(stream).unwrap_or_else(|stream| Self::inline(Box::pin(Feeding(stream))))
    }
}

impl<T: Send + 'static> Closed<T> {
    /// The stream whose only signal is the outcome of `future`.
    pub(crate) fn once(future: impl Future<Output = Result<T, Error>> + Send + 'static) -> Self {
        Self::new(futures::stream::once(future))
    }

    /// Makes it a task at `home`, so that it goes on without being polled.
    pub(crate) fn keep_moving(self, count: Count, home: &Home) -> Self {
        let origin = Origin::Stream(self, count);
        Self::Remote(home.clone().spawn(origin, None, None, Prefetch::default()))
    }
}

impl<T> Closed<T> {
    #[inline]
    pub(super) fn inline(stream: Pin<Box<dyn AnyStream<T>>>) -> Self {
        Self::Inline(Contained::new(Inline(stream)))
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self::ended(Some(error))
    }

    #[inline]
    pub(crate) fn ended(error: Option<Error>) -> Self {
        Self::Ended(Undelivered::new(error))
    }

    /// Drops the stream, which cancels it.
    pub(crate) fn cancel(&mut self) {
        *self = Self::ended(None);
    }

    /// Leaves one that has completed in its place.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::ended(None))
    }

    /// Whether it goes on without being polled.
    pub(crate) fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    #[inline(always)]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match self {
            Self::Inline(stream) => Pin::new(stream).poll_next(cx),
            Self::Remote(receiver) => receiver.poll(cx),
            Self::Ended(error) => Poll::Ready(error.take().map(Err)),
        }
    }
}

impl<T> Stream for Closed<T> {
    type Item = Result<T, Error>;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.get_mut().poll(cx)
    }
}

impl<T> Feed<T> for Closed<T> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        if let Self::Inline(stream) = &mut *self
            && Pin::new(&mut *stream).stream().is_some_and(Inline::feeds)
        {
            return consumer.erased(&mut |outlet| {
                Pin::new(&mut *stream).read(|inline| inline.poll_into(cx, outlet))
            });
        }
        pull(self, cx, consumer)
    }

    #[inline]
    fn into_closed(self) -> Self {
        self
    }
}

impl<T> fmt::Debug for Closed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Inline(_) => "Inline",
            Self::Remote(_) => "Remote",
            Self::Ended(_) => "Ended",
        })
    }
}
