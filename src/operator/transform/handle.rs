//! Steps that leave the whole decision to a closure.

use crate::operator::call::Call;
use crate::operator::optional::some;
use crate::operator::step::{Flow, Step, Stepped};

/// The step of `handle`.
#[derive(Clone, Debug)]
pub struct Handle<C>(pub(crate) C);

impl<T, U: Send + 'static, C: Call<T, Output = Flow<U>>> Step<T> for Handle<C> {
    type Output = U;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<U> {
        self.0.call(value)
    }
}

/// The step of `map_not_null`.
#[derive(Clone, Debug)]
pub struct FilterMap<C>(pub(crate) C);

impl<T, U: Send + 'static, C: Call<T, Output = Option<U>>> Step<T> for FilterMap<C> {
    type Output = U;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<U> {
        some(self.0.call(value))
    }
}

/// A closure of our own, which needs no thread.
#[derive(Clone, Debug)]
pub struct Passive<F>(pub(crate) F);

/// The recipe that applies a function of our own.
pub(crate) type Converted<P, T, U> = Stepped<P, Passive<fn(T) -> Flow<U>>>;

impl<T, U: Send + 'static, F: FnMut(T) -> Flow<U> + Send + 'static> Step<T> for Passive<F> {
    type Output = U;
    type State = ();
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<U> {
        (self.0)(value)
    }
}
