use std::mem;

use crate::operator::backlog::Backlog;
use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// The step of `last`.
#[derive(Clone, Debug)]
pub struct Last;

impl<T: Send + 'static> Step<T> for Last {
    type Output = Option<T>;
    type State = Option<T>;
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, last: &mut Option<T>, value: T) -> Flow<Option<T>> {
        *last = Some(value);
        Flow::Skip
    }

    fn complete(&mut self, last: &mut Option<T>) -> Next<Option<T>> {
        Some(Ok(last.take()))
    }
}

/// The step of `take_last`, which gives all of its values in one.
#[derive(Clone, Debug)]
pub struct TakeLast(pub(crate) usize);

impl<T: Send + 'static> Step<T> for TakeLast {
    type Output = Backlog<T>;
    type State = Backlog<T>;
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, last: &mut Backlog<T>, value: T) -> Flow<Backlog<T>> {
        last.push_within(value, self.0);
        Flow::Skip
    }

    fn complete(&mut self, last: &mut Backlog<T>) -> Next<Backlog<T>> {
        Some(Ok(mem::take(last)))
    }
}
