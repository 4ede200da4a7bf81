//! Operators that change each value, or the pipeline as a whole.

pub(crate) mod deferred;
mod handle;
mod index;
mod map;
mod map_async;
mod scan;
pub(crate) mod signal;
pub(crate) mod started;

pub(crate) use handle::{Converted, FilterMap, Handle, Passive};
pub(crate) use index::Index;
pub(crate) use map::{Apply, Map, TryMap, Unwrapped};
pub(crate) use map_async::MapAsync;
pub(crate) use scan::{Scan, ScanFirst};
