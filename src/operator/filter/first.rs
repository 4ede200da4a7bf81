use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// The step of `first`.
#[derive(Clone, Debug)]
pub struct First;

impl<T: Send + 'static> Step<T> for First {
    type Output = Option<T>;
    type State = ();
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<Option<T>> {
        Flow::Last(Some(value))
    }

    fn complete(&mut self, (): &mut ()) -> Next<Option<T>> {
        Some(Ok(None))
    }
}
