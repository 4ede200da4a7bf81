//! What flows through the pipelines, and the checksum of it.

use std::hash::Hash;
use std::hint::black_box;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Integer,
    Text,
    Buffer,
}

/// What a pipeline emits.
pub(crate) trait Output: Send + 'static {
    /// A cheap number that depends on the value.
    fn key(&self) -> u64;
}

/// What a source emits.
pub(crate) trait Item: Output + Clone + Eq + Hash + Sync + Unpin {
    const KIND: Kind;
    /// Whether it is tried with every interface. A constant, so that the rest is not compiled.
    const IS_CROSSED: bool = matches!(Self::KIND, Kind::Integer);

    fn new(n: u64) -> Self;

    /// A cheap change, in place.
    fn touch(self) -> Self;
}

/// Adds `value` to a checksum. The compiler must really make the value.
#[inline]
pub(crate) fn tally(sum: u64, value: impl Output) -> u64 {
    sum.wrapping_add(black_box(value).key())
}

impl Output for u64 {
    fn key(&self) -> u64 {
        *self
    }
}

impl Item for u64 {
    const KIND: Kind = Kind::Integer;

    fn new(n: u64) -> Self {
        n
    }

    fn touch(self) -> Self {
        self.wrapping_mul(3)
    }
}

impl Output for String {
    fn key(&self) -> u64 {
        self.bytes().next_back().map_or(0, u64::from)
    }
}

impl Item for String {
    const KIND: Kind = Kind::Text;

    fn new(n: u64) -> Self {
        format!("item {n}")
    }

    fn touch(mut self) -> Self {
        self[..1].make_ascii_uppercase();
        self
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Buffer(Vec<u8>);

impl Output for Buffer {
    fn key(&self) -> u64 {
        self.0[0].into()
    }
}

impl Item for Buffer {
    const KIND: Kind = Kind::Buffer;

    fn new(n: u64) -> Self {
        Self(vec![n as u8; 4096])
    }

    fn touch(mut self) -> Self {
        self.0[0] = self.0[0].wrapping_mul(3);
        self
    }
}

impl Output for usize {
    fn key(&self) -> u64 {
        *self as u64
    }
}

impl<A: Output, B: Output> Output for (A, B) {
    fn key(&self) -> u64 {
        self.0.key().wrapping_add(self.1.key())
    }
}

/// It does not depend on where the batches are cut, which may go by the clock.
impl<T: Output> Output for Vec<T> {
    fn key(&self) -> u64 {
        self.iter().map(T::key).fold(0, u64::wrapping_add)
    }
}
