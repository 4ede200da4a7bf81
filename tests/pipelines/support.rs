//! Runtimes, pools and probes that the tests share.

use std::fmt::Debug;
use std::panic::resume_unwind;
use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use futures::{Stream, StreamExt};
use tokio::runtime::{self, Runtime};
use tokio_flux::{CancellationToken, Error, ErrorKind, Flux, Mono, Scheduler, schedulers};

/// Only a hang takes this long, even where a test gets a twentieth of a core.
pub(crate) const HANG: Duration = Duration::from_secs(120);
/// A time limit that is never meant to pass.
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Runs `test` on a plain thread named `main`, and fails if it hangs, even without yielding.
pub(crate) fn run_plain(test: impl FnOnce() + Send + 'static) {
    let (alive, ended) = mpsc::channel::<()>();
    let main = thread::Builder::new().name("main".into()).spawn(|| {
        let _alive = alive;
        test();
    });
    assert!(
        ended.recv_timeout(HANG) != Err(RecvTimeoutError::Timeout),
        "the test hung"
    );
    main.unwrap().join().unwrap_or_else(|p| resume_unwind(p));
}

/// Runs `test` on a current-thread runtime, where whatever hogs the thread stops everything.
pub(crate) fn run(test: impl AsyncFnOnce() + Send + 'static) {
    run_plain(|| current_thread(false).block_on(test()));
}

/// As [`run`], on a paused clock.
pub(crate) fn run_paused(test: impl AsyncFnOnce() + Send + 'static) {
    run_plain(|| current_thread(true).block_on(test()));
}

/// Runs `test` on `main`, in a runtime whose workers are named `home`.
pub(crate) fn run_threaded(test: impl AsyncFnOnce() + Send + 'static) {
    run_plain(|| workers("home", 2).block_on(test()));
}

pub(crate) fn current_thread(paused: bool) -> Runtime {
    let mut builder = runtime::Builder::new_current_thread();
    builder.enable_all().start_paused(paused).build().unwrap()
}

pub(crate) fn workers(name: &str, count: usize) -> Runtime {
    let mut builder = runtime::Builder::new_multi_thread();
    builder.worker_threads(count).thread_name(name);
    builder.enable_all().build().unwrap()
}

/// Runs `test` for each kind of scheduler that has threads, on one named `pool` with one thread.
pub(crate) fn each_pool(test: impl AsyncFn(Scheduler) + Copy + Send + 'static) {
    each_pool_with_queue(1000, test);
}

pub(crate) fn each_pool_with_queue(
    jobs: usize,
    test: impl AsyncFn(Scheduler) + Copy + Send + 'static,
) {
    for_each_kind(jobs, |pool| run(async move || test(pool).await));
}

pub(crate) fn for_each_kind(jobs: usize, test: impl Fn(Scheduler)) {
    use schedulers::{new_bounded_elastic, new_elastic, new_from_handle, new_parallel, new_single};

    let runtime = workers("pool", 1);
    let handle = runtime.handle().clone();
    // A plain drop would wait for a job that a failed test has left blocked.
    let _runtime = OnDrop::new(|| runtime.shutdown_background());
    let parallel = new_parallel("pool").threads(1);
    let elastic = new_elastic("pool").max_threads(1);
    let bounded = new_bounded_elastic("pool").max_threads(1);
    let borrowed = new_from_handle("pool", handle);
    for (kind, pool) in [
        ("single", new_single("pool").max_queued(jobs).build()),
        ("parallel", parallel.max_queued(jobs).build()),
        ("elastic", elastic.max_queued(jobs).build()),
        ("bounded_elastic", bounded.max_queued(jobs).build()),
        ("from_handle", borrowed.max_queued(jobs).build()),
    ] {
        println!("on {kind}");
        test(pool.unwrap());
    }
}

pub(crate) fn single(name: &str) -> Scheduler {
    schedulers::new_single(name).build().unwrap()
}

pub(crate) fn elastic(name: &str, threads: usize) -> Scheduler {
    let builder = schedulers::new_bounded_elastic(name);
    builder.max_threads(threads).build().unwrap()
}

/// This thread's name, without its number.
pub(crate) fn here() -> String {
    let thread = thread::current();
    let name = thread.name().unwrap_or_default();
    name.split('-').next().unwrap().to_owned()
}

/// Keeps a thread of `pool` busy until the result is dropped.
pub(crate) async fn occupy(pool: &Scheduler) -> OnDrop {
    let gate = Gate::default();
    pool.schedule(gate.blocker()).unwrap();
    gate.reached().await;
    OnDrop::new(move || gate.open())
}

/// Waits until `pool` has no job, running or queued.
pub(crate) async fn idle(pool: &Scheduler) {
    let is_idle = |stats: schedulers::Stats| stats.busy + stats.queued == 0;
    until(|| is_idle(pool.stats())).await;
}

/// Waits for a state that no event announces.
pub(crate) async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(ms(1)).await;
    }
}

/// Reads a stream to its ending, and checks that nothing follows.
pub(crate) async fn signals<T>(
    stream: impl Stream<Item = Result<T, Error>>,
) -> (Vec<T>, Option<ErrorKind>) {
    let (mut stream, mut values) = (pin!(stream), Vec::new());
    let error = loop {
        match stream.next().await {
            Some(Ok(value)) => values.push(value),
            ending => break ending.and_then(Result::err),
        }
    };
    for _ in 0..2 {
        assert!(stream.next().await.is_none(), "a signal after the ending");
    }
    (values, error.map(|error| error.kind()))
}

/// The values of a stream that must complete.
pub(crate) async fn values<T>(stream: impl Stream<Item = Result<T, Error>>) -> Vec<T> {
    let (values, error) = signals(stream).await;
    assert_eq!(error, None);
    values
}

#[track_caller]
pub(crate) fn kind<T: Debug>(outcome: Result<T, Error>) -> ErrorKind {
    outcome.unwrap_err().kind()
}

pub(crate) fn ok<T>(value: T) -> Result<T, Error> {
    Ok(value)
}

pub(crate) fn upto(end: i32) -> Vec<i32> {
    (0..end).collect()
}

/// Emits `0..count`, and then fails.
pub(crate) fn fails_after(count: i32) -> Flux<i32> {
    let check = move |n| if n < count { Ok(n) } else { Err("broken") };
    Flux::range(0, count + 1).try_map(check).boxed()
}

/// Gives `value` after `millis`.
pub(crate) fn after(millis: u64, value: i32) -> Mono<i32> {
    Mono::delay(ms(millis)).map(move |()| value).boxed()
}

/// Gives `value` at its second poll.
pub(crate) fn soon(value: i32) -> Mono<i32> {
    let wait = move || async move {
        tokio::task::yield_now().await;
        ok(value)
    };
    Mono::from_async(wait).boxed()
}

/// A place where code waits until the test lets it go on.
#[derive(Clone, Default)]
pub(crate) struct Gate {
    reached: CancellationToken,
    opened: CancellationToken,
}

impl Gate {
    pub(crate) fn open(&self) {
        self.opened.cancel();
    }

    pub(crate) async fn reached(&self) {
        self.reached.cancelled().await;
    }

    pub(crate) async fn pass(self) {
        self.reached.cancel();
        self.opened.cancelled().await;
    }

    /// A closure that blocks its thread at the gate.
    pub(crate) fn blocker(&self) -> impl Fn() + Clone + use<> {
        let gate = self.clone();
        move || futures::executor::block_on(gate.clone().pass())
    }

    /// A closure that passes values on, and blocks at the gate with the value `at`.
    pub(crate) fn block_at(&self, at: i32) -> impl Fn(i32) -> i32 + Clone + use<> {
        let block = self.blocker();
        move |n| {
            if n == at {
                block();
            }
            n
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// Adds one, and returns the count before.
    pub(crate) fn bump(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// A closure that counts the values that it passes on.
    pub(crate) fn tap<T>(&self) -> impl Fn(T) -> T + Clone + use<T> {
        let counter = self.clone();
        move |value| {
            counter.bump();
            value
        }
    }

    /// A value that counts its own drop.
    pub(crate) fn on_drop(&self) -> OnDrop {
        let counter = self.clone();
        OnDrop::new(move || _ = counter.bump())
    }

    pub(crate) async fn reaches(&self, count: usize) {
        until(|| self.get() >= count).await;
    }
}

pub(crate) struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub(crate) fn new(f: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(f)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}
