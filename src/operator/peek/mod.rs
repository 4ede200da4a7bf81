//! Operators that watch signals go by.

mod do_finally;
mod do_on_next;

pub(crate) use do_finally::DoFinally;
pub use do_finally::SignalType;
pub(crate) use do_on_next::DoOnNext;
