//! Work that comes as one job after another, and that a graceful disposal waits for as a whole.

use std::sync::atomic::Ordering::SeqCst;

use super::Scheduler;

/// While it lives the scheduler is not idle, and jobs that are its sequels may be admitted.
#[derive(Debug)]
pub(crate) struct Enrolment(Scheduler);

impl Enrolment {
    /// `None` if the scheduler has closed.
    pub(crate) fn new(scheduler: &Scheduler) -> Option<Self> {
        // Counted first: a graceful disposal closes and then waits for the count to fall.
        scheduler.core().enrolled.fetch_add(1, SeqCst);
        Some(Self(scheduler.clone())).filter(|_| !scheduler.core().is_closed())
    }
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        let core = self.0.core();
        core.enrolled.fetch_sub(1, SeqCst);
        core.load.notify();
    }
}
