use crate::operator::step::{Flow, Step};

/// The step of `index`.
#[derive(Clone, Debug)]
pub struct Index;

impl<T: Send + 'static> Step<T> for Index {
    type Output = (usize, T);
    type State = usize;
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, seen: &mut usize, value: T) -> Flow<(usize, T)> {
        *seen += 1;
        Flow::Emit((*seen - 1, value))
    }
}
