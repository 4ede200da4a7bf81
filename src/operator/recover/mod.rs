//! Operators that go on after an error, or subscribe again.

mod backoff;
mod companion;
pub(crate) mod on_error;
mod policy;
pub(crate) mod repeat;
mod retry;

pub use policy::{Retry, RetrySignal};
pub(crate) use retry::{retry, retry_when};
