use crate::operator::step::{Flow, Step};

/// The step of `block_last`.
#[derive(Debug)]
pub(crate) struct Last<T>(pub(crate) Option<T>);

impl<T: Send + 'static> Step<T> for Last<T> {
    type Output = Option<T>;
    const HAS_CLOSURE: bool = false;
    const REDUCES: bool = true;

    #[inline]
    fn next(&mut self, value: T) -> Flow<Option<T>> {
        self.0 = Some(value);
        Flow::Skip
    }

    fn complete(&mut self) -> Option<Option<T>> {
        Some(self.0.take())
    }
}
