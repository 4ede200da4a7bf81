use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// The step of `fold`.
#[derive(Clone, Debug)]
pub struct Fold<A, F> {
    /// `None` from the first value on.
    seed: Option<A>,
    f: F,
}

impl<A, F> Fold<A, F> {
    pub(crate) fn new(seed: A, f: F) -> Self {
        let seed = Some(seed);
        Self { seed, f }
    }
}

impl<T, A: Send + 'static, F: FnMut(A, T) -> A + Send + 'static> Step<T> for Fold<A, F> {
    type Output = A;
    type State = Option<A>;
    const HAS_CLOSURE: bool = true;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, sum: &mut Option<A>, value: T) -> Flow<A> {
        let so_far = sum.take().or_else(|| self.seed.take());
        *sum = Some((self.f)(so_far.expect("no value follows an ending"), value));
        Flow::Skip
    }

    #[inline]
    fn complete(&mut self, sum: &mut Option<A>) -> Next<A> {
        sum.take().or_else(|| self.seed.take()).map(Ok)
    }
}

/// The step of `reduce`.
#[derive(Clone, Debug)]
pub struct Reduce<F>(pub(crate) F);

impl<T: Send + 'static, F: FnMut(T, T) -> T + Send + 'static> Step<T> for Reduce<F> {
    type Output = Option<T>;
    type State = Option<T>;
    const HAS_CLOSURE: bool = true;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, sum: &mut Option<T>, value: T) -> Flow<Option<T>> {
        *sum = Some(match sum.take() {
            Some(sum) => (self.0)(sum, value),
            None => value,
        });
        Flow::Skip
    }

    #[inline]
    fn complete(&mut self, sum: &mut Option<T>) -> Next<Option<T>> {
        Some(Ok(sum.take()))
    }
}
