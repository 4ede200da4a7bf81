//! Recipes whose type has been erased.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;
use sync_wrapper::SyncWrapper;

use super::inline::{AnyFeed, AnyStream};
use super::{Closed, Env, Next, Publisher, Repeatable, Stage, running};
use crate::error::cast;
use crate::sync::Mutex;

/// A recipe and room for its stream, so that one allocation serves both.
#[pin_project]
struct Seat<P: Publisher> {
    recipe: Option<P>,
    #[pin]
    stream: Option<P::Stream>,
}

impl<P: Publisher> Seat<P> {
    #[inline]
    fn new(recipe: P) -> Box<Self> {
        Box::new(Self {
            recipe: Some(recipe),
            stream: None,
        })
    }
}

impl<P: Publisher> AnyStream<P::Item> for Seat<P> {
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<P::Item>> {
        let stream = self.project().stream.as_pin_mut();
        stream.map_or(Poll::Ready(None), |stream| stream.poll_next(cx))
    }

    fn as_feed(self: Pin<&mut Self>) -> Option<Pin<&mut dyn AnyFeed<P::Item>>> {
        Some(self.project().stream.as_pin_mut()?)
    }
}

const HAS_RECIPE: &str = "only subscribing takes the recipe";

trait Subscribe<T>: Send {
    fn subscribe(self: Box<Self>, env: Env<'_>) -> Stage<Closed<T>>;

    /// Only for a recipe that [is instant](Publisher::IS_INSTANT).
    fn read_instant(self: Box<Self>, cx: &mut Context<'_>) -> Poll<Next<T>>;
}

impl<P: Publisher> Subscribe<P::Item> for Seat<P> {
    fn subscribe(mut self: Box<Self>, env: Env<'_>) -> Stage<Closed<P::Item>> {
        let stage = self.recipe.take().expect(HAS_RECIPE).subscribe(env);
        stage.with(|stream| {
            cast(stream).unwrap_or_else(|stream| {
                let mut seat = Box::into_pin(self);
                seat.as_mut().project().stream.set(Some(stream));
                Closed::inline(seat)
            })
        })
    }

    fn read_instant(mut self: Box<Self>, cx: &mut Context<'_>) -> Poll<Next<P::Item>> {
        assert!(P::IS_INSTANT);
        running::read_instant(self.recipe.take().expect(HAS_RECIPE), cx)
    }
}

trait Resubscribe<T>: Subscribe<T> {
    fn again(&self) -> Boxed<T>;
}

impl<P: Repeatable> Resubscribe<P::Item> for Seat<P> {
    fn again(&self) -> Boxed<P::Item> {
        Boxed::new(self.recipe.as_ref().expect(HAS_RECIPE).again())
    }
}

/// A recipe that may hide an instant one.
pub(crate) trait Erasure: Publisher {
    /// Only if it does.
    fn read_instant(self, cx: &mut Context<'_>) -> Poll<Next<Self::Item>>;
}

/// The recipe of a boxed `Flux<T>` or `Mono<T>`. It is `Clone + Send + Sync`.
// The lock is held only to clone it, and is what lets closures that are not `Sync` in.
pub struct Boxed<T>(Mutex<Box<dyn Resubscribe<T>>>);

impl<T: 'static> Boxed<T> {
    #[inline]
    pub(crate) fn new(publisher: impl Repeatable<Item = T>) -> Self {
        cast(publisher).unwrap_or_else(|publisher| Self(Mutex::new(Seat::new(publisher))))
    }
}

impl<T> Clone for Boxed<T> {
    fn clone(&self) -> Self {
        self.0.lock().again()
    }
}

impl<T: Send + 'static> Publisher for Boxed<T> {
    type Item = T;
    type Stream = Closed<T>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Closed<T>> {
        self.0.into_inner().subscribe(env)
    }
}

impl<T: Send + 'static> Erasure for Boxed<T> {
    fn read_instant(self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.0.into_inner().read_instant(cx)
    }
}

impl<T> fmt::Debug for Boxed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Boxed")
    }
}

/// The recipe of a [`FluxOnce`](crate::FluxOnce) or a [`MonoOnce`](crate::MonoOnce).
pub struct BoxedOnce<T>(SyncWrapper<Box<dyn Subscribe<T>>>);

impl<T: 'static> BoxedOnce<T> {
    #[inline]
    pub(crate) fn new(publisher: impl Publisher<Item = T>) -> Self {
        cast(publisher).unwrap_or_else(|publisher| Self(SyncWrapper::new(Seat::new(publisher))))
    }
}

impl<T: Send + 'static> Publisher for BoxedOnce<T> {
    type Item = T;
    type Stream = Closed<T>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Closed<T>> {
        self.0.into_inner().subscribe(env)
    }
}

impl<T: Send + 'static> Erasure for BoxedOnce<T> {
    fn read_instant(self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.0.into_inner().read_instant(cx)
    }
}

impl<T> fmt::Debug for BoxedOnce<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BoxedOnce")
    }
}
