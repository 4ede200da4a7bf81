//! Operators that make one value out of all of them.

mod collect;
mod count;
mod default_if_empty;
mod fold;
mod search;

pub(crate) use collect::Collect;
pub(crate) use count::Tally;
pub(crate) use default_if_empty::DefaultIfEmpty;
pub(crate) use fold::{Fold, Reduce};
pub(crate) use search::Search;
