//! Running one scenario on each kind of scheduler.

use std::cell::RefCell;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::{self, Runtime};
use tokio_flux::schedulers::{self, Builder, Worker};
use tokio_flux::{Disposable, Error, Scheduler};

use super::{Gate, PATIENCE, ThreadPool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Single,
    Parallel,
    /// `elastic` and `bounded_elastic` differ only in their defaults.
    Elastic,
    Handle,
    Custom,
}

use Kind::{Custom, Elastic, Handle, Parallel, Single};

pub(crate) const ALL: &[Kind] = &[Single, Parallel, Elastic, Handle, Custom];
pub(crate) const MULTI_THREADED: &[Kind] = &[Parallel, Elastic, Handle, Custom];
pub(crate) const OWN_THREADS: &[Kind] = &[Single, Parallel, Elastic];
/// They serve the newest jobs first under overload.
pub(crate) const UNORDERED: &[Kind] = &[Parallel, Elastic, Handle];
/// A `Flux::blocking` producer that waits lets another job have its place.
pub(crate) const LENDING: &[Kind] = &[Single, Parallel, Elastic, Handle];
/// Their timers fire while all of their threads are blocked. Those of `Handle` need a free thread.
pub(crate) const OWN_CLOCK: &[Kind] = &[Single, Parallel, Elastic, Custom];

/// Runs `scenario` for each kind, and fails with the kinds for which it panicked or hung.
#[track_caller]
pub(crate) fn each(kinds: &[Kind], scenario: fn(&Rig)) {
    run(kinds, &[false], scenario);
}

/// As [`each`], once with tasks scheduled directly and once through a `Worker`.
#[track_caller]
pub(crate) fn each_route(kinds: &[Kind], scenario: fn(&Rig)) {
    run(kinds, &[false, true], scenario);
}

#[track_caller]
fn run(kinds: &[Kind], routes: &[bool], scenario: fn(&Rig)) {
    let mut runs = Vec::new();
    for &kind in kinds {
        for &by_worker in routes {
            let label = format!("{kind:?}{}", if by_worker { " worker" } else { "" });
            let (pass, passed) = mpsc::channel();
            let play = move || {
                scenario(&Rig::new(kind, by_worker));
                let _ = pass.send(());
            };
            let builder = thread::Builder::new().name(label.clone());
            builder.spawn(play).unwrap();
            runs.push((label, passed));
        }
    }
    // A scenario may be made of many thousands of waits, each of which is slow on a busy machine.
    let deadline = Instant::now() + 30 * PATIENCE;
    runs.retain(|(_, passed)| passed.recv_timeout(deadline - Instant::now()).is_err());
    let failed: Vec<_> = runs.iter().map(|(label, _)| label).collect();
    assert!(failed.is_empty(), "failed or hung on {failed:?}");
}

/// The settings that every builder has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    pub(crate) max_queued: Option<usize>,
    pub(crate) max_queue_wait: Option<Duration>,
    pub(crate) wait_for_room: bool,
}

impl Limits {
    pub(crate) fn queue(max_queued: usize) -> Self {
        Self {
            max_queued: Some(max_queued),
            ..Self::default()
        }
    }

    pub(crate) fn wait(mut self, limit: Duration) -> Self {
        self.max_queue_wait = Some(limit);
        self
    }

    pub(crate) fn wait_for_room(mut self) -> Self {
        self.wait_for_room = true;
        self
    }
}

/// Changes a builder of any kind.
pub(crate) trait Setup {
    fn on<K>(self, builder: Builder<K>) -> Builder<K>;
}

/// Turns metrics on, too.
pub(crate) struct Metered(pub(crate) Limits);

impl Setup for Metered {
    fn on<K>(self, builder: Builder<K>) -> Builder<K> {
        self.0.on(builder).metrics()
    }
}

impl Setup for Limits {
    fn on<K>(self, mut builder: Builder<K>) -> Builder<K> {
        if let Some(jobs) = self.max_queued {
            builder = builder.max_queued(jobs);
        }
        if let Some(limit) = self.max_queue_wait {
            builder = builder.max_queue_wait(limit);
        }
        if self.wait_for_room {
            builder = builder.wait_for_room();
        }
        builder
    }
}

/// Makes schedulers of one kind, and owns the runtimes that they borrow.
pub(crate) struct Rig {
    pub(crate) kind: Kind,
    by_worker: bool,
    runtimes: RefCell<Vec<Runtime>>,
}

impl Rig {
    pub(crate) fn new(kind: Kind, by_worker: bool) -> Self {
        Self {
            kind,
            by_worker,
            runtimes: RefCell::default(),
        }
    }

    /// `threads`, or as many as this kind can have.
    pub(crate) fn up_to(&self, threads: usize) -> usize {
        if self.kind == Single { 1 } else { threads }
    }

    pub(crate) fn pool(&self, threads: usize) -> Scheduler {
        self.limited(threads, Limits::default())
    }

    pub(crate) fn limited(&self, threads: usize, limits: Limits) -> Scheduler {
        self.named("pool", threads, limits)
    }

    pub(crate) fn named(&self, name: &str, threads: usize, setup: impl Setup) -> Scheduler {
        assert_eq!(threads, self.up_to(threads));
        let built = match self.kind {
            Single => setup.on(schedulers::new_single(name)).build(),
            Parallel => {
                let builder = schedulers::new_parallel(name);
                setup.on(builder).threads(threads).build()
            }
            Elastic => {
                let builder = schedulers::new_bounded_elastic(name);
                setup.on(builder).max_threads(threads).build()
            }
            Handle => {
                let handle = self.runtime(name, threads);
                setup.on(schedulers::new_from_handle(name, handle)).build()
            }
            Custom => {
                let builder = schedulers::new_from_executor(name, ThreadPool::new(name, threads));
                setup.on(builder).build()
            }
        };
        built.unwrap()
    }

    pub(crate) fn route(&self, pool: &Scheduler) -> Route {
        if self.by_worker {
            Route::Worker(pool.create_worker())
        } else {
            Route::Direct(pool.clone())
        }
    }

    fn runtime(&self, name: &str, threads: usize) -> runtime::Handle {
        let mut builder = runtime::Builder::new_multi_thread();
        builder.worker_threads(threads).enable_all();
        let runtime = builder.thread_name(format!("{name}-rt")).build().unwrap();
        let handle = runtime.handle().clone();
        self.runtimes.borrow_mut().push(runtime);
        handle
    }
}

impl Drop for Rig {
    // A scenario that failed may have left jobs blocked for good.
    fn drop(&mut self) {
        for runtime in self.runtimes.take() {
            runtime.shutdown_background();
        }
    }
}

/// The two ways of scheduling a closure.
#[derive(Clone)]
pub(crate) enum Route {
    Direct(Scheduler),
    Worker(Worker),
}

impl Route {
    #[track_caller]
    pub(crate) fn schedule(&self, f: impl FnOnce() + Send + 'static) -> Result<Disposable, Error> {
        match self {
            Self::Direct(pool) => pool.schedule(f),
            Self::Worker(worker) => worker.schedule(f),
        }
    }

    pub(crate) fn after(
        &self,
        delay: Duration,
        f: impl FnOnce() + Send + 'static,
    ) -> Result<Disposable, Error> {
        match self {
            Self::Direct(pool) => pool.schedule_after(delay, f),
            Self::Worker(worker) => worker.schedule_after(delay, f),
        }
    }

    pub(crate) fn periodically(
        &self,
        first_delay: Duration,
        period: Duration,
        f: impl FnMut() + Send + 'static,
    ) -> Result<Disposable, Error> {
        match self {
            Self::Direct(pool) => pool.schedule_periodically(first_delay, period, f),
            Self::Worker(worker) => worker.schedule_periodically(first_delay, period, f),
        }
    }

    /// Blocks one thread until the result is dropped.
    #[track_caller]
    pub(crate) fn occupy(&self) -> Gate {
        // A short `max_queue_wait` may reject the job before even a free thread takes it.
        loop {
            let (gate, job) = Gate::new();
            self.schedule(job).unwrap();
            if gate.starts() {
                return gate;
            }
        }
    }

    /// Runs `f`, and waits for its result.
    #[track_caller]
    pub(crate) fn run<T: Send + 'static>(&self, f: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, result) = mpsc::channel();
        self.schedule(move || sender.send(f()).unwrap()).unwrap();
        super::recv(&result)
    }
}
