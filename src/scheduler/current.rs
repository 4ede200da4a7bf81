//! What kind of task this thread is running.

use std::cell::Cell;

use crate::sync::thread_local;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Current {
    /// None of ours.
    Outside,
    /// A task at home.
    Home,
    /// A job of the scheduler with this id.
    Scheduler(usize),
}

thread_local! {
    static CURRENT: Cell<Current> = const { Cell::new(Current::Outside) };
}

impl Current {
    #[inline]
    pub(crate) fn get() -> Self {
        CURRENT.get()
    }

    #[inline]
    pub(crate) fn is_scheduler() -> bool {
        matches!(Self::get(), Self::Scheduler(_))
    }

    /// Runs `f`, which does not unwind, as this kind of task.
    #[inline(always)]
    pub(super) fn run<R>(self, f: impl FnOnce() -> R) -> R {
        let outer = CURRENT.replace(self);
        let output = f();
        CURRENT.set(outer);
        output
    }
}

/// Whether this thread drives other tasks, and so must never block.
pub(crate) fn is_tokio_worker() -> bool {
    tokio::runtime::worker_index().is_some()
}
