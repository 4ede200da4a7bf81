//! Operators that read several sources at once.

pub(crate) mod join;
pub(crate) mod latest;
pub(crate) mod merge;
pub(crate) mod race;
mod woken;
pub(crate) mod zip;
