//! Running tasks one at a time, in order, on any scheduler.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use super::line::Line;
use super::{Disposable, Scheduler, direct, periodic};
use crate::{Error, ErrorKind};

/// Runs its tasks one at a time and in order, on a scheduler's threads and within its limits.
///
/// It holds no thread between tasks. Dropping it lets its tasks run.
///
/// ```
/// use tokio_flux::schedulers;
///
/// let worker = schedulers::bounded_elastic().create_worker();
/// let (sender, receiver) = std::sync::mpsc::channel();
/// for n in 0..3 {
///     let sender = sender.clone();
///     worker.schedule(move || sender.send(n).unwrap())?;
/// }
/// assert!(receiver.iter().take(3).eq(0..3));
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[derive(Clone)]
pub struct Worker {
    scheduler: Scheduler,
    line: Arc<Line>,
}

impl Worker {
    pub(super) fn new(scheduler: Scheduler) -> Self {
        let line = Line::new(scheduler.core());
        Self { scheduler, line }
    }

    /// Runs `task` after those before it. See [`Scheduler::schedule`].
    #[track_caller]
    pub fn schedule(&self, task: impl FnOnce() + Send + 'static) -> Result<Disposable, Error> {
        self.schedule_after(Duration::ZERO, task)
    }

    /// Puts `task` in line after `delay`. See [`Scheduler::schedule_after`].
    #[track_caller]
    pub fn schedule_after(
        &self,
        delay: Duration,
        task: impl FnOnce() + Send + 'static,
    ) -> Result<Disposable, Error> {
        let line = Some(self.open_line()?);
        direct::schedule(self.scheduler.core(), line, delay, task, Location::caller())
    }

    /// Puts `task` in line again and again. See [`Scheduler::schedule_periodically`].
    #[track_caller]
    pub fn schedule_periodically(
        &self,
        first_delay: Duration,
        period: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<Disposable, Error> {
        let (line, site) = (Some(self.open_line()?), Location::caller());
        periodic::schedule(self.scheduler.core(), line, first_delay, period, task, site)
    }

    /// Cancels this worker's queued, delayed and periodic tasks, and refuses new ones.
    pub fn dispose(&self) {
        self.line.dispose();
    }

    /// Whether this worker or its scheduler has been disposed.
    pub fn is_disposed(&self) -> bool {
        self.line.is_disposed() || self.scheduler.is_disposed()
    }

    fn open_line(&self) -> Result<&Arc<Line>, Error> {
        if self.line.is_disposed() {
            return Err(Error::of(ErrorKind::Disposed, "the worker is disposed"));
        }
        Ok(&self.line)
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Worker").field(&self.scheduler).finish()
    }
}
