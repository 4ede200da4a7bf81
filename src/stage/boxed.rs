//! Recipes whose type has been erased.

use std::fmt;

use sync_wrapper::SyncWrapper;

use super::{Closed, Env, Publisher, Repeatable, Stage};
use crate::error::cast;
use crate::sync::Mutex;

trait Subscribe<T>: Send {
    fn subscribe(self: Box<Self>, env: Env<'_>) -> Stage<Closed<T>>;
}

impl<P: Publisher> Subscribe<P::Item> for P {
    fn subscribe(self: Box<Self>, env: Env<'_>) -> Stage<Closed<P::Item>> {
        Publisher::subscribe(*self, env).erase()
    }
}

trait Resubscribe<T>: Subscribe<T> {
    fn again(&self) -> Boxed<T>;
}

impl<P: Repeatable> Resubscribe<P::Item> for P {
    fn again(&self) -> Boxed<P::Item> {
        Boxed::new(Repeatable::again(self))
    }
}

/// The recipe of a boxed `Flux<T>` or `Mono<T>`. It is `Clone + Send + Sync`.
// The lock is held only to clone it, and is what lets closures that are not `Sync` in.
pub struct Boxed<T>(Mutex<Box<dyn Resubscribe<T>>>);

impl<T: 'static> Boxed<T> {
    pub(crate) fn new(publisher: impl Repeatable<Item = T>) -> Self {
        cast(publisher).unwrap_or_else(|publisher| Self(Mutex::new(Box::new(publisher))))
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

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<T>> {
        self.0.into_inner().subscribe(env)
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
    pub(crate) fn new(publisher: impl Publisher<Item = T>) -> Self {
        cast(publisher).unwrap_or_else(|publisher| Self(SyncWrapper::new(Box::new(publisher))))
    }
}

impl<T: Send + 'static> Publisher for BoxedOnce<T> {
    type Item = T;
    type Stream = Closed<T>;

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<T>> {
        self.0.into_inner().subscribe(env)
    }
}

impl<T> fmt::Debug for BoxedOnce<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BoxedOnce")
    }
}
