//! What our protocols are built from.
//!
//! The models in `tests/models` compile this crate with another module in place of this one, so a
//! checker sees each use of what is named here, and nothing else.

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};
pub(crate) use std::sync::{MutexGuard, OnceLock};
use std::sync::{PoisonError, TryLockError};
pub(crate) use std::time::Instant;
pub(crate) use std::{thread, thread_local};

pub(crate) use crossbeam_queue::SegQueue;
pub(crate) use futures::task::AtomicWaker;
pub(crate) use rtrb::{Consumer, Producer, RingBuffer};
use tokio::runtime::{EnterGuard, Handle};
pub(crate) use tokio::sync::Notify;
pub(crate) use tokio::time::{Sleep, sleep};

/// A mutex without poisoning. Our critical sections leave their data whole at every step, so a
/// poisoned lock is still good.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if it is held.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

#[inline]
pub(crate) fn enter(runtime: &Handle) -> EnterGuard<'_> {
    runtime.enter()
}

#[inline]
pub(crate) fn spawn(runtime: &Handle, task: impl Future<Output = ()> + Send + 'static) {
    runtime.spawn(task);
}

pub(crate) fn spawn_blocking(runtime: &Handle, task: impl FnOnce() + Send + 'static) {
    runtime.spawn_blocking(task);
}
