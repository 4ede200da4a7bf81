//! The lists that hooks and decorators are kept in.

use std::{fmt, mem};

/// Values in the order in which their keys were added.
#[derive(Clone)]
pub(super) struct Keyed<T>(Vec<(String, T)>);

impl<T> Keyed<T> {
    pub(super) const fn new() -> Self {
        Self(Vec::new())
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn contains(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// A replacement keeps the position. Returns the value that it replaced.
    pub(super) fn set(&mut self, key: String, value: T) -> Option<T> {
        if let Some(at) = self.position(&key) {
            return Some(mem::replace(&mut self.0[at].1, value));
        }
        self.0.push((key, value));
        None
    }

    pub(super) fn remove(&mut self, key: &str) -> Option<T> {
        self.position(key).map(|at| self.0.remove(at).1)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.iter().position(|(other, _)| other == key)
    }
}

impl<T> fmt::Debug for Keyed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = self.iter().map(|(key, _)| key);
        f.debug_list().entries(keys).finish()
    }
}
