//! What `src/sync.rs` names, built on loom.

mod atomic;
mod check;
mod lock;
mod queue;
mod runtime;
pub(crate) mod thread;
mod wake;

use std::time::Duration;

pub(crate) use loom::sync::atomic::fence;

pub(crate) use self::atomic::{AtomicBool, AtomicU64, AtomicUsize};
pub(crate) use self::check::check;
pub(crate) use self::lock::{Mutex, MutexGuard, OnceLock};
pub(crate) use self::queue::{Consumer, Producer, RingBuffer, SegQueue};
pub(crate) use self::runtime::{Runner, enter, spawn, spawn_blocking};
pub(crate) use self::thread::local as thread_local;
pub(crate) use self::wake::{AtomicWaker, Notify};

/// No timer fires.
pub(crate) type Sleep = std::future::Pending<()>;

pub(crate) fn sleep(_: Duration) -> Sleep {
    std::future::pending()
}

/// Loom replays each path, so time must not vary.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instant;

impl Instant {
    pub(crate) fn now() -> Self {
        Self
    }

    /// Longer than any spin, and shorter than a turn on a thread.
    pub(crate) fn elapsed(&self) -> Duration {
        Duration::from_micros(100)
    }
}
