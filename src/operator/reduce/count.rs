use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// The step of `count`.
#[derive(Clone, Debug)]
pub struct Tally;

impl<T> Step<T> for Tally {
    type Output = usize;
    type State = usize;
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, count: &mut usize, _: T) -> Flow<usize> {
        *count += 1;
        Flow::Skip
    }

    #[inline]
    fn complete(&mut self, count: &mut usize) -> Next<usize> {
        Some(Ok(*count))
    }
}
