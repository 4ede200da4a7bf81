//! Recipes whose type has been erased.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;
use sync_wrapper::SyncWrapper;

use super::inline::{AnyFeed, AnyStream};
use super::stack::{Checked, Frame, drop_level, too_long};
use super::{Closed, Composed, Count, Env, Next, Place, Publisher, Repeatable, Stage, running};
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
    fn into_any(self: Box<Self>) -> Box<dyn Any>;

    fn subscribe(self: Box<Self>, env: Env<'_>) -> Stage<Closed<T>>;

    /// Only for a recipe that [is instant](Publisher::IS_INSTANT).
    fn read_instant(self: Box<Self>, cx: &mut Context<'_>) -> Poll<Next<T>>;
}

impl<P: Publisher> Subscribe<P::Item> for Seat<P> {
    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }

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
        match Frame::enter() {
            Some(_frame) => Boxed::new(self.recipe.as_ref().expect(HAS_RECIPE).again()),
            None => Boxed::new(Composed::new((), (), |(), (), env| refused(env))),
        }
    }
}

#[cold]
fn refused<T: Send + 'static>(env: Env<'_>) -> Stage<Closed<T>> {
    Stage::guard(Closed::failed(too_long()), Place::Unplaced, Count::One, env)
}

/// An erased recipe, which may hold any number of others.
struct Level<T, R: Subscribe<T> + ?Sized>(Option<Box<R>>, PhantomData<fn() -> T>);

impl<T, R: Subscribe<T> + ?Sized> Level<T, R> {
    #[inline]
    fn new(recipe: Box<R>) -> Self {
        Self(Some(recipe), PhantomData)
    }

    #[inline]
    fn into_recipe(mut self) -> Box<R> {
        self.0.take().expect(HAS_RECIPE)
    }
}

impl<T: Send + 'static, R: Subscribe<T> + ?Sized> Level<T, R> {
    #[inline]
    fn subscribe(self, mut env: Env<'_>) -> Stage<Closed<T>> {
        let Some(_frame) = Frame::enter() else {
            return refused(env);
        };
        let is_checked = env.depth.enter_box();
        let stage = self.into_recipe().subscribe(env);
        if is_checked {
            return stage.with(Checked).erase();
        }
        stage
    }
}

impl<T, R: Subscribe<T> + ?Sized> Drop for Level<T, R> {
    #[inline]
    fn drop(&mut self) {
        if let Some(recipe) = self.0.take() {
            drop_level(recipe.into_any());
        }
    }
}

/// A recipe that may hide an instant one.
pub(crate) trait Erasure: Publisher {
    /// Only if it does.
    fn read_instant(self, cx: &mut Context<'_>) -> Poll<Next<Self::Item>>;
}

/// The recipe of a boxed `Flux<T>` or `Mono<T>`. It is `Clone + Send + Sync`.
// The lock is held only to clone it, and is what lets closures that are not `Sync` in.
pub struct Boxed<T>(Mutex<Level<T, dyn Resubscribe<T>>>);

impl<T: 'static> Boxed<T> {
    #[inline]
    pub(crate) fn new(publisher: impl Repeatable<Item = T>) -> Self {
        cast(publisher)
            .unwrap_or_else(|publisher| Self(Mutex::new(Level::new(Seat::new(publisher)))))
    }
}

impl<T> Clone for Boxed<T> {
    fn clone(&self) -> Self {
        self.0.lock().0.as_ref().expect(HAS_RECIPE).again()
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
        self.0.into_inner().into_recipe().read_instant(cx)
    }
}

impl<T> fmt::Debug for Boxed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Boxed")
    }
}

/// The recipe of a [`FluxOnce`](crate::FluxOnce) or a [`MonoOnce`](crate::MonoOnce).
pub struct BoxedOnce<T>(SyncWrapper<Level<T, dyn Subscribe<T>>>);

impl<T: 'static> BoxedOnce<T> {
    #[inline]
    pub(crate) fn new(publisher: impl Publisher<Item = T>) -> Self {
        cast(publisher)
            .unwrap_or_else(|publisher| Self(SyncWrapper::new(Level::new(Seat::new(publisher)))))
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
        self.0.into_inner().into_recipe().read_instant(cx)
    }
}

impl<T> fmt::Debug for BoxedOnce<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BoxedOnce")
    }
}
