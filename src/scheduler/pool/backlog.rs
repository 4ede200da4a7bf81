//! Which queued job goes next when callers are giving up.
//!
//! Under overload, the oldest job is the one whose caller is about to time out, so serving in order
//! wastes nearly every thread. The sign of it is that the oldest job is cancelled while it waits.
//! Each time that happens, a *streak* begins, in which the newest jobs go first.
//!
//! Nothing starves. A job with no deadline becomes the oldest and is not cancelled, so the streak
//! runs out. Jobs then go in order until an oldest one is cancelled again, and by then all that have
//! outlived their neighbours have been served.

use std::collections::VecDeque;
use std::mem;

use crate::scheduler::Job;

/// The order in which a pool starts its jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    /// First in, first out, whatever happens.
    Strict,
    /// The same, except under overload.
    Adaptive,
}

/// Jobs that have left the lock-free queue, oldest first. The cancelled ones that its methods take
/// out are left in `shells`, to be dropped outside the lock.
pub(super) struct Backlog {
    jobs: VecDeque<Job>,
    /// How many jobs a streak has.
    streak: usize,
    left_of_streak: usize,
}

impl Backlog {
    pub(super) fn new(order: Order, takers: usize) -> Self {
        let streak = match order {
            Order::Strict => 0,
            // Long enough to bridge the gap between two timeouts, also if all takers come at once.
            Order::Adaptive => takers.saturating_mul(4).saturating_add(32),
        };
        Self {
            jobs: VecDeque::new(),
            streak,
            left_of_streak: 0,
        }
    }

    pub(super) fn extend(&mut self, newer: impl Iterator<Item = Job>) {
        self.jobs.extend(newer);
    }

    /// Takes the next job. The `newer` ones are read only in a streak, so that it empties otherwise.
    pub(super) fn take(
        &mut self,
        newer: impl Iterator<Item = Job>,
        shells: &mut Vec<Job>,
    ) -> Option<Job> {
        if self.shed_oldest(shells) {
            self.left_of_streak = self.streak;
        }
        let job = self.take_newest(newer).or_else(|| self.jobs.pop_front());
        // These were cancelled behind a live job, perhaps long ago, and so are no sign of anything.
        self.shed_oldest(shells);
        if job.is_none() {
            self.jobs = VecDeque::new();
        }
        job
    }

    pub(super) fn sweep(&mut self, shells: &mut Vec<Job>) {
        for job in mem::take(&mut self.jobs) {
            if job.is_cancelled() {
                shells.push(job);
            } else {
                self.jobs.push_back(job);
            }
        }
    }

    /// A job that has given way is passed over, or it would take its thread straight back. So is one
    /// that may wait, since it could keep older jobs from that thread for as long as it likes.
    fn take_newest(&mut self, newer: impl Iterator<Item = Job>) -> Option<Job> {
        let left = mem::take(&mut self.left_of_streak).checked_sub(1)?;
        self.extend(newer);
        let may_overtake = |job: &Job| !job.may_wait() && !job.has_given_way();
        let newest = self.jobs.iter().rposition(may_overtake)?;
        self.left_of_streak = left;
        self.jobs.remove(newest)
    }

    /// Takes out cancelled jobs until the oldest is live. Returns whether there were any.
    fn shed_oldest(&mut self, shells: &mut Vec<Job>) -> bool {
        let cancelled = self.jobs.iter().take_while(|job| job.is_cancelled());
        let count = cancelled.count();
        shells.extend(self.jobs.drain(..count));
        count > 0
    }
}
