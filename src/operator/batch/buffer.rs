use std::mem;

use crate::operator::step::{Flow, Step};

/// A batch is allocated whole up to this many values, and grows as they come beyond that.
const MAX_RESERVED: usize = 1024;

/// The step of `buffer`.
#[derive(Debug)]
pub struct Buffer<T> {
    size: usize,
    batch: Vec<T>,
}

impl<T> Buffer<T> {
    pub(crate) fn new(size: usize) -> Self {
        let batch = Vec::new();
        Self { size, batch }
    }
}

// A recipe's batch is empty, so it is `Clone` whatever `T` is.
impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::new(self.size)
    }
}

impl<T: Send + 'static> Step<T> for Buffer<T> {
    type Output = Vec<T>;
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, value: T) -> Flow<Vec<T>> {
        if self.batch.is_empty() {
            self.batch.reserve_exact(self.size.min(MAX_RESERVED));
        }
        self.batch.push(value);
        if self.batch.len() < self.size {
            return Flow::Skip;
        }
        Flow::Emit(mem::take(&mut self.batch))
    }

    fn complete(&mut self) -> Option<Vec<T>> {
        (!self.batch.is_empty()).then(|| mem::take(&mut self.batch))
    }
}
