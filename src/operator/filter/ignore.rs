//! Steps that drop every value.

use std::marker::PhantomData;

use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// Passes on only the ending, as that of a sequence of `U`.
#[derive(Debug)]
pub struct Ignore<U>(PhantomData<fn() -> U>);

impl<U> Default for Ignore<U> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<U> Clone for Ignore<U> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T, U: Send + 'static> Step<T> for Ignore<U> {
    type Output = U;
    type State = ();
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, (): &mut (), _: T) -> Flow<U> {
        Flow::Skip
    }
}

/// Emits its own value at completion.
#[derive(Clone, Debug)]
pub struct Then<U>(pub(crate) Option<U>);

impl<T, U: Send + 'static> Step<T> for Then<U> {
    type Output = U;
    type State = ();
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, (): &mut (), _: T) -> Flow<U> {
        Flow::Skip
    }

    fn complete(&mut self, (): &mut ()) -> Next<U> {
        self.0.take().map(Ok)
    }
}
