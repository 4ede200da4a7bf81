use crate::operator::call::Call;
use crate::operator::step::{Flow, Step};

/// The step of `do_on_next`.
#[derive(Clone, Debug)]
pub struct DoOnNext<C>(pub(crate) C);

impl<T: Send + 'static, C: for<'a> Call<&'a T, Output = ()>> Step<T> for DoOnNext<C> {
    type Output = T;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<T> {
        self.0.call(&value);
        Flow::Emit(value)
    }
}
