//! The queue of jobs.

use std::iter;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crossbeam_utils::CachePadded;

use super::backlog::{Backlog, Order};
use crate::scheduler::Job;
use crate::sync::{AtomicBool, Mutex, SegQueue};

/// First in, first out, until callers give up: see [`Backlog`]. Submitters take no lock.
///
/// Nothing can be seen in `fresh` or taken from its middle, so when jobs are cancelled they all move
/// to `backlog`, which is served first. A lone taker always holds that lock, so that the move cannot
/// reorder its jobs.
pub(super) struct Queue {
    has_one_taker: bool,
    order: Order,
    fresh: SegQueue<Job>,
    backlog: CachePadded<Mutex<Backlog>>,
    /// Set before a job leaves `fresh` for `backlog`, so that the queue never looks empty meanwhile.
    has_backlog: AtomicBool,
}

impl Queue {
    pub(super) fn new(order: Order, takers: usize) -> Self {
        Self {
            has_one_taker: takers == 1,
            order,
            fresh: SegQueue::new(),
            backlog: Mutex::new(Backlog::new(order, takers)).into(),
            has_backlog: AtomicBool::new(false),
        }
    }

    pub(super) fn push(&self, job: Job) {
        self.fresh.push(job);
    }

    pub(super) fn pop(&self) -> Option<Job> {
        let lone_taker = self.has_one_taker.then(|| self.backlog.lock());
        if !self.has_backlog.load(SeqCst) {
            return self.fresh.pop();
        }
        drop(lone_taker);
        self.pop_backlog()
    }

    #[cold]
    fn pop_backlog(&self) -> Option<Job> {
        // Declared first, and so dropped after the guard.
        let mut shells = Vec::new();
        let mut backlog = self.backlog.lock();
        // Another taker may have emptied it, and no job may move while the flag is clear.
        if self.has_backlog.load(SeqCst) {
            if let Some(job) = backlog.take(self.drain_fresh(), &mut shells) {
                return Some(job);
            }
            self.has_backlog.store(false, SeqCst);
        }
        self.fresh.pop()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fresh.is_empty() && !self.has_backlog.load(SeqCst)
    }

    /// A queued job has been cancelled, so the takers are to watch for overload.
    pub(super) fn note_abandoned(&self) {
        if self.order == Order::Adaptive && !self.has_backlog.load(Relaxed) {
            self.gather(|_| {});
        }
    }

    /// Drops the cancelled jobs.
    pub(super) fn sweep(&self) {
        let mut shells = Vec::new();
        self.gather(|backlog| backlog.sweep(&mut shells));
    }

    /// Moves every job to the backlog, and `then` shows that.
    fn gather(&self, then: impl FnOnce(&mut Backlog)) {
        let mut backlog = self.backlog.lock();
        self.has_backlog.store(true, SeqCst);
        backlog.extend(self.drain_fresh());
        then(&mut backlog);
    }

    /// Ends although submitters go on.
    fn drain_fresh(&self) -> impl Iterator<Item = Job> {
        iter::from_fn(|| self.fresh.pop()).take(self.fresh.len())
    }
}
