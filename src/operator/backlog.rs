use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use crate::hooks;

/// A queue of users' values. They are dropped one by one, since two panics in one drop would abort.
#[derive(Debug)]
pub struct Backlog<T>(VecDeque<T>);

impl<T> Backlog<T> {
    /// Adds `value`, and gives back the oldest if there would be more than `limit`.
    #[inline]
    pub(super) fn push_within(&mut self, value: T, limit: usize) -> Option<T> {
        self.0.push_back(value);
        if self.0.len() > limit {
            self.0.pop_front()
        } else {
            None
        }
    }
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Deref for Backlog<T> {
    type Target = VecDeque<T>;

    fn deref(&self) -> &VecDeque<T> {
        &self.0
    }
}

impl<T> DerefMut for Backlog<T> {
    fn deref_mut(&mut self) -> &mut VecDeque<T> {
        &mut self.0
    }
}

impl<T> Iterator for Backlog<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.pop_front()
    }
}

impl<T> Drop for Backlog<T> {
    fn drop(&mut self) {
        while let Some(value) = self.0.pop_front() {
            hooks::contain(|| drop(value));
        }
    }
}
