use crate::operator::step::{Flow, Step};

/// The step of `fold`.
#[derive(Clone, Debug)]
pub struct Fold<A, F> {
    /// `None` only while `f` has it.
    accumulator: Option<A>,
    f: F,
}

impl<A, F> Fold<A, F> {
    pub(crate) fn new(seed: A, f: F) -> Self {
        let accumulator = Some(seed);
        Self { accumulator, f }
    }
}

impl<T, A: Send + 'static, F: FnMut(A, T) -> A + Send + 'static> Step<T> for Fold<A, F> {
    type Output = A;
    const HAS_CLOSURE: bool = true;
    const REDUCES: bool = true;

    #[inline]
    fn next(&mut self, value: T) -> Flow<A> {
        self.accumulator = self.accumulator.take().map(|sum| (self.f)(sum, value));
        Flow::Skip
    }

    fn complete(&mut self) -> Option<A> {
        self.accumulator.take()
    }
}
