use std::marker::PhantomData;
use std::{iter, mem};

use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// The step of `collect`.
#[derive(Debug)]
pub struct Collect<C>(pub(crate) PhantomData<fn() -> C>);

impl<C> Clone for Collect<C> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T, C: Default + Extend<T> + Send + 'static> Step<T> for Collect<C> {
    type Output = C;
    type State = C;
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, collection: &mut C, value: T) -> Flow<C> {
        collection.extend(iter::once(value));
        Flow::Skip
    }

    fn complete(&mut self, collection: &mut C) -> Next<C> {
        Some(Ok(mem::take(collection)))
    }
}
