use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use crate::hooks;

/// A queue of users' values. They are dropped one by one, since two panics in one drop would abort.
#[derive(Debug)]
pub(super) struct Backlog<T>(VecDeque<T>);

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

impl<T> Drop for Backlog<T> {
    fn drop(&mut self) {
        while let Some(value) = self.0.pop_front() {
            hooks::contain(|| drop(value));
        }
    }
}
