use crate::operator::step::{Flow, Step};

/// The step of `count`.
#[derive(Clone, Debug, Default)]
pub struct Tally(usize);

impl<T> Step<T> for Tally {
    type Output = usize;
    const HAS_CLOSURE: bool = false;
    const REDUCES: bool = true;

    #[inline]
    fn next(&mut self, _: T) -> Flow<usize> {
        self.0 += 1;
        Flow::Skip
    }

    fn complete(&mut self) -> Option<usize> {
        Some(self.0)
    }
}
