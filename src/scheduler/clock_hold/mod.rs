//! Keeping Tokio's paused clock still while a job runs on another thread.
//!
//! A paused runtime jumps to its next timer whenever it is idle, so every timeout would beat every
//! job. An unfinished `spawn_blocking` is the one thing that stops it.

#[cfg(not(feature = "test-util"))]
mod disabled;
#[cfg(feature = "test-util")]
mod enabled;

#[cfg(not(feature = "test-util"))]
pub(crate) use self::disabled::*;
#[cfg(feature = "test-util")]
pub(crate) use self::enabled::*;
