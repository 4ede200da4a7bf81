//! Sources whose outcome is known when they are built.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::{Stream, stream};

use crate::Error;
use crate::stage::{Closed, Content, Count, Env, Feed, Next, Place, Publisher, Stage};

/// The recipe of `just`.
#[derive(Clone, Debug)]
pub struct Just<T>(Option<T>);

impl<T> Just<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T: Send + 'static> Publisher for Just<T> {
    type Item = T;
    type Stream = Self;
    const IS_INSTANT: bool = true;

    #[inline]
    fn subscribe(self, _: Env<'_>) -> Stage<Self> {
        Stage::source(self, Content::Passive, Count::One)
    }
}

impl<T> Unpin for Just<T> {}

impl<T> Stream for Just<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Next<T>> {
        Poll::Ready(self.0.take().map(Ok))
    }
}

impl<T> Feed<T> for Just<T> {}

/// The recipe of `empty`.
#[derive(Debug)]
pub struct Empty<T>(pub(crate) PhantomData<fn() -> T>);

impl<T> Clone for Empty<T> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T: Send + 'static> Publisher for Empty<T> {
    type Item = T;
    type Stream = Closed<T>;

    fn subscribe(self, _: Env<'_>) -> Stage<Closed<T>> {
        Stage::source(Closed::ended(None), Content::Passive, Count::One)
    }
}

/// The recipe of `never`.
#[derive(Debug)]
pub struct Never<T>(pub(crate) PhantomData<fn() -> T>);

impl<T> Clone for Never<T> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T: Send + 'static> Publisher for Never<T> {
    type Item = T;
    type Stream = stream::Pending<Result<T, Error>>;
    const IS_BARE: bool = true;

    fn subscribe(self, _: Env<'_>) -> Stage<Self::Stream> {
        Stage::source(stream::pending(), Content::Passive, Count::One)
    }
}

/// The recipe of `error`.
#[derive(Debug)]
pub struct Fail<T>(pub(crate) Error, pub(crate) PhantomData<fn() -> T>);

impl<T> Clone for Fail<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Send + 'static> Publisher for Fail<T> {
    type Item = T;
    type Stream = Closed<T>;

    // A guard, since an error needs no thread.
    fn subscribe(self, env: Env<'_>) -> Stage<Closed<T>> {
        Stage::guard(Closed::failed(self.0), Place::Unplaced, Count::One, env)
    }
}
