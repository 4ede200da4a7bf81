//! A queue that is filled and read in batches.

use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};

use crate::hooks;
use crate::operator::batch::buffer::push;
use crate::stage::Consumer;

/// Two stacks, since pushing and popping those costs half of what a ring does.
pub(super) struct Batches<T> {
    /// The older values, oldest last.
    pub(super) front: Vec<T>,
    /// The newer ones, oldest first.
    pub(super) back: Vec<T>,
}

impl<T> Batches<T> {
    pub(super) fn new() -> Self {
        Self {
            front: Vec::new(),
            back: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.front.len() + self.back.len()
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<T> {
        if self.front.is_empty() {
            mem::swap(&mut self.front, &mut self.back);
            self.front.reverse();
        }
        self.front.pop()
    }
}

/// One by one, since two panics in one drop would abort.
impl<T> Drop for Batches<T> {
    fn drop(&mut self) {
        while let Some(value) = self.pop() {
            hooks::contain(|| drop(value));
        }
    }
}

/// Pushes values until `batch` has `limit`.
pub(super) struct Filling<'a, T> {
    pub(super) batch: &'a mut Vec<T>,
    pub(super) limit: usize,
    /// The capacity that `batch` is given if it has none.
    pub(super) expected: usize,
}

impl<T> Consumer<T> for Filling<'_, T> {
    #[inline(always)]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        push(self.batch, value, self.expected);
        if self.batch.len() < self.limit {
            Continue(())
        } else {
            Break(())
        }
    }
}
