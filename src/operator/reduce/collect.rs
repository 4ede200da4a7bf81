use std::iter;
use std::marker::PhantomData;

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
    type State = Option<C>;
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, collection: &mut Option<C>, value: T) -> Flow<C> {
        collection.get_or_insert_default().extend(iter::once(value));
        Flow::Skip
    }

    #[inline]
    fn complete(&mut self, collection: &mut Option<C>) -> Next<C> {
        Some(Ok(collection.take().unwrap_or_default()))
    }
}
