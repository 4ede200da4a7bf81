//! Gathering marked values into `Vec`s.

use std::collections::BTreeMap;
use std::mem;

use super::cut::Cut;
use super::overlap::Overlap;
use crate::operator::flatten::Spread;
use crate::operator::optional::some;
use crate::operator::step::{Flow, Step, Stepped};
use crate::stage::{Composed, Count, Env, Erased, Next, Publisher};

/// A batch is allocated whole up to this many values, and grows as they come beyond that.
const MAX_RESERVED: usize = 1024;

/// The recipe of a buffer whose cuts `P` marks.
pub(crate) type Buffered<P, T> = Composed<P, usize, Vec<T>>;
/// The recipe of buffers that overlap.
pub(crate) type Overlapped<P> = Spread<Stepped<P, GatherOverlapping>>;

/// Gathers the batches that `cuts` marks, of which the first is `expected` to be so long.
///
/// Erasing them costs little for each value, and keeps a long chain quick to compile.
pub(crate) fn gather<P, T>(cuts: P, expected: usize, env: Env<'_>) -> Erased<Vec<T>>
where
    P: Publisher<Item = Cut<T>>,
    T: Send + 'static,
{
    let batches = Stepped::new(cuts, Gather { expected });
    batches.subscribe(env).erase_feeding()
}

/// Adds `value` to a `batch` that is `expected` to have so many.
#[inline(always)]
pub(crate) fn push<T>(batch: &mut Vec<T>, value: T, expected: usize) {
    // By value, so that the caller's loop can keep the batch in registers.
    #[cold]
    #[inline(never)]
    fn grown<T>(mut batch: Vec<T>, value: T, expected: usize) -> Vec<T> {
        if batch.capacity() == 0 {
            batch = Vec::with_capacity(expected);
        }
        batch.push(value);
        batch
    }

    if batch.len() < batch.capacity() {
        batch.push(value);
    } else {
        *batch = grown(mem::take(batch), value, expected);
    }
}

/// It emits no empty batch.
struct Gather {
    /// The length of the last batch, or else the one that is likely.
    expected: usize,
}

impl Gather {
    #[inline(always)]
    fn push<T>(&self, batch: &mut Vec<T>, value: T) {
        push(batch, value, self.expected.min(MAX_RESERVED));
    }

    #[inline]
    fn take<T>(&mut self, batch: &mut Vec<T>) -> Option<Vec<T>> {
        self.expected = batch.len();
        (!batch.is_empty()).then(|| mem::take(batch))
    }
}

impl<T: Send + 'static> Step<Cut<T>> for Gather {
    type Output = Vec<T>;
    type State = Vec<T>;
    const HAS_CLOSURE: bool = false;
    const HOLDS: bool = true;

    // So that the mark is never built.
    #[inline(always)]
    fn next(&mut self, batch: &mut Vec<T>, cut: Cut<T>) -> Flow<Vec<T>> {
        some(match cut {
            Cut::Within(value) => {
                self.push(batch, value);
                None
            }
            Cut::After(value) => {
                self.push(batch, value);
                self.take(batch)
            }
            Cut::Before(value) => {
                let last = self.take(batch);
                self.push(batch, value);
                last
            }
            Cut::Here => self.take(batch),
        })
    }

    fn complete(&mut self, batch: &mut Vec<T>) -> Next<Vec<T>> {
        self.take(batch).map(Ok)
    }
}

/// It emits lists of batches, since several may be open at completion.
#[derive(Clone, Debug)]
pub struct GatherOverlapping;

impl<T: Clone + Send + 'static> Step<Overlap<T>> for GatherOverlapping {
    type Output = Vec<Vec<T>>;
    type State = BTreeMap<u64, Vec<T>>;
    const HAS_CLOSURE: bool = false;
    const HOLDS: bool = true;
    const COUNT: Option<Count> = Some(Count::Many);

    fn next(&mut self, open: &mut Self::State, mark: Overlap<T>) -> Flow<Vec<Vec<T>>> {
        open.extend(mark.opens.map(|id| (id, Vec::new())));
        if let Some(value) = mark.value {
            let copies = std::iter::repeat_n(value, open.len());
            open.values_mut()
                .zip(copies)
                .for_each(|(batch, copy)| batch.push(copy));
        }
        some(
            mark.closes
                .and_then(|id| open.remove(&id))
                .map(|batch| vec![batch]),
        )
    }

    fn complete(&mut self, open: &mut Self::State) -> Next<Vec<Vec<T>>> {
        Some(Ok(mem::take(open).into_values().collect()))
    }
}
