use std::collections::HashSet;
use std::hash::Hash;

use crate::operator::step::{Flow, Step};

/// The step of `distinct`.
#[derive(Clone, Debug)]
pub struct Distinct<F>(pub(crate) F);

impl<T, K, F> Step<T> for Distinct<F>
where
    T: Send + 'static,
    K: Hash + Eq + Send + 'static,
    F: FnMut(&T) -> K + Send + 'static,
{
    type Output = T;
    type State = HashSet<K>;
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, seen: &mut HashSet<K>, value: T) -> Flow<T> {
        if seen.insert((self.0)(&value)) {
            Flow::Emit(value)
        } else {
            Flow::Skip
        }
    }
}

/// The step of `distinct_until_changed`.
#[derive(Clone, Debug)]
pub struct Changes<F>(pub(crate) F);

impl<T, K, F> Step<T> for Changes<F>
where
    T: Send + 'static,
    K: PartialEq + Send + 'static,
    F: FnMut(&T) -> K + Send + 'static,
{
    type Output = T;
    type State = Option<K>;
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, last: &mut Option<K>, value: T) -> Flow<T> {
        let key = Some((self.0)(&value));
        if key == *last {
            return Flow::Skip;
        }
        *last = key;
        Flow::Emit(value)
    }
}
