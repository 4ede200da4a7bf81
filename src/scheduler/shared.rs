//! The schedulers that a whole process shares, and the factory that makes them.

use std::fmt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;

use super::executor::Unavailable;
use super::{DisposeReport, Scheduler, builder};
use crate::Error;
use crate::error::catch;
use crate::sync::Mutex;

static SHARED: LazyLock<ArcSwap<Shared>> =
    LazyLock::new(|| ArcSwap::new(Shared::new(Arc::new(Defaults))));

/// Makes the shared schedulers, each on its first use. Override those that you want to change.
///
/// If a method fails, work for that scheduler fails with its error, and the next use tries again.
///
/// ```
/// use tokio_flux::schedulers::{self, Factory};
/// use tokio_flux::{Error, Scheduler};
///
/// struct SmallPool;
///
/// impl Factory for SmallPool {
///     fn bounded_elastic(&self) -> Result<Scheduler, Error> {
///         schedulers::new_bounded_elastic("small").max_threads(16).build()
///     }
/// }
///
/// let snapshot = schedulers::set_factory_with_snapshot(SmallPool);
/// assert_eq!(schedulers::bounded_elastic().name(), "small");
/// schedulers::reset_from(snapshot);
/// assert_eq!(schedulers::bounded_elastic().name(), "bounded_elastic");
/// ```
pub trait Factory: Send + Sync + 'static {
    /// Makes [`single()`].
    fn single(&self) -> Result<Scheduler, Error> {
        builder::new_single("single").build()
    }

    /// Makes [`parallel()`].
    fn parallel(&self) -> Result<Scheduler, Error> {
        builder::new_parallel("parallel").build()
    }

    /// Makes [`elastic()`].
    fn elastic(&self) -> Result<Scheduler, Error> {
        builder::new_elastic("elastic").build()
    }

    /// Makes [`bounded_elastic()`].
    fn bounded_elastic(&self) -> Result<Scheduler, Error> {
        builder::new_bounded_elastic("bounded_elastic").build()
    }
}

struct Defaults;

impl Factory for Defaults {}

/// A factory and the schedulers that it had made, kept alive for [`reset_from`].
pub struct Snapshot(Arc<Shared>);

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.made()).finish()
    }
}

struct Shared {
    factory: Arc<dyn Factory>,
    single: Slot,
    parallel: Slot,
    elastic: Slot,
    bounded_elastic: Slot,
}

#[derive(Default)]
struct Slot {
    made: OnceLock<Scheduler>,
    making: Mutex<()>,
}

impl Slot {
    fn get(&self, make: impl FnOnce() -> Result<Scheduler, Error>) -> Scheduler {
        self.made.get().cloned().unwrap_or_else(|| self.make(make))
    }

    #[cold]
    fn make(&self, make: impl FnOnce() -> Result<Scheduler, Error>) -> Scheduler {
        let _making = self.making.lock();
        if let Some(scheduler) = self.made.get() {
            return scheduler.clone();
        }
        match catch(make).flatten() {
            Ok(scheduler) => {
                scheduler.core().shared.fetch_add(1, SeqCst);
                self.made.get_or_init(|| scheduler).clone()
            }
            Err(error) => builder::from_executor(Unavailable(error)),
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(scheduler) = self.made.get() {
            scheduler.core().shared.fetch_sub(1, SeqCst);
        }
    }
}

impl Shared {
    fn new(factory: Arc<dyn Factory>) -> Arc<Self> {
        Arc::new(Self {
            factory,
            single: Slot::default(),
            parallel: Slot::default(),
            elastic: Slot::default(),
            bounded_elastic: Slot::default(),
        })
    }

    fn made(&self) -> impl Iterator<Item = &Scheduler> {
        let slots = [
            &self.single,
            &self.parallel,
            &self.elastic,
            &self.bounded_elastic,
        ];
        slots.into_iter().filter_map(|slot| slot.made.get())
    }

    /// Takes out the present schedulers. The next use of each makes a new one.
    fn retire() -> Vec<Scheduler> {
        let old = SHARED.rcu(|old| Self::new(Arc::clone(&old.factory)));
        old.made()
            .filter(|made| !made.is_immediate())
            .cloned()
            .collect()
    }
}

/// Runs work on the calling thread, and refuses delays.
pub fn immediate() -> Scheduler {
    static IMMEDIATE: LazyLock<Scheduler> = LazyLock::new(builder::immediate);
    IMMEDIATE.clone()
}

/// The shared scheduler with one thread, which runs jobs first in, first out.
pub fn single() -> Scheduler {
    let shared = SHARED.load();
    shared.single.get(|| shared.factory.single())
}

/// The shared scheduler for CPU-bound work, with one thread a core.
pub fn parallel() -> Scheduler {
    let shared = SHARED.load();
    shared.parallel.get(|| shared.factory.parallel())
}

/// The shared scheduler with a thread for each blocked job, up to 10,000.
pub fn elastic() -> Scheduler {
    let shared = SHARED.load();
    shared.elastic.get(|| shared.factory.elastic())
}

/// The shared scheduler for blocking work, with up to 512 threads and 100,000 queued jobs.
#[doc(alias = "boundedElastic")]
pub fn bounded_elastic() -> Scheduler {
    let shared = SHARED.load();
    shared
        .bounded_elastic
        .get(|| shared.factory.bounded_elastic())
}

/// Replaces the factory. The old schedulers finish their work, and end with their last handle.
#[doc(alias = "setFactory")]
pub fn set_factory(factory: impl Factory) {
    drop(set_factory_with_snapshot(factory));
}

/// Replaces the factory, and keeps the old one and its schedulers for [`reset_from`].
pub fn set_factory_with_snapshot(factory: impl Factory) -> Snapshot {
    Snapshot(SHARED.swap(Shared::new(Arc::new(factory))))
}

/// Brings back the factory and the schedulers of `snapshot`.
pub fn reset_from(snapshot: Snapshot) {
    SHARED.store(snapshot.0);
}

/// Brings back the default factory.
pub fn reset_factory() {
    set_factory(Defaults);
}

/// Disposes the shared schedulers. The next use of each makes a new one.
#[doc(alias = "shutdownNow")]
pub fn shutdown_now() {
    for scheduler in Shared::retire() {
        scheduler.cut_short();
    }
}

/// Waits up to `limit` for the work on the shared schedulers, and then disposes them.
///
/// Process exit does not wait for schedulers, so a service awaits this last. Handles that were
/// taken earlier refuse new work from the start. Work that asks for a shared scheduler meanwhile
/// gets a new one, which is waited for in turn.
pub async fn shutdown_gracefully(limit: Duration) -> DisposeReport {
    let start = Instant::now();
    // None is disposed before all have drained, since one may be home to another's pipelines.
    let mut closed = Vec::new();
    loop {
        let retired = Shared::retire();
        retired
            .iter()
            .for_each(|scheduler| scheduler.core().close());
        for scheduler in &retired {
            scheduler.drain(limit.saturating_sub(start.elapsed())).await;
        }
        let done = retired.is_empty() || start.elapsed() >= limit;
        closed.extend(retired);
        if done {
            break;
        }
    }
    closed.extend(Shared::retire());
    let mut reports = Vec::new();
    for scheduler in &closed {
        let left = limit.saturating_sub(start.elapsed());
        reports.push(scheduler.wind_up(left).await);
    }
    reports.into_iter().collect()
}
