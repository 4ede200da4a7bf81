//! The recipe of every operator that is written as a plain function.

use std::fmt;

use super::{Closed, Env, Erased, Publisher, Unsubscribed};

/// Subscribes to an upstream `P`, through an operator whose arguments are `A`.
pub(crate) type Subscribe<P, A, T> = fn(P, A, Env<'_>) -> Erased<T>;

/// The recipe of an operator that does not subscribe to `P` at once.
pub(crate) type Late<P, A, T> = Composed<Unsubscribed<P>, A, T>;

/// An upstream, an operator's arguments, and the function that subscribes to them.
///
/// The function may use types that have no name, such as closures, while the recipe has one and is
/// `Clone` whenever its parts are. The price is one dynamic call for each value, which a guard pays
/// in any case.
pub struct Composed<P, A, T> {
    upstream: P,
    arguments: A,
    subscribe: Subscribe<P, A, T>,
}

impl<P, A, T> Composed<P, A, T> {
    #[inline]
    pub(crate) fn new(upstream: P, arguments: A, subscribe: Subscribe<P, A, T>) -> Self {
        Self {
            upstream,
            arguments,
            subscribe,
        }
    }
}

impl<P: Send + 'static, A: Send + 'static, T: Send + 'static> Publisher for Composed<P, A, T> {
    type Item = T;
    type Stream = Closed<T>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Erased<T> {
        (self.subscribe)(self.upstream, self.arguments, env)
    }
}

impl<P: Clone, A: Clone, T> Clone for Composed<P, A, T> {
    fn clone(&self) -> Self {
        Self::new(
            self.upstream.clone(),
            self.arguments.clone(),
            self.subscribe,
        )
    }
}

impl<P, A, T> fmt::Debug for Composed<P, A, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Composed")
    }
}
