//! Operators that watch signals go by.

mod checkpoint;
mod discard;
mod do_on_complete;
mod do_on_next;
mod log;
pub(crate) mod tap;

pub(crate) use checkpoint::checkpoint;
pub use discard::Tracked;
pub(crate) use discard::do_on_discard;
pub(crate) use do_on_complete::DoOnComplete;
pub(crate) use do_on_next::DoOnNext;
pub(crate) use log::log;
pub use tap::{Event, SignalType};
