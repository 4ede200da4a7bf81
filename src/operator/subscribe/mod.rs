//! Reading a pipeline without `.await`: through callbacks, into a sink, or by blocking.

mod block;
mod deliver;
mod forward;
mod spawn;
mod subscriber;

pub use block::Iter;
pub(crate) use block::block;
pub(crate) use forward::{Verbatim, forward};
pub(crate) use spawn::{Spawned, spawn};
pub use subscriber::{Subscriber, Subscription};
pub(crate) use subscriber::{for_each, subscribe};
