//! One view of users' closures, so that an operator is written once for every flavour of them.

use std::sync::Arc;

use crate::{BoxError, Error};

/// A closure that takes an `A`. Unlike `FnMut`, it can be implemented for adaptors.
pub trait Call<A>: Send + 'static {
    type Output;

    fn call(&mut self, argument: A) -> Self::Output;
}

impl<A, R, F: FnMut(A) -> R + Send + 'static> Call<A> for F {
    type Output = R;

    #[inline]
    fn call(&mut self, argument: A) -> R {
        self(argument)
    }
}

/// An `FnOnce`, for an operator that will call it only once.
#[derive(Clone, Debug)]
pub struct Once<F>(Option<F>);

impl<F> Once<F> {
    #[inline]
    pub(crate) fn new(f: F) -> Self {
        Self(Some(f))
    }

    #[inline]
    fn take(&mut self) -> F {
        self.0.take().expect("a Mono has one value")
    }
}

impl<A, R, F: FnOnce(A) -> R + Send + 'static> Call<A> for Once<F> {
    type Output = R;

    #[inline]
    fn call(&mut self, argument: A) -> R {
        self.take()(argument)
    }
}

/// An `FnOnce` with no argument.
#[derive(Clone, Debug)]
pub struct Thunk<F>(Once<F>);

impl<F> Thunk<F> {
    #[inline]
    pub(crate) fn new(f: F) -> Self {
        Self(Once::new(f))
    }
}

impl<R, F: FnOnce() -> R + Send + 'static> Call<()> for Thunk<F> {
    type Output = R;

    #[inline]
    fn call(&mut self, (): ()) -> R {
        self.0.take()()
    }
}

/// An `Fn` that several threads call at once.
#[derive(Debug)]
pub struct Shared<F>(Arc<F>);

impl<F> Shared<F> {
    pub(crate) fn new(f: F) -> Self {
        Self(Arc::new(f))
    }
}

impl<F> Clone for Shared<F> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<A, R, F: Fn(A) -> R + Send + Sync + 'static> Call<A> for Shared<F> {
    type Output = R;

    #[inline]
    fn call(&mut self, argument: A) -> R {
        (self.0)(argument)
    }
}

/// The closure that returns its argument.
#[derive(Clone, Copy, Debug)]
pub struct Identity;

impl<A> Call<A> for Identity {
    type Output = A;

    #[inline]
    fn call(&mut self, argument: A) -> A {
        argument
    }
}

/// The closure that returns a value that it was given beforehand, once.
#[derive(Clone, Debug)]
pub struct Constant<T>(Once<T>);

impl<T> Constant<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(Once::new(value))
    }
}

impl<T: Send + 'static> Call<()> for Constant<T> {
    type Output = T;

    #[inline]
    fn call(&mut self, (): ()) -> T {
        self.0.take()
    }
}

/// The opposite of a predicate.
#[derive(Clone, Debug)]
pub struct Not<C>(pub(crate) C);

impl<A, C: Call<A, Output = bool>> Call<A> for Not<C> {
    type Output = bool;

    #[inline]
    fn call(&mut self, argument: A) -> bool {
        !self.0.call(argument)
    }
}

/// A closure whose result is a value or an [`Error`].
pub trait TryCall<A>: Send + 'static {
    type Value: Send + 'static;

    fn try_call(&mut self, argument: A) -> Result<Self::Value, Error>;
}

/// A closure that cannot fail.
#[derive(Clone, Debug)]
pub struct Plain<C>(pub(crate) C);

impl<A, C: Call<A, Output: Send + 'static>> TryCall<A> for Plain<C> {
    type Value = C::Output;

    #[inline]
    fn try_call(&mut self, argument: A) -> Result<C::Output, Error> {
        Ok(self.0.call(argument))
    }
}

/// A closure that returns a `Result` with an error of the user's.
#[derive(Clone, Debug)]
pub struct Fallible<C>(pub(crate) C);

impl<A, T, E, C> TryCall<A> for Fallible<C>
where
    C: Call<A, Output = Result<T, E>>,
    T: Send + 'static,
    E: Into<BoxError> + 'static,
{
    type Value = T;

    #[inline]
    fn try_call(&mut self, argument: A) -> Result<T, Error> {
        self.0.call(argument).map_err(Error::new)
    }
}
