use crate::operator::call::Call;
use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// The step of `do_on_complete`.
#[derive(Clone, Debug)]
pub struct DoOnComplete<C>(pub(crate) C);

impl<T: Send + 'static, C: Call<(), Output = ()>> Step<T> for DoOnComplete<C> {
    type Output = T;
    type State = ();
    const HAS_CLOSURE: bool = true;
    const COUNT: Option<Count> = Some(Count::Many);

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<T> {
        Flow::Emit(value)
    }

    fn complete(&mut self, (): &mut ()) -> Next<T> {
        self.0.call(());
        None
    }
}
