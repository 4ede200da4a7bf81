//! The trait between a scheduler and its threads.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use tokio::runtime::Handle;

use super::line::Line;
use super::{TaskEvent, ThreadCounts, park};
use crate::Error;

/// Finds threads for jobs. Implement it to put a [`Scheduler`](super::Scheduler) on your own pool.
///
/// The scheduler does the rest: limits, delays, cancellation, context, panics and disposal.
///
/// ```
/// use tokio_flux::schedulers::{self, Executor, Job};
/// use tokio_flux::Mono;
///
/// struct OnRayon;
///
/// impl Executor for OnRayon {
///     fn execute(&self, job: Job) {
///         rayon::spawn(|| job.run());
///     }
///
///     fn parallelism(&self) -> usize {
///         rayon::current_num_threads()
///     }
/// }
///
/// let index = Mono::from_supplier(rayon::current_thread_index)
///     .subscribe_on(schedulers::from_executor(OnRayon))
///     .block()?;
/// assert!(index.is_some());
/// # Ok::<_, tokio_flux::Error>(())
/// ```
pub trait Executor: Send + Sync + 'static {
    /// Arranges for `job` to run. It may be called from any thread, also from within a job.
    fn execute(&self, job: Job);

    /// The most jobs that run at once.
    fn parallelism(&self) -> usize;

    /// Says that a job has been cancelled before it started.
    ///
    /// If that keeps happening to the oldest, callers are timing out, and only the newest jobs can
    /// still be done in time. A [decorator](crate::schedulers::set_decorator) is not told.
    fn abandoned(&self) {}

    /// Drops the queued jobs that are [cancelled](Job::is_cancelled).
    ///
    /// Without it they keep a little memory, and those of a disposed scheduler are not told so,
    /// until a thread takes them.
    fn sweep(&self) {}

    /// Lets the threads end, without waiting for them. It may be called more than once.
    fn shutdown(&self) {}

    /// The threads started and ended so far.
    fn threads(&self) -> ThreadCounts {
        ThreadCounts::default()
    }

    /// The Tokio runtime whose tasks the jobs are, if any.
    fn runtime(&self) -> Option<&Handle> {
        None
    }

    /// Whether a job may call [`wait`](Self::wait). By default, only if that leaves another thread.
    fn can_wait(&self) -> bool {
        self.parallelism() > 1
    }

    /// Blocks the calling job until `event`, and lets other jobs run in its place if it can.
    ///
    /// The scheduler does not count on that: it keeps one thread clear of `Flux::blocking` producers.
    fn wait(&self, event: Pin<&mut dyn Future<Output = ()>>) {
        park::block_on(event);
    }

    /// Tells a [decorator](crate::schedulers::set_decorator) what has become of a task, also of one
    /// that never had a job. It is called on the thread where that happened, and should be quick.
    fn observe(&self, _event: &TaskEvent) {}
}

/// One run of a task. Dropping it unrun fails the task with `Disposed`.
pub struct Job(Option<Arc<dyn Runnable>>);

impl Job {
    pub(super) fn new(task: Arc<dyn Runnable>) -> Self {
        Self(Some(task))
    }

    /// Runs the job on this thread. It does not panic.
    pub fn run(mut self) {
        if let Some(task) = self.0.take() {
            task.run();
        }
    }

    /// Fails the task with `error` instead of running it.
    pub fn reject(mut self, error: Error) {
        if let Some(task) = self.0.take() {
            task.discard(Some(error));
        }
    }

    /// The runtime that the job wants entered, if it is a pipeline's.
    pub(super) fn home(&self) -> Option<&Handle> {
        self.0.as_ref()?.home()
    }

    /// The line that the job belongs in, if it is a worker's.
    pub(super) fn line(&self) -> Option<&Arc<Line>> {
        self.0.as_ref()?.line()
    }

    /// Whether its task has just given up a thread to let other jobs run.
    pub(super) fn has_given_way(&self) -> bool {
        self.0.as_ref().is_some_and(|task| task.has_given_way())
    }

    /// Whether it may hold its thread while it waits for other work.
    pub(super) fn may_wait(&self) -> bool {
        self.0.as_ref().is_some_and(|task| task.may_wait())
    }

    /// Cancels its task.
    pub(super) fn cancel(mut self) {
        if let Some(task) = self.0.take() {
            task.cancel();
        }
    }

    /// Whether nothing is left to run, so that the job may as well be dropped.
    pub fn is_cancelled(&self) -> bool {
        self.0.as_ref().is_none_or(|task| task.is_cancelled())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Some(task) = self.0.take() {
            task.discard(None);
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").finish_non_exhaustive()
    }
}

/// What a [`Job`] points to.
pub(super) trait Runnable: Send + Sync {
    fn run(self: Arc<Self>);

    /// Its job will not run, for `reason` or else because the executor has shut down.
    fn discard(self: Arc<Self>, reason: Option<Error>);

    fn is_cancelled(&self) -> bool;

    fn has_given_way(&self) -> bool;

    fn may_wait(&self) -> bool {
        false
    }

    fn cancel(self: Arc<Self>) {}

    fn home(&self) -> Option<&Handle> {
        None
    }

    fn line(&self) -> Option<&Arc<Line>> {
        None
    }

    /// Its scheduler has been disposed. Returns whether it was neither queued nor running.
    fn abort(self: Arc<Self>) -> bool {
        false
    }
}

/// The executor of `immediate`.
pub(super) struct Immediate;

impl Executor for Immediate {
    fn execute(&self, job: Job) {
        job.run();
    }

    fn parallelism(&self) -> usize {
        usize::MAX
    }

    fn can_wait(&self) -> bool {
        false
    }
}

/// Stands in for a shared scheduler that could not be started, and gives each job the reason.
pub(super) struct Unavailable(pub(super) Error);

impl Executor for Unavailable {
    fn execute(&self, job: Job) {
        job.reject(self.0.clone());
    }

    fn parallelism(&self) -> usize {
        usize::MAX
    }
}
