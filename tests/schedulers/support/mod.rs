//! Ways to hold jobs still, and to watch them, without guessing at times.

mod executor;
mod process;
mod rig;
mod spies;
mod storm;

use std::fmt::Debug;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{panic, thread};

use futures::FutureExt;
use futures::future::{MaybeDone, maybe_done};
use tokio_flux::{Error, ErrorKind, Mono, MonoOnce, Scheduler};

pub(crate) use self::executor::ThreadPool;
pub(crate) use self::process::in_own_process;
pub(crate) use self::rig::*;
pub(crate) use self::spies::*;
pub(crate) use self::storm::*;

/// Only a hang takes this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// A delay that no test outlives.
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[track_caller]
pub(crate) fn recv<T>(receiver: &mpsc::Receiver<T>) -> T {
    receiver.recv_timeout(PATIENCE).expect("nothing was sent")
}

/// Waits for a state that no event announces.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "never came true: {what}");
        thread::sleep(ms(1));
    }
}

#[track_caller]
pub(crate) fn until_quiet(pool: &Scheduler) {
    eventually("no job is busy or queued", || {
        let stats = pool.stats();
        (stats.busy, stats.queued) == (0, 0)
    });
}

#[track_caller]
pub(crate) fn failure<T: Debug>(result: Result<T, Error>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// Unwinds without printing a message.
pub(crate) fn fail() {
    panic::resume_unwind(Box::new("on purpose"));
}

pub(crate) fn thread_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

/// A caller whose job has been submitted. Dropping it gives up.
pub(crate) struct Call<T>(Pin<Box<MaybeDone<MonoOnce<T>>>>);

impl<T> Call<T> {
    pub(crate) fn wait(mut self) -> Result<T, Error> {
        futures::executor::block_on(&mut self.0);
        self.0.as_mut().take_output().unwrap()
    }
}

/// Submits `job` to `pool` through a `Mono`, so that its outcome can be seen.
#[track_caller]
pub(crate) fn call<T: Send + 'static>(
    pool: &Scheduler,
    job: impl FnOnce() -> T + Send + 'static,
) -> Call<T> {
    let mono = Mono::from_supplier(job).subscribe_on(pool).boxed_once();
    let mut future = Box::pin(maybe_done(mono));
    future.as_mut().now_or_never();
    Call(future)
}

/// Holds one job on its thread until it is dropped.
pub(crate) struct Gate {
    entered: mpsc::Receiver<()>,
    _closed: mpsc::Sender<()>,
}

impl Gate {
    /// The gate, and the job that it holds.
    pub(crate) fn new() -> (Self, impl FnOnce() + Send + 'static) {
        let (enter, entered) = mpsc::channel();
        let (_closed, opened) = mpsc::channel();
        let job = move || {
            let _ = enter.send(());
            let _ = opened.recv();
        };
        (Self { entered, _closed }, job)
    }

    #[track_caller]
    pub(crate) fn until_entered(&self) {
        assert!(self.starts(), "the job was dropped");
    }

    /// Waits for the job to start or be dropped, and says which it was.
    #[track_caller]
    pub(crate) fn starts(&self) -> bool {
        let entered = self.entered.recv_timeout(PATIENCE);
        assert_ne!(entered, Err(mpsc::RecvTimeoutError::Timeout));
        entered.is_ok()
    }
}

/// Blocks one thread of `pool` until the result is dropped.
#[track_caller]
pub(crate) fn occupy(pool: &Scheduler) -> Gate {
    Route::Direct(pool.clone()).occupy()
}

/// Makes tasks, and counts how many have run and how many still exist.
#[derive(Default)]
pub(crate) struct Probe(Arc<AtomicUsize>);

impl Probe {
    pub(crate) fn task(&self) -> impl Fn() + Send + Sync + use<> {
        let runs = Arc::clone(&self.0);
        move || {
            runs.fetch_add(1, SeqCst);
        }
    }

    pub(crate) fn runs(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub(crate) fn alive(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    /// Waits until no task is left to run, and gives the final count.
    #[track_caller]
    pub(crate) fn final_runs(&self) -> usize {
        eventually("every task is dropped", || self.alive() == 0);
        self.runs()
    }
}

/// Records the most calls that were ever in progress at once.
#[derive(Clone, Default)]
pub(crate) struct Overlap(Arc<[AtomicUsize; 2]>);

impl Overlap {
    pub(crate) fn during(&self, f: impl FnOnce()) {
        let [now, most] = &*self.0;
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        f();
        now.fetch_sub(1, SeqCst);
    }

    pub(crate) fn most(&self) -> usize {
        self.0[1].load(SeqCst)
    }
}

/// Calls `start`, which makes a pool and waits for its threads, until those have come promptly. An
/// elastic pool takes a thread that is 100 ms late for one that was refused, and asks for a spare.
pub(crate) fn with_no_spare_thread<T>(mut start: impl FnMut() -> T) -> T {
    loop {
        let (began, started) = (Instant::now(), start());
        if began.elapsed() < ms(100) {
            return started;
        }
    }
}
