//! Operators that let some values through.

mod distinct;
mod first;
mod ignore;
mod keep;
mod last;
mod single;
mod skip;
mod take;
pub(crate) mod until_other;

pub(crate) use distinct::{Changes, Distinct};
pub(crate) use first::First;
pub(crate) use ignore::{Ignore, Then};
pub(crate) use keep::Filter;
pub(crate) use last::{Last, TakeLast};
pub(crate) use single::Single;
pub(crate) use skip::{Skip, SkipLast, SkipWhile};
pub(crate) use take::{Take, TakeUntil, TakeWhile};
