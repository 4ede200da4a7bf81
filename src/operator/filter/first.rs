use crate::operator::step::{Flow, Step};

/// The step of `first`.
#[derive(Clone, Debug)]
pub struct First;

impl<T: Send + 'static> Step<T> for First {
    type Output = Option<T>;
    const HAS_CLOSURE: bool = false;
    const REDUCES: bool = true;

    #[inline]
    fn next(&mut self, value: T) -> Flow<Option<T>> {
        Flow::Last(Some(value))
    }

    fn complete(&mut self) -> Option<Option<T>> {
        Some(None)
    }
}
