//! TCP servers and clients on loopback, tested through the public API.

mod accepting;
mod client;
mod closing;
mod frames;
mod limits;
#[cfg(target_os = "linux")]
mod os;
#[path = "../schedulers/support/process.rs"]
mod process;
mod shutdown;
mod support;
mod threads;
