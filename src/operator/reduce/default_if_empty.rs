use crate::operator::step::{Flow, Step};
use crate::stage::Next;

/// The step of a Flux's `default_if_empty`.
#[derive(Clone, Debug)]
pub struct DefaultIfEmpty<T>(pub(crate) Option<T>);

impl<T: Send + 'static> Step<T> for DefaultIfEmpty<T> {
    type Output = T;
    type State = ();
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<T> {
        self.0 = None;
        Flow::Emit(value)
    }

    fn complete(&mut self, (): &mut ()) -> Next<T> {
        self.0.take().map(Ok)
    }
}
