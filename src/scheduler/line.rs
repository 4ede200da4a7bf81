//! The order of a worker's tasks.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use crossbeam_utils::CachePadded;

use super::core::Core;
use super::executor::Runnable;
use super::pacer::SLICE;
use super::{Disposable, Job};
use crate::Error;
use crate::sync::{AtomicBool, Instant, Mutex};

/// A worker's jobs. While it has any, the line has one [`Turn`] with the executor.
///
/// `active` is set by the push that finds it clear, which submits the line, and cleared by the turn
/// that finds no job. Both hold the lock, so no job is left behind. `disposed` is set under it too, so
/// a job or a task that comes meanwhile is cancelled either by `dispose` or by whoever brings it.
pub(crate) struct Line {
    pub(super) core: Arc<Core>,
    /// Its place among the scheduler's lines.
    key: usize,
    disposed: AtomicBool,
    state: CachePadded<Mutex<State>>,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    active: bool,
    /// Every unfinished task that may wait outside the line, and some finished ones.
    tasks: Vec<Disposable>,
    /// The length of `tasks` at which finished ones are cleared out.
    prune_at: usize,
}

impl Line {
    pub(super) fn new(core: &Arc<Core>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            core: Arc::clone(core),
            key: core.lines.lock().insert(Weak::clone(this)),
            disposed: AtomicBool::new(false),
            state: CachePadded::default(),
        })
    }

    pub(super) fn dispose(&self) {
        let mut state = self.state.lock();
        self.disposed.store(true, Relaxed);
        let (jobs, tasks) = (mem::take(&mut state.jobs), mem::take(&mut state.tasks));
        drop(state);
        jobs.into_iter().for_each(Job::cancel);
        tasks.iter().for_each(Disposable::dispose);
    }

    pub(super) fn is_disposed(&self) -> bool {
        self.disposed.load(Relaxed)
    }

    /// Makes `task` one of those that disposing the worker cancels.
    pub(super) fn adopt(&self, task: &Disposable) {
        let mut state = self.state.lock();
        if self.is_disposed() {
            drop(state);
            return task.dispose();
        }
        state.tasks.push(task.clone());
        if state.tasks.len() > state.prune_at {
            let tasks = mem::take(&mut state.tasks);
            drop(state);
            self.prune(tasks);
        }
    }

    /// Puts back the unfinished `tasks`. They are looked at outside the lock, since that may drop
    /// one, and with it users' captures.
    fn prune(&self, mut tasks: Vec<Disposable>) {
        tasks.retain(|task| !task.is_disposed());
        let mut state = self.state.lock();
        state.prune_at = 2 * tasks.len() + 16;
        state.tasks.append(&mut tasks);
        if self.is_disposed() {
            drop(state);
            self.dispose();
        }
    }

    pub(super) fn push(self: &Arc<Self>, job: Job) {
        let mut state = self.state.lock();
        if self.is_disposed() {
            drop(state);
            return job.cancel();
        }
        state.jobs.push_back(job);
        if !mem::replace(&mut state.active, true) {
            drop(state);
            self.submit(false);
        }
    }

    fn submit(self: &Arc<Self>, gave_way: bool) {
        let turn = Turn {
            line: Mutex::new(Some(Arc::clone(self))),
            shells: Mutex::default(),
            gave_way,
        };
        self.core.executor.execute(Job::new(Arc::new(turn)));
    }

    fn pop(&self) -> Option<Job> {
        let mut state = self.state.lock();
        let job = state.jobs.pop_front();
        state.active = job.is_some();
        job
    }

    /// Drops the cancelled jobs.
    pub(super) fn sweep(&self) {
        let mut state = self.state.lock();
        let jobs = mem::take(&mut state.jobs).into_iter();
        let (cancelled, live): (VecDeque<_>, _) = jobs.partition(Job::is_cancelled);
        state.jobs = live;
        drop(state);
        drop(cancelled);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.core.lines.lock().remove(self.key);
    }
}

/// A line's place in the executor's queue.
struct Turn {
    /// `None` if the line has given it up.
    line: Mutex<Option<Arc<Line>>>,
    /// The cancelled jobs that it then had. Whoever asked may hold a lock, so they go with the turn.
    shells: Mutex<VecDeque<Job>>,
    /// The turn before it ran out of time.
    gave_way: bool,
}

impl Runnable for Turn {
    fn run(self: Arc<Self>) {
        let Some(line) = self.line.lock().take() else {
            return;
        };
        let start = Instant::now();
        while let Some(job) = line.pop() {
            job.run();
            // On `immediate`, taking another turn would only deepen the stack.
            if start.elapsed() >= SLICE && !line.core.is_immediate() {
                return line.submit(true);
            }
        }
    }

    fn discard(self: Arc<Self>, reason: Option<Error>) {
        let Some(line) = self.line.lock().take() else {
            return;
        };
        while let Some(job) = line.pop() {
            if let Some(reason) = &reason {
                job.reject(reason.clone());
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        let mut line = self.line.lock();
        line.take_if(|line| {
            let mut state = line.state.lock();
            state.active = !state.jobs.iter().all(Job::is_cancelled);
            if !state.active {
                *self.shells.lock() = mem::take(&mut state.jobs);
            }
            !state.active
        });
        line.is_none()
    }

    fn has_given_way(&self) -> bool {
        self.gave_way
    }
}
