//! The limit on how many inners are running.
//!
//! Each half of a flatten writes one count: the launching half of the slots that it has taken, and
//! the other of those that it has freed.
//!
//! A launching half with a task of its own leaves its waker and then counts again; a slot is counted
//! as freed and then wakes it. One that has none is polled again whenever its reader frees a slot.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Waker;

use crate::sync::{AtomicUsize, AtomicWaker};

/// Counts the inners that the launching half has handed over and that have not been read to the end.
#[derive(Default)]
pub(super) struct Slots {
    ever_taken: usize,
    shared: Option<Arc<Shared>>,
}

struct Shared {
    ever_freed: AtomicUsize,
    launcher: Option<AtomicWaker>,
}

impl Slots {
    /// Whether no inner has ever had to wait.
    #[inline]
    pub(super) fn are_unused(&self) -> bool {
        self.shared.is_none()
    }

    #[inline]
    pub(super) fn taken(&self) -> usize {
        self.shared.as_ref().map_or(0, |shared| {
            let freed = shared.ever_freed.load(Acquire);
            self.ever_taken.wrapping_sub(freed)
        })
    }

    #[inline]
    pub(super) fn wake_when_freed(&self, waker: &Waker) {
        if let Some(launcher) = self.shared.as_ref().and_then(|it| it.launcher.as_ref()) {
            launcher.register(waker);
        }
    }

    /// Takes a slot. The first comes with the means to free them all.
    #[inline]
    pub(super) fn take(&mut self, has_own_task: bool) -> Option<Returns> {
        self.ever_taken = self.ever_taken.wrapping_add(1);
        self.are_unused().then(|| {
            let shared = self.shared.insert(Arc::new(Shared {
                ever_freed: AtomicUsize::new(0),
                launcher: has_own_task.then(AtomicWaker::default),
            }));
            Returns(Arc::clone(shared))
        })
    }
}

/// The reader's end.
pub(super) struct Returns(Arc<Shared>);

impl Returns {
    /// Lets another inner start.
    #[inline]
    pub(super) fn free_one(&mut self) {
        let freed = self.0.ever_freed.load(Relaxed).wrapping_add(1);
        self.0.ever_freed.store(freed, Release);
        if let Some(launcher) = &self.0.launcher {
            launcher.wake();
        }
    }
}
