//! A scheduler's metrics: a decorator that counts what it is told.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::histogram::{AtomicHistogram, Histogram};
use super::striped::Striped;
use crate::scheduler::builder::Builder;
use crate::scheduler::{Executor, Identity, Job, Scheduler, TaskEvent, decorator};
use crate::sync::Mutex;

const DECORATOR: &str = "tokio_flux.metrics";

/// By id. Only making, disposing and reading take the lock.
static METERS: Mutex<BTreeMap<String, Arc<Meter>>> = Mutex::new(BTreeMap::new());

/// Turns on [`metrics`](crate::metrics) for every scheduler that is made from now on.
///
/// The shared schedulers are made on first use, so call it at the start of `main`.
///
/// ```
/// use tokio_flux::schedulers;
///
/// schedulers::enable_metrics();
/// schedulers::parallel().schedule(|| {})?;
/// assert_eq!(schedulers::parallel().metrics().unwrap().scheduled_once, 1);
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[doc(alias = "enableMetrics")]
pub fn enable_metrics() {
    decorator::set_decorator(DECORATOR, Metered::wrap);
}

/// Undoes [`enable_metrics`] for schedulers that are made from now on.
///
/// ```
/// use tokio_flux::schedulers;
///
/// schedulers::enable_metrics();
/// schedulers::disable_metrics();
/// assert!(schedulers::parallel().metrics().is_none());
/// ```
#[doc(alias = "disableMetrics")]
pub fn disable_metrics() {
    decorator::remove_decorator(DECORATOR);
}

impl<K> Builder<K> {
    /// Turns on [`metrics`](crate::metrics) for this scheduler. See [`Scheduler::metrics`].
    pub fn metrics(self) -> Self {
        self.set_decorator(DECORATOR, Metered::wrap)
    }
}

impl Scheduler {
    /// Reads its [`metrics`](crate::metrics), unless they are off or it is disposed.
    ///
    /// ```
    /// use tokio_flux::{Mono, schedulers};
    ///
    /// let pool = schedulers::new_elastic("pool").metrics().build()?;
    /// Mono::from_supplier(|| 7).subscribe_on(&pool).block()?;
    /// assert_eq!(pool.metrics().unwrap().completed, 1);
    /// # Ok::<_, tokio_flux::Error>(())
    /// ```
    pub fn metrics(&self) -> Option<SchedulerMetrics> {
        let meter = METERS.lock().get(self.identity().id()).cloned()?;
        (meter.identity == *self.identity()).then(|| meter.read())
    }
}

/// A scheduler's metrics, since it was made. [`TaskEvent`] says exactly what each count counts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SchedulerMetrics {
    /// The name that it was given.
    pub name: String,
    /// `name`, or `name#1` and so on if schedulers share it.
    pub id: String,
    /// How long each run took.
    pub run_time: Histogram,
    /// How long each run waited, from being due to starting.
    pub idle_time: Histogram,
    /// Closures, delayed or not, and pipeline stages that were submitted.
    pub scheduled_once: u64,
    /// Periodic tasks that were submitted.
    pub scheduled_repetitively: u64,
    /// Tasks that reached their end.
    pub completed: u64,
    /// Tasks that panicked.
    pub panicked: u64,
    /// Tasks that were refused.
    pub rejected: u64,
    /// Tasks that were dropped or disposed before their end.
    pub cancelled: u64,
    /// Jobs that are waiting for a thread now.
    pub queued: usize,
    /// Threads that are in a job now.
    pub active: usize,
    /// Threads that exist now.
    pub pool_size: usize,
    /// Threads started so far.
    pub threads_created: u64,
    /// Threads ended so far.
    pub threads_retired: u64,
}

pub(super) fn all() -> Vec<Arc<Meter>> {
    METERS.lock().values().cloned().collect()
}

pub(super) struct Meter {
    identity: Identity,
    tallies: Striped<Tally>,
}

#[derive(Default)]
struct Tally {
    scheduled_once: AtomicU64,
    scheduled_repetitively: AtomicU64,
    completed: AtomicU64,
    panicked: AtomicU64,
    rejected: AtomicU64,
    cancelled: AtomicU64,
    run_time: AtomicHistogram,
    idle_time: AtomicHistogram,
}

impl Meter {
    pub(super) fn read(&self) -> SchedulerMetrics {
        let sum = |count: fn(&Tally) -> &AtomicU64| {
            let counts = self.tallies.iter().map(|tally| count(tally).load(Acquire));
            counts.sum()
        };
        // The gauges are the scheduler's own counts, so they cannot drift from them.
        let stats = self.identity.stats();
        // Endings are read first, so that a task that has ended is in every other figure.
        SchedulerMetrics {
            completed: sum(|tally| &tally.completed),
            panicked: sum(|tally| &tally.panicked),
            rejected: sum(|tally| &tally.rejected),
            cancelled: sum(|tally| &tally.cancelled),
            run_time: Histogram::of(self.tallies.iter().map(|tally| &tally.run_time)),
            idle_time: Histogram::of(self.tallies.iter().map(|tally| &tally.idle_time)),
            scheduled_once: sum(|tally| &tally.scheduled_once),
            scheduled_repetitively: sum(|tally| &tally.scheduled_repetitively),
            queued: stats.queued,
            active: stats.busy,
            pool_size: stats.live,
            threads_created: stats.created,
            threads_retired: stats.retired,
            name: self.identity.name().to_owned(),
            id: self.identity.id().to_owned(),
        }
    }
}

struct Metered {
    inner: Box<dyn Executor>,
    meter: Arc<Meter>,
}

impl Metered {
    fn wrap(scheduler: &Identity, inner: Box<dyn Executor>) -> Box<dyn Executor> {
        let meter = Arc::new(Meter {
            identity: scheduler.clone(),
            tallies: Striped::default(),
        });
        let id = scheduler.id().to_owned();
        METERS.lock().insert(id, Arc::clone(&meter));
        Box::new(Self { inner, meter })
    }
}

impl Executor for Metered {
    fn execute(&self, job: Job) {
        self.inner.execute(job);
    }

    fn parallelism(&self) -> usize {
        self.inner.parallelism()
    }

    fn shutdown(&self) {
        METERS.lock().remove(self.meter.identity.id());
    }

    fn observe(&self, event: &TaskEvent) {
        let tally = self.meter.tallies.local();
        let count = match *event {
            TaskEvent::Ran { idle, busy } => {
                tally.idle_time.record(idle);
                return tally.run_time.record(busy);
            }
            TaskEvent::ScheduledOnce => &tally.scheduled_once,
            TaskEvent::ScheduledRepetitively => &tally.scheduled_repetitively,
            TaskEvent::Completed => &tally.completed,
            TaskEvent::Panicked => &tally.panicked,
            TaskEvent::Rejected => &tally.rejected,
            TaskEvent::Cancelled => &tally.cancelled,
        };
        count.fetch_add(1, Release);
    }
}
