//! Reading a pipeline without `.await`: through callbacks, or by blocking.

mod block;
mod deliver;
mod spawn;
mod subscriber;

pub use block::Iter;
pub(crate) use block::block;
pub(crate) use spawn::{Spawned, spawn};
pub use subscriber::{Subscriber, Subscription};
pub(crate) use subscriber::{for_each, subscribe};
