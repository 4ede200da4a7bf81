//! Operators that read several sources at once.

mod merge_with;
mod zip_with;

pub(crate) use merge_with::MergeWith;
pub(crate) use zip_with::ZipWith;
