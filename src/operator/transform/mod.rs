//! Operators that change each value.

mod map;
mod map_async;

pub(crate) use map::{Apply, Map, TryMap, Unwrapped};
pub(crate) use map_async::MapAsync;
