//! Operators that let some values through.

mod first;
mod keep;
mod last;
mod take;

pub(crate) use first::First;
pub(crate) use keep::Filter;
pub(crate) use last::Last;
pub(crate) use take::Take;
