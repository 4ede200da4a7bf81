//! What stands in for Tokio's runtimes.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use loom::sync::{Condvar, Mutex, MutexGuard};
use tokio::runtime::Handle;

use super::thread;
use crate::scheduler::{Executor, Job, park, timer};

type Work = Box<dyn FnOnce() + Send>;

thread_local! {
    /// Runs this execution's spawned tasks, on a thread that starts with the first.
    static HOME: RefCell<Option<(Runner, bool)>> = const { RefCell::new(None) };
    /// The tasks that wait for a timer. None fires, and they are dropped with the home.
    static ASLEEP: RefCell<Option<Vec<Box<dyn Send>>>> = const { RefCell::new(None) };
}

/// Runs `model` with a home that shuts down after it.
pub(super) fn with_home(model: fn()) {
    let home = Runner::default();
    HOME.set(Some((home.clone(), false)));
    ASLEEP.set(Some(Vec::new()));
    model();
    drop(ASLEEP.take());
    home.close();
}

/// Tokio's guards must be dropped in order, and all of loom's threads share one real one.
pub(crate) fn enter(_: &Handle) -> impl Sized + use<> {}

pub(crate) fn spawn(runtime: &Handle, task: impl Future<Output = ()> + Send + 'static) {
    // That runtime has only timers.
    if runtime.id() == timer::background().unwrap().id() {
        let mut task = Some(Box::new(task) as Box<dyn Send>);
        ASLEEP.with_borrow_mut(|asleep| asleep.as_mut().map(|asleep| asleep.extend(task.take())));
        return;
    }
    let (home, has_thread) = HOME.take().unwrap();
    HOME.set(Some((home.clone(), true)));
    if !has_thread {
        home.add_thread();
    }
    let queue = home.queue.lock().unwrap();
    // As in Tokio, a task that comes too late is dropped. It must not outlive the execution.
    if !queue.is_closed {
        home.push(queue, Box::new(|| park::block_on(task)));
    }
}

pub(crate) fn spawn_blocking(_: &Handle, task: impl FnOnce() + Send + 'static) {
    thread::spawn(task);
}

/// The plainest executor: a queue under a lock, for the threads that a model gives it.
#[derive(Clone, Default)]
pub(crate) struct Runner {
    queue: Arc<Mutex<Queue>>,
    changed: Arc<Condvar>,
}

#[derive(Default)]
struct Queue {
    work: VecDeque<Work>,
    is_closed: bool,
}

impl Runner {
    /// The thread ends once the runner has shut down and has no work.
    pub(crate) fn add_thread(&self) {
        let runner = self.clone();
        thread::spawn(move || runner.run_all());
    }

    pub(crate) fn run_all(&self) {
        while let Some(work) = self.next() {
            work();
        }
    }

    /// Waits for the next job.
    pub(crate) fn next(&self) -> Option<Work> {
        let mut queue = self.queue.lock().unwrap();
        while queue.work.is_empty() && !queue.is_closed {
            queue = self.changed.wait(queue).unwrap();
        }
        queue.work.pop_front()
    }

    pub(crate) fn close(&self) {
        let mut queue = self.queue.lock().unwrap();
        queue.is_closed = true;
        self.changed.notify_all();
    }

    fn push(&self, mut queue: MutexGuard<'_, Queue>, work: Work) {
        queue.work.push_back(work);
        self.changed.notify_one();
    }
}

impl Executor for Runner {
    fn execute(&self, job: Job) {
        self.push(self.queue.lock().unwrap(), Box::new(|| job.run()));
    }

    fn parallelism(&self) -> usize {
        1
    }

    fn can_wait(&self) -> bool {
        true
    }

    fn shutdown(&self) {
        self.close();
    }
}
