//! An `Executor` such as a user might write.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::{mem, thread};

use tokio_flux::schedulers::{Executor, Job, ThreadCounts};

/// Plain threads that drain one locked queue.
#[derive(Clone)]
pub(crate) struct ThreadPool(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    closed: bool,
    threads: ThreadCounts,
}

impl ThreadPool {
    pub(crate) fn new(name: &str, threads: usize) -> Self {
        let pool = Self(Arc::default());
        pool.with(|state| state.threads.created = threads as u64);
        for n in 1..=threads {
            let (pool, builder) = (pool.clone(), thread::Builder::new());
            let builder = builder.name(format!("{name}-{n}"));
            builder.spawn(move || pool.drain()).unwrap();
        }
        pool
    }

    fn drain(&self) {
        while let Some(job) = self.next() {
            job.run();
        }
        self.with(|state| state.threads.retired += 1);
    }

    fn next(&self) -> Option<Job> {
        let (state, changed) = &*self.0;
        let idle = |state: &mut State| state.jobs.is_empty() && !state.closed;
        let mut state = changed.wait_while(state.lock().unwrap(), idle).unwrap();
        state.jobs.pop_front()
    }

    /// Dropping a job may call back into the pool, so `f` returns those that it has no use for.
    fn with<R>(&self, f: impl FnOnce(&mut State) -> R) -> R {
        f(&mut self.0.0.lock().unwrap())
    }
}

impl Executor for ThreadPool {
    fn execute(&self, job: Job) {
        let _refused = self.with(|state| {
            if state.closed {
                return Some(job);
            }
            state.jobs.push_back(job);
            None
        });
        self.0.1.notify_one();
    }

    fn parallelism(&self) -> usize {
        self.threads().created as usize
    }

    fn sweep(&self) {
        let _cancelled = self.with(|state| {
            let jobs = mem::take(&mut state.jobs).into_iter();
            let (cancelled, live) = jobs.partition(Job::is_cancelled);
            state.jobs = live;
            cancelled
        });
    }

    fn shutdown(&self) {
        self.with(|state| state.closed = true);
        self.0.1.notify_all();
    }

    fn threads(&self) -> ThreadCounts {
        self.with(|state| state.threads)
    }
}
