//! Operators that watch signals go by.

mod checkpoint;
mod discard;
mod do_on_complete;
mod do_on_next;
mod log;
mod metrics;
pub(crate) mod tap;

pub(crate) use checkpoint::checkpoint;
pub use discard::Tracked;
pub(crate) use discard::do_on_discard;
pub(crate) use do_on_complete::DoOnComplete;
pub(crate) use do_on_next::DoOnNext;
pub(crate) use log::log;
pub(crate) use metrics::metrics;
pub use tap::{SignalType, TapEvent};
