//! Marking the ends of batches that follow one another.

use std::task::Poll;

use crate::operator::prefetch::{Tended, tending};
use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Env, Erased, Publisher, Source};

/// A value, the end of a batch, or both.
#[derive(Debug)]
pub enum Cut<T> {
    Within(T),
    /// The value is the last of its batch.
    After(T),
    /// The value is the first of a new batch.
    Before(T),
    Here,
}

/// Cuts after this many values.
#[derive(Clone, Debug)]
pub struct BySize(pub(crate) usize);

impl<T: Send + 'static> Step<T> for BySize {
    type Output = Cut<T>;
    type State = usize;
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, count: &mut usize, value: T) -> Flow<Cut<T>> {
        Flow::Emit(self.cut(count, value))
    }
}

impl BySize {
    #[inline]
    pub(super) fn cut<T>(&self, count: &mut usize, value: T) -> Cut<T> {
        *count += 1;
        if *count < self.0 {
            return Cut::Within(value);
        }
        *count = 0;
        Cut::After(value)
    }
}

/// What a predicate's answer means.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    Until,
    UntilBefore,
    While,
}

#[derive(Clone, Debug)]
pub struct ByPredicate<F>(pub(crate) Rule, pub(crate) F);

impl<T: Send + 'static, F: FnMut(&T) -> bool + Send + 'static> Step<T> for ByPredicate<F> {
    type Output = Cut<T>;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<Cut<T>> {
        Flow::Emit(match (self.0, (self.1)(&value)) {
            (Rule::Until, true) => Cut::After(value),
            (Rule::UntilBefore, true) => Cut::Before(value),
            (Rule::While, false) => Cut::Here,
            _ => Cut::Within(value),
        })
    }
}

/// Cuts before each value whose key differs from the last.
#[derive(Clone, Debug)]
pub struct ByKey<F>(pub(crate) F);

impl<T, K, F> Step<T> for ByKey<F>
where
    T: Send + 'static,
    K: PartialEq + Send + 'static,
    F: FnMut(&T) -> K + Send + 'static,
{
    type Output = Cut<T>;
    type State = Option<K>;
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, key: &mut Option<K>, value: T) -> Flow<Cut<T>> {
        let last = key.replace((self.0)(&value));
        Flow::Emit(if last.is_some() && last != *key {
            Cut::Before(value)
        } else {
            Cut::Within(value)
        })
    }
}

/// Cuts at each value of `boundary`, and completes with it.
pub(crate) fn by_boundary<P: Publisher, S: Source>(
    upstream: P,
    boundary: S,
    env: Env<'_>,
) -> Erased<Cut<P::Item>> {
    let mut boundary = Tended::start(boundary, env);
    let stage = env.close(upstream).counted(Count::Many);
    tending(stage, env, move |upstream, cx| match boundary.watch(cx) {
        Poll::Pending => upstream.poll(cx).map_ok(Cut::Within),
        ready => ready.map_ok(|_| Cut::Here),
    })
}
