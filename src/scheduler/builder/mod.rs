//! Making schedulers.

mod observe;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use tokio::runtime::Handle;

use super::core::{Limits, Parts};
use super::decorator::Edit;
use super::hook::Hook;
use super::keyed::Keyed;
use super::pool::elastic;
use super::pool::runtime::OnRuntime;
use super::threads::{ThreadOptions, Threads};
use super::timer::Clock;
use super::watchdog::{self, Watchdog};
use super::{Executor, Scheduler};
use crate::error::{Error, from_one_to, nonzero};

const DEFAULT_MAX_QUEUED: usize = 1_000_000;
const DEFAULT_TTL: Duration = Duration::from_secs(60);
/// A parallel scheduler starts all of its threads at once.
const MAX_PARALLEL_THREADS: usize = 4096;
const STACK_SIZES: std::ops::RangeInclusive<usize> = 64 << 10..=1 << 30;

/// Begins a scheduler with one thread, which runs jobs first in, first out.
///
/// A [`Flux::blocking`](crate::Flux::blocking) producer takes its turn among them, but on a thread of
/// its own, as if on an elastic pool with [`max_threads(1)`](Builder::max_threads).
#[doc(alias = "newSingle")]
pub fn new_single(name: impl Into<String>) -> Builder<Single> {
    Builder::new(name, Single(()))
}

/// Begins a scheduler for CPU-bound work, with a fixed set of threads: one a core by default.
///
/// Under overload it serves the newest jobs first, as [`new_elastic`] does.
#[doc(alias = "newParallel")]
pub fn new_parallel(name: impl Into<String>) -> Builder<Parallel> {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    Builder::new(name, Parallel { threads })
}

/// Begins a scheduler for blocking work, with a thread for each blocked job, up to 10,000.
///
/// Jobs start in no fixed order. While queued jobs are timing out, the newest go first, so that most
/// threads still do work that is wanted. A job with no deadline is served all the same.
pub fn new_elastic(name: impl Into<String>) -> Builder<Elastic> {
    let (max_threads, ttl) = (10_000, DEFAULT_TTL);
    Builder::new(name, Elastic { max_threads, ttl })
}

/// Begins a scheduler for blocking work, with up to 512 threads and 100,000 queued jobs.
#[doc(alias = "newBoundedElastic")]
pub fn new_bounded_elastic(name: impl Into<String>) -> Builder<Elastic> {
    new_elastic(name).max_threads(512).max_queued(100_000)
}

/// Begins a scheduler that runs its jobs as tasks of your own runtime, and follows its clock.
pub fn new_from_handle(name: impl Into<String>, handle: Handle) -> Builder<Custom> {
    let clock = Clock::Runtime(handle.clone());
    let executor = Box::new(OnRuntime::borrowed(handle));
    Builder::new(name, Custom { executor, clock })
}

/// Begins a scheduler on an [`Executor`] of your own.
pub fn new_from_executor(name: impl Into<String>, executor: impl Executor) -> Builder<Custom> {
    let (executor, clock) = (Box::new(executor), Clock::Background);
    Builder::new(name, Custom { executor, clock })
}

/// A scheduler on your own runtime, with default limits. Disposing it leaves the runtime running.
pub fn from_handle(handle: Handle) -> Scheduler {
    new_from_handle("handle", handle).assemble(None)
}

/// A scheduler on an [`Executor`] of your own, with default limits.
#[doc(alias = "fromExecutor")]
pub fn from_executor(executor: impl Executor) -> Scheduler {
    new_from_executor("executor", executor).assemble(None)
}

pub(super) fn immediate() -> Scheduler {
    let (executor, clock) = (Box::new(super::executor::Immediate), Clock::None);
    Builder::new("immediate", Custom { executor, clock }).assemble(None)
}

/// The settings of a new scheduler of kind `K`.
///
/// `build` fails with `Invalid`, naming the setting, if one is out of range, and with `Rejected` if
/// the OS refuses a thread.
///
/// ```
/// use std::time::Duration;
/// use tokio_flux::schedulers;
///
/// let disk = schedulers::new_bounded_elastic("disk")
///     .max_threads(8)
///     .max_queued(1_000)
///     .ttl(Duration::from_secs(10))
///     .build()?;
/// assert_eq!(disk.stats().live, 0);
///
/// let error = schedulers::new_parallel("cpu").threads(0).build().unwrap_err();
/// assert_eq!(error.to_string(), "threads must be above zero");
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `build` to make the scheduler"]
pub struct Builder<K> {
    name: String,
    limits: Limits,
    options: ThreadOptions,
    hooks: Keyed<Hook>,
    decorators: Vec<Edit>,
    watchdog: Option<watchdog::Settings>,
    kind: K,
}

/// The kind of [`Builder`] that [`new_single`] gives.
#[derive(Clone, Debug)]
pub struct Single(());

/// The kind of [`Builder`] that [`new_parallel`] gives.
#[derive(Clone, Debug)]
pub struct Parallel {
    threads: usize,
}

/// The kind of [`Builder`] that [`new_elastic`] and [`new_bounded_elastic`] give.
#[derive(Clone, Debug)]
pub struct Elastic {
    max_threads: usize,
    ttl: Duration,
}

/// The kind of [`Builder`] that [`new_from_handle`] and [`new_from_executor`] give.
pub struct Custom {
    executor: Box<dyn Executor>,
    clock: Clock,
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Custom").finish_non_exhaustive()
    }
}

/// The kinds of [`Builder`] that start threads of their own.
pub trait OwnsThreads {}

impl OwnsThreads for Single {}
impl OwnsThreads for Parallel {}
impl OwnsThreads for Elastic {}

impl<K> Builder<K> {
    fn new(name: impl Into<String>, kind: K) -> Self {
        Self {
            name: name.into(),
            limits: Limits {
                max_queued: DEFAULT_MAX_QUEUED,
                max_queue_wait: None,
                wait_for_room: false,
                lends_places: true,
            },
            options: ThreadOptions::default(),
            hooks: Keyed::new(),
            decorators: Vec::new(),
            watchdog: None,
            kind,
        }
    }

    /// The most jobs that may wait beyond one for each thread. One more is `Rejected`.
    ///
    /// The default is 100,000 for `bounded_elastic` and 1,000,000 for the rest. With zero, a job is
    /// accepted only if there is a thread for it.
    pub fn max_queued(mut self, jobs: usize) -> Self {
        self.limits.max_queued = jobs;
        self
    }

    /// Fails a job with `Rejected` once it has waited this long to start. By default it never is.
    pub fn max_queue_wait(mut self, limit: Duration) -> Self {
        self.limits.max_queue_wait = Some(limit);
        self
    }

    /// Makes work wait for room in a full queue, instead of being `Rejected`.
    ///
    /// A pipeline waits without a thread. `schedule` blocks its caller, except on a Tokio worker or
    /// one of this scheduler's own threads, where it is still `Rejected`.
    pub fn wait_for_room(mut self) -> Self {
        self.limits.wait_for_room = true;
        self
    }

    fn spawn_watchdog(&mut self) -> Result<Option<Watchdog>, Error> {
        self.watchdog.take().map(Watchdog::spawn).transpose()
    }

    fn check(&self) -> Result<(), Error> {
        if let Some(watchdog) = &self.watchdog {
            nonzero("the watchdog's limit", watchdog.limit)?;
        }
        if self.name.contains('\0') {
            return Err(Error::invalid("name must not contain a NUL character"));
        }
        match self.options.stack_size {
            Some(bytes) if !STACK_SIZES.contains(&bytes) => {
                Err(Error::invalid("stack_size must be from 64 KiB to 1 GiB"))
            }
            _ => Ok(()),
        }
    }
}

impl<K: OwnsThreads> Builder<K> {
    /// The stack size of each thread in bytes, from 64 KiB to 1 GiB. The default is Rust's.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.options.stack_size = Some(bytes);
        self
    }

    /// Runs `callback` on each thread before its first job.
    pub fn on_thread_start(mut self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.options.on_start = Some(Arc::new(callback));
        self
    }

    /// Runs `callback` on each thread as it ends.
    pub fn on_thread_stop(mut self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.options.on_stop = Some(Arc::new(callback));
        self
    }

    fn build_on<E: Executor>(
        mut self,
        executor: impl FnOnce(Arc<Threads>, K) -> Result<E, Error>,
    ) -> Result<Scheduler, Error> {
        self.check()?;
        let watchdog = self.spawn_watchdog()?;
        let executor = Box::new(executor(Threads::new(&self.name, self.options), self.kind)?);
        Ok(Scheduler::new(Parts {
            name: self.name,
            executor,
            owns_threads: true,
            limits: self.limits,
            clock: Clock::Background,
            hooks: self.hooks,
            decorators: self.decorators,
            watchdog,
        }))
    }
}

impl Builder<Single> {
    /// Starts the scheduler and its thread.
    pub fn build(self) -> Result<Scheduler, Error> {
        self.build_on(|threads, _| OnRuntime::single(threads))
    }
}

impl Builder<Parallel> {
    /// The number of threads, from 1 to 4,096.
    pub fn threads(mut self, threads: usize) -> Self {
        self.kind.threads = threads;
        self
    }

    /// Starts the scheduler and its threads.
    pub fn build(self) -> Result<Scheduler, Error> {
        from_one_to(MAX_PARALLEL_THREADS, "threads", self.kind.threads)?;
        self.build_on(|threads, kind| OnRuntime::parallel(threads, kind.threads))
    }
}

impl Builder<Elastic> {
    /// The most jobs that run at once.
    ///
    /// As many [`Flux::blocking`](crate::Flux::blocking) producers may exist. One that is waiting for
    /// its reader keeps its thread, but does not count as running. If it then finds no place free
    /// and no job ends for a second, it goes on all the same, since those jobs may be waiting for it.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.kind.max_threads = threads;
        self
    }

    /// How long an idle thread waits for a job before it ends. The default is 60 seconds.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.kind.ttl = ttl;
        self
    }

    /// For a pool that never has more than `threads`, which call these before the user's callbacks.
    pub(crate) fn confining(
        mut self,
        threads: usize,
        on_start: impl Fn() + Send + Sync + 'static,
        on_stop: fn(),
    ) -> Self {
        let users_stop = self.options.on_stop.take();
        let users_start = self.options.on_start.take();
        self.limits.lends_places = false;
        self.max_threads(threads)
            .on_thread_start(move || {
                on_start();
                users_start.iter().for_each(|callback| callback());
            })
            .on_thread_stop(move || {
                on_stop();
                users_stop.iter().for_each(|callback| callback());
            })
    }

    /// Makes the scheduler. Its threads start as they are needed.
    pub fn build(self) -> Result<Scheduler, Error> {
        nonzero("max_threads", self.kind.max_threads)?;
        self.build_on(|threads, kind| elastic::Elastic::new(threads, kind.max_threads, kind.ttl))
    }
}

impl Builder<Custom> {
    /// Makes the scheduler.
    pub fn build(mut self) -> Result<Scheduler, Error> {
        self.check()?;
        let watchdog = self.spawn_watchdog()?;
        Ok(self.assemble(watchdog))
    }

    fn assemble(self, watchdog: Option<Watchdog>) -> Scheduler {
        Scheduler::new(Parts {
            name: self.name,
            executor: self.kind.executor,
            owns_threads: false,
            limits: self.limits,
            clock: self.kind.clock,
            hooks: self.hooks,
            decorators: self.decorators,
            watchdog,
        })
    }
}
