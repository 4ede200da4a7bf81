//! Operators that read several sources at once.

pub(crate) mod both;
pub(crate) mod equal;
mod head;
pub(crate) mod join;
pub(crate) mod latest;
pub(crate) mod merge;
pub(crate) mod race;
pub(crate) mod sorted;
mod woken;
pub(crate) mod zip;
