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
/// is served first. Takers hold that lock, so a sweep cannot reorder jobs.
#[derive(Default)]
pub(super) struct Queue {
    fresh: SegQueue<Job>,
    swept: CachePadded<Mutex<VecDeque<Job>>>,
    /// Set before a job leaves `fresh` for `swept`, so that the queue never looks empty meanwhile.
    has_swept: AtomicBool,
}

impl Queue {
    pub(super) fn push(&self, job: Job) {
        self.fresh.push(job);
    }

    pub(super) fn pop(&self) -> Option<Job> {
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
