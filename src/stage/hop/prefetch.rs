use crate::error::{Error, nonzero};

/// How far a stage may run ahead of its reader, as the size of its ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Prefetch(u16);

impl Prefetch {
    /// The ring is allocated whole, so its size is cut to what a `u16` holds.
    pub(crate) fn new(values: usize) -> Result<Self, Error> {
        // Two values wait outside the ring: one in the mailbox, and one in the writer's hand.
        let slots = nonzero("prefetch", values)?.saturating_sub(2).max(1);
        Ok(Self(slots.try_into().unwrap_or(u16::MAX)))
    }

    #[inline]
    pub(super) fn slots(self) -> usize {
        self.0.into()
    }

    /// How many slots the reader frees before it wakes the writer: a power of two.
    #[inline]
    pub(super) fn batch(self) -> usize {
        1 << self.0.ilog2().saturating_sub(1)
    }
}

impl Default for Prefetch {
    #[inline]
    fn default() -> Self {
        Self(256)
    }
}
