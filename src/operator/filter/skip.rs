use crate::operator::backlog::Backlog;
use crate::operator::call::Call;
use crate::operator::optional::some;
use crate::operator::step::{Flow, Step};

/// The step of `skip`.
#[derive(Clone, Debug)]
pub struct Skip(pub(crate) usize);

impl<T: Send + 'static> Step<T> for Skip {
    type Output = T;
    type State = usize;
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, skipped: &mut usize, value: T) -> Flow<T> {
        if *skipped == self.0 {
            return Flow::Emit(value);
        }
        *skipped += 1;
        Flow::Skip
    }
}

/// The step of `skip_while` and `skip_until`.
#[derive(Clone, Debug)]
pub struct SkipWhile<C>(pub(crate) C);

impl<T: Send + 'static, C: for<'a> Call<&'a T, Output = bool>> Step<T> for SkipWhile<C> {
    type Output = T;
    type State = bool;
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, is_open: &mut bool, value: T) -> Flow<T> {
        *is_open = *is_open || !self.0.call(&value);
        some(is_open.then_some(value))
    }
}

/// The step of `skip_last`.
#[derive(Clone, Debug)]
pub struct SkipLast(pub(crate) usize);

impl<T: Send + 'static> Step<T> for SkipLast {
    type Output = T;
    type State = Backlog<T>;
    const HAS_CLOSURE: bool = false;
    const HOLDS: bool = true;

    #[inline]
    fn next(&mut self, last: &mut Backlog<T>, value: T) -> Flow<T> {
        some(last.push_within(value, self.0))
    }
}
