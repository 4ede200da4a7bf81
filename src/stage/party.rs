//! Who is reading a pipeline.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::sync::thread_local;

thread_local! {
    /// Zero until it is asked for. It is cheaper to read than a `ThreadId`.
    static THREAD: Cell<usize> = const { Cell::new(0) };
}

/// A Tokio task, or a thread that is running none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Party {
    Task(tokio::task::Id),
    Thread(usize),
    /// A pipeline that runs on its own, with no reader.
    Alone(usize),
}

impl Party {
    #[inline]
    pub(crate) fn current() -> Self {
        tokio::task::try_id().map_or_else(Self::thread, Self::Task)
    }

    pub(super) fn alone() -> Self {
        Self::Alone(number())
    }

    fn thread() -> Self {
        if THREAD.get() == 0 {
            THREAD.set(number());
        }
        Self::Thread(THREAD.get())
    }
}

fn number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Relaxed)
}
