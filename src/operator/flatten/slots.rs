//! The limit on how many inners are running.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::Waker;

use crate::sync::{AtomicUsize, AtomicWaker};

/// Counts the inners that the launching half has handed over and that have not been read to the end.
///
/// The launcher registers its waker and then counts again; a slot is uncounted and then wakes it.
#[derive(Default)]
pub(super) struct Slots(Option<Arc<Shared>>);

#[derive(Default)]
struct Shared {
    taken: AtomicUsize,
    launcher: AtomicWaker,
}

impl Slots {
    /// Whether no inner has ever had to wait.
    #[inline]
    pub(super) fn are_unused(&self) -> bool {
        self.0.is_none()
    }

    #[cold]
    pub(super) fn taken(&self) -> usize {
        self.0
            .as_ref()
            .map_or(0, |shared| shared.taken.load(Acquire))
    }

    pub(super) fn wake_when_freed(&self, waker: &Waker) {
        if let Some(shared) = &self.0 {
            shared.launcher.register(waker);
        }
    }

    pub(super) fn take(&mut self) -> Slot {
        let shared = self.0.get_or_insert_default();
        shared.taken.fetch_add(1, AcqRel);
        Slot(Arc::clone(shared))
    }
}

/// One inner's place. Dropping it lets another start.
pub(super) struct Slot(Arc<Shared>);

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.taken.fetch_sub(1, AcqRel);
        self.0.launcher.wake();
    }
}
