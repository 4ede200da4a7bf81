use std::mem;

use crate::operator::step::{Flow, Step};

/// The step of `collect_list`.
#[derive(Debug)]
pub struct CollectList<T>(pub(crate) Vec<T>);

// A recipe's list is empty, so it is `Clone` whatever `T` is.
impl<T> Clone for CollectList<T> {
    fn clone(&self) -> Self {
        Self(Vec::new())
    }
}

impl<T: Send + 'static> Step<T> for CollectList<T> {
    type Output = Vec<T>;
    const HAS_CLOSURE: bool = false;
    const REDUCES: bool = true;

    #[inline]
    fn next(&mut self, value: T) -> Flow<Vec<T>> {
        self.0.push(value);
        Flow::Skip
    }

    fn complete(&mut self) -> Option<Vec<T>> {
        Some(mem::take(&mut self.0))
    }
}
