use crate::operator::call::Call;
use crate::operator::step::{Flow, Step};

/// The step of `filter`.
#[derive(Clone, Debug)]
pub struct Filter<C>(pub(crate) C);

impl<T: Send + 'static, C: for<'a> Call<&'a T, Output = bool>> Step<T> for Filter<C> {
    type Output = T;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<T> {
        if self.0.call(&value) {
            Flow::Emit(value)
        } else {
            Flow::Skip
        }
    }
}
