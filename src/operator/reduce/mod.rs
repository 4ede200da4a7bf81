//! Operators that make one value out of all of them.

mod collect_list;
mod count;
mod fold;

pub(crate) use collect_list::CollectList;
pub(crate) use count::Tally;
pub(crate) use fold::Fold;
