//! An outside thread that submits closures.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::mpsc;
use std::thread;

use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio_flux::schedulers;

use crate::harness::{Workload, runtime};

const TASKS: u64 = 200_000;

/// Counts tasks off, and says when the last has run.
pub(crate) struct Countdown {
    left: AtomicU64,
    done: mpsc::Sender<()>,
}

impl Countdown {
    pub(crate) fn tick(&self) {
        if self.left.fetch_sub(1, AcqRel) == 1 {
            self.done.send(()).unwrap();
        }
    }
}

pub(crate) fn submit_all(submit: impl Fn(&'static Countdown)) -> u64 {
    let (done, finished) = mpsc::channel();
    let left = AtomicU64::new(TASKS);
    // Leaked, so that no contender pays for a reference count.
    let countdown = Box::leak(Box::new(Countdown { left, done }));
    (0..TASKS).for_each(|_| submit(countdown));
    finished.recv().unwrap();
    TASKS
}

pub(crate) fn parallel() -> Workload {
    let (parallel, runtime) = (schedulers::parallel(), runtime().build().unwrap());
    Workload::default()
        .with("parallel().schedule", move || {
            submit_all(|count| drop(parallel.schedule(|| count.tick()).unwrap()))
        })
        .on_threads("parallel")
        .with("Handle::spawn", move || {
            submit_all(|count| drop(runtime.spawn(async { count.tick() })))
        })
        .with("rayon::spawn", || {
            submit_all(|count| rayon::spawn(|| count.tick()))
        })
}

pub(crate) fn single() -> Workload {
    let single = schedulers::single();
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel::<()>());
    thread::spawn(move || runtime.block_on(stopped));
    Workload::default()
        .with("single().schedule", move || {
            submit_all(|count| drop(single.schedule(|| count.tick()).unwrap()))
        })
        .on_threads("single")
        .with("Handle::spawn", move || {
            let _running = &stop;
            submit_all(|count| drop(handle.spawn(async { count.tick() })))
        })
}
