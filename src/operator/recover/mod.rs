//! Operators that go on after an error.

mod on_error_resume;
mod policy;
mod retry;

pub(crate) use on_error_resume::OnErrorResume;
pub use policy::Retry;
pub(crate) use retry::RetryWhen;
