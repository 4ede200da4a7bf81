//! Running tasks one at a time, in order, on any scheduler.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use super::core::Core;
use super::executor::Runnable;
use super::pacer::SLICE;
use super::timer::Clock;
use super::{Disposable, Job, Scheduler, direct, periodic};
use crate::sync::Mutex;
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
        let line = Arc::new(Line {
            core: Arc::downgrade(&scheduler.core),
            state: Mutex::default(),
        });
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
        direct::schedule(&self.scheduler, line, delay, task, Location::caller())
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
        periodic::schedule(&self.scheduler, line, first_delay, period, task, site)
    }

    /// Cancels this worker's queued, delayed and periodic tasks, and refuses new ones.
    pub fn dispose(&self) {
        let mut state = self.line.state.lock();
        state.disposed = true;
        let tasks = mem::take(&mut state.tasks);
        drop(state);
        // Newest first, so that no task runs after an earlier one was cancelled.
        tasks.iter().rev().for_each(Disposable::dispose);
    }

    /// Whether this worker or its scheduler has been disposed.
    pub fn is_disposed(&self) -> bool {
        self.line.state.lock().disposed || self.scheduler.is_disposed()
    }

    fn open_line(&self) -> Result<&Arc<Line>, Error> {
        if self.line.state.lock().disposed {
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

/// A worker's jobs. The line is itself one job of the executor while it has any.
///
/// `active` is set by the push that finds it clear, which submits the line, and cleared by the run
/// that finds no job. Both hold the lock, so no job is left behind.
pub(crate) struct Line {
    core: Weak<Core>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    active: bool,
    disposed: bool,
    /// Every unfinished task, and some finished ones.
    tasks: Vec<Disposable>,
    /// The length of `tasks` at which finished tasks and cancelled jobs are cleared out.
    prune_at: usize,
}

impl Line {
    /// Makes `task` one of those that disposing the worker cancels.
    pub(super) fn adopt(&self, task: &Disposable) {
        let mut state = self.state.lock();
        if state.disposed {
            drop(state);
            return task.dispose();
        }
        state.tasks.push(task.clone());
        if state.tasks.len() > state.prune_at {
            state.tasks.retain(|task| !task.is_disposed());
            state.prune_at = 2 * state.tasks.len() + 16;
            drop(state);
            self.sweep();
        }
    }

    pub(super) fn push(self: &Arc<Self>, job: Job) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        if !mem::replace(&mut state.active, true) {
            drop(state);
            self.submit();
        }
    }

    fn submit(self: &Arc<Self>) {
        if let Some(core) = self.core.upgrade() {
            core.executor.execute(Job::new(self.clone()));
        }
    }

    fn pop(&self) -> Option<Job> {
        let mut state = self.state.lock();
        let job = state.jobs.pop_front();
        state.active = job.is_some();
        job
    }

    fn sweep(&self) {
        let mut state = self.state.lock();
        let jobs = mem::take(&mut state.jobs).into_iter();
        let (cancelled, live): (VecDeque<_>, _) = jobs.partition(Job::is_cancelled);
        state.jobs = live;
        drop(state);
        drop(cancelled);
    }
}

impl Runnable for Line {
    fn run(self: Arc<Self>) {
        // On `immediate`, submitting the line again would only deepen the stack.
        let core = self.core.upgrade();
        let inline = core.is_some_and(|core| matches!(core.clock, Clock::None));
        let start = Instant::now();
        while let Some(job) = self.pop() {
            job.run();
            if !inline && start.elapsed() >= SLICE {
                return self.submit();
            }
        }
    }

    fn discard(self: Arc<Self>, reason: Option<Error>) {
        while let Some(job) = self.pop() {
            if let Some(reason) = &reason {
                job.reject(reason.clone());
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        self.core.upgrade().is_none_or(|core| core.is_disposed())
    }
}
