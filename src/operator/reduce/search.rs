use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};

/// The step of `any` and `all`.
#[derive(Clone, Debug)]
pub struct Search<F> {
    pub(crate) predicate: F,
    /// The answer of `predicate` that settles the matter.
    pub(crate) decisive: bool,
}

impl<T, F: FnMut(&T) -> bool + Send + 'static> Step<T> for Search<F> {
    type Output = bool;
    type State = ();
    const HAS_CLOSURE: bool = true;
    const COUNT: Option<Count> = Some(Count::One);

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<bool> {
        if (self.predicate)(&value) == self.decisive {
            Flow::Last(self.decisive)
        } else {
            Flow::Skip
        }
    }

    fn complete(&mut self, (): &mut ()) -> Next<bool> {
        Some(Ok(!self.decisive))
    }
}
