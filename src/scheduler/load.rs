//! The count of queued and running jobs.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::{AtomicU64, AtomicUsize, Notify};

/// A bounded count, kept as two totals so that submitters and runners share no cache line.
///
/// A watcher announces itself and then reads the totals; a leaver adds to its total and then
/// looks for watchers. All four steps are sequentially consistent, so one sees the other.
pub(super) struct Load {
    capacity: u64,
    entry: CachePadded<Entry>,
    left: CachePadded<AtomicU64>,
    watchers: AtomicUsize,
    changed: Notify,
    /// Those who wait for room take turns, first come, first served.
    line: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Entry {
    entered: AtomicU64,
    /// A past value of `left`. The true one is read only when this one says "full".
    left_at_least: AtomicU64,
}

impl Load {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity: capacity as u64,
            entry: CachePadded::default(),
            left: CachePadded::default(),
            watchers: AtomicUsize::new(0),
            changed: Notify::new(),
            line: tokio::sync::Mutex::new(()),
        }
    }

    pub(super) fn get(&self) -> usize {
        // In this order the result is never too low.
        let left = self.left.load(SeqCst);
        (self.entry.entered.load(SeqCst) - left) as usize
    }

    /// How many jobs have ended so far.
    pub(super) fn ended(&self) -> u64 {
        self.left.load(Relaxed)
    }

    /// Counts a new job, if there is room and nobody is waiting for it.
    #[inline]
    pub(super) fn try_enter(&self) -> bool {
        let overtakes = self.watchers.load(Relaxed) > 0 && self.line.try_lock().is_err();
        !overtakes && self.take_room()
    }

    /// Counts a new job as soon as there is room.
    pub(super) async fn enter(&self) {
        let _turn = self.line.lock().await;
        self.until(|| self.take_room()).await;
    }

    /// Counts a job that cannot be refused.
    pub(super) fn force_enter(&self) {
        self.entry.entered.fetch_add(1, SeqCst);
    }

    #[inline]
    pub(super) fn leave(&self) {
        self.left.fetch_add(1, SeqCst);
        self.notify();
    }

    #[inline]
    pub(super) fn notify(&self) {
        if self.watchers.load(SeqCst) > 0 {
            self.changed.notify_waiters();
        }
    }

    /// Waits until `done`, trying it again after each `leave` or `notify`.
    pub(super) async fn until(&self, mut done: impl FnMut() -> bool) {
        self.watchers.fetch_add(1, SeqCst);
        let _watching = Watching(&self.watchers);
        loop {
            let changed = self.changed.notified();
            if done() {
                return;
            }
            changed.await;
        }
    }

    #[inline]
    fn take_room(&self) -> bool {
        let Entry {
            entered,
            left_at_least,
        } = &*self.entry;
        let fits = |entered: u64, left: u64| entered.saturating_sub(left) < self.capacity;
        let add_one = |entered: u64| {
            if !fits(entered, left_at_least.load(Relaxed)) {
                let left = self.left.load(SeqCst);
                left_at_least.store(left, Relaxed);
                if !fits(entered, left) {
                    return None;
                }
            }
            Some(entered + 1)
        };
        entered.fetch_update(SeqCst, SeqCst, add_one).is_ok()
    }
}

struct Watching<'a>(&'a AtomicUsize);

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
