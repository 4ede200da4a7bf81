//! A stream behind a pointer.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

use super::feed::Outlet;
use super::{Fed, Feed, Next, pull};
use crate::Error;

/// A stream of any type, which may be able to feed.
#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Inline<T>(pub(super) Pin<Box<dyn AnyStream<T>>>);

pub(super) trait AnyStream<T>: Send {
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>>;

    /// Itself, if it has its own way of feeding.
    fn as_feed(self: Pin<&mut Self>) -> Option<Pin<&mut dyn AnyFeed<T>>> {
        None
    }
}

pub(super) trait AnyFeed<T> {
    fn poll_into(self: Pin<&mut Self>, cx: &mut Context<'_>, outlet: &mut Outlet<'_, T>) -> Fed;
}

impl<T, S: Stream<Item = Result<T, Error>> + Send> AnyStream<T> for S {
    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.poll_next(cx)
    }
}

impl<T, S: Feed<T>> AnyFeed<T> for S {
    fn poll_into(self: Pin<&mut Self>, cx: &mut Context<'_>, outlet: &mut Outlet<'_, T>) -> Fed {
        self.poll_feed(cx, outlet)
    }
}

/// A stream that can still feed once it is erased. That compiles its operators a second time, so a
/// whole pipeline, which is only ever polled, does without.
#[pin_project]
pub(super) struct Feeding<S>(#[pin] pub(super) S);

impl<T, S: Feed<T> + Send + 'static> AnyStream<T> for Feeding<S> {
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.project().0.poll_next(cx)
    }

    fn as_feed(self: Pin<&mut Self>) -> Option<Pin<&mut dyn AnyFeed<T>>> {
        Some(self.project().0)
    }
}

impl<T> Inline<T> {
    pub(super) fn feeds(mut self: Pin<&mut Self>) -> bool {
        self.0.as_mut().as_feed().is_some()
    }

    pub(super) fn poll_into(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        outlet: &mut Outlet<'_, T>,
    ) -> Fed {
        match self.0.as_mut().as_feed() {
            Some(feed) => feed.poll_into(cx, outlet),
            None => pull(self, cx, outlet),
        }
    }
}

impl<T> Stream for Inline<T> {
    type Item = Result<T, Error>;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.get_mut().0.as_mut().poll(cx)
    }
}
