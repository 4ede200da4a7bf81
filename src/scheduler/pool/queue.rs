//! The queue of jobs.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::{iter, mem};

use crossbeam_queue::SegQueue;
use crossbeam_utils::CachePadded;

use crate::scheduler::Job;
use crate::sync::Mutex;

/// First in, first out. Submitters take no lock.
///
/// Nothing can be taken from the middle of `fresh`, so a sweep moves its live jobs to `swept`, which
/// is served first. A lone taker always holds that lock, so that a sweep cannot reorder its jobs.
pub(super) struct Queue {
    has_one_taker: bool,
    fresh: SegQueue<Job>,
    swept: CachePadded<Mutex<VecDeque<Job>>>,
    /// Set before a job leaves `fresh` for `swept`, so that the queue never looks empty meanwhile.
    has_swept: AtomicBool,
}

impl Queue {
    pub(super) fn new(takers: usize) -> Self {
        Self {
            has_one_taker: takers == 1,
            fresh: SegQueue::new(),
            swept: CachePadded::default(),
            has_swept: AtomicBool::new(false),
        }
    }

    pub(super) fn push(&self, job: Job) {
        self.fresh.push(job);
    }

    pub(super) fn pop(&self) -> Option<Job> {
        if !self.has_one_taker && !self.has_swept.load(SeqCst) {
            return self.fresh.pop();
        }
        let mut swept = self.swept.lock();
        if self.has_swept.load(SeqCst) {
            match swept.pop_front() {
                Some(job) => return Some(job),
                None => *swept = VecDeque::new(),
            }
            self.has_swept.store(false, SeqCst);
        }
        self.fresh.pop()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fresh.is_empty() && !self.has_swept.load(SeqCst)
    }

    /// Drops the cancelled jobs.
    pub(super) fn sweep(&self) {
        let mut swept = self.swept.lock();
        self.has_swept.store(true, SeqCst);
        let fresh = iter::from_fn(|| self.fresh.pop()).take(self.fresh.len());
        let jobs = mem::take(&mut *swept).into_iter().chain(fresh);
        let (cancelled, live): (VecDeque<_>, _) = jobs.partition(Job::is_cancelled);
        *swept = live;
        drop(swept);
        drop(cancelled);
    }
}
