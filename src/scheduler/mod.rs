//! Schedulers: where work runs. This layer knows nothing of Flux or Mono.
//!
//! A [`Scheduler`] admits, counts and disposes of work, in the same way for every kind. Its
//! [`Executor`] only finds threads for the jobs that it is given.

pub(crate) mod builder;
mod clock_hold;
mod core;
pub(crate) mod current;
pub(crate) mod decorator;
mod direct;
mod disposable;
mod dispose;
mod enrolment;
mod event;
mod executor;
pub(crate) mod hook;
mod identity;
mod keyed;
mod line;
mod load;
mod pacer;
pub(crate) mod park;
mod periodic;
mod pool;
mod reserve;
pub(crate) mod shared;
mod spin;
mod stamp;
mod stats;
mod task;
mod threads;
pub(crate) mod timer;
mod timetable;
mod waits;
mod watchdog;
mod worker;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;
use tokio::time::Instant;

#[cfg(feature = "test-util")]
pub(crate) use self::clock_hold::is_clock_held;
pub(crate) use self::clock_hold::{inherited_runtime, paused_runtime};
use self::core::{Core, Parts};
pub use self::disposable::Disposable;
pub(crate) use self::disposable::Dispose;
pub use self::dispose::DisposeReport;
pub(crate) use self::enrolment::Enrolment;
pub use self::event::TaskEvent;
pub use self::executor::{Executor, Job};
pub use self::identity::Identity;
pub(crate) use self::pacer::Pacer;
pub(crate) use self::spin::Spin;
pub(crate) use self::stamp::nanos;
pub use self::stats::{Stats, ThreadCounts};
pub(crate) use self::task::{Activity, Task, Unmet, Venue, Work, suspend_until};
pub(crate) use self::waits::Waits;
pub use self::watchdog::Blocked;
pub use self::worker::Worker;
use crate::error::{Error, catch};
use crate::hooks;

/// The line of users' code that asked for a piece of work.
pub(crate) type Site = &'static Location<'static>;

/// Runs a callback of the user's, whose panic must not reach the scheduler.
#[inline]
fn report_panic<R>(callback: impl FnOnce() -> R) -> Option<R> {
    catch(callback).map_err(hooks::handle_error).ok()
}

/// A cheap, cloneable handle to a set of threads. See [`schedulers`](crate::schedulers).
///
/// Dropping the last handle lets accepted work finish, stops periodic tasks and ends the threads.
/// It never blocks, and is safe on any thread.
///
/// ```
/// use tokio_flux::schedulers;
///
/// let disk = schedulers::new_bounded_elastic("disk").max_threads(8).build()?;
/// let (sender, receiver) = std::sync::mpsc::channel();
/// disk.schedule(move || sender.send(std::thread::current()).unwrap())?;
/// assert_eq!(receiver.recv()?.name(), Some("disk-1"));
/// # Ok::<_, tokio_flux::BoxError>(())
/// ```
#[derive(Clone)]
pub struct Scheduler(Arc<Owner>);

/// What the handles share. Directly scheduled tasks hold only the core, so they do not count.
// Padded, so that cloning a handle does not take the pointer's cache line from the pool's threads.
struct Owner(CachePadded<Arc<Core>>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.begin_closing();
    }
}

impl Scheduler {
    /// Runs `task` as soon as a thread is free.
    ///
    /// A panic in it goes to [`on_handle_error`](crate::schedulers::on_handle_error).
    ///
    /// # Errors
    ///
    /// `Rejected` if the queue is full, and `Disposed` if the scheduler is.
    #[track_caller]
    pub fn schedule(&self, task: impl FnOnce() + Send + 'static) -> Result<Disposable, Error> {
        self.schedule_after(Duration::ZERO, task)
    }

    /// Runs `task` after `delay`. It holds no thread meanwhile.
    ///
    /// # Errors
    ///
    /// As for [`schedule`](Self::schedule). Delayed tasks have a limit of their own, as large as
    /// the queue's, and are not refused when they fall due. `immediate` rejects any delay.
    #[track_caller]
    pub fn schedule_after(
        &self,
        delay: Duration,
        task: impl FnOnce() + Send + 'static,
    ) -> Result<Disposable, Error> {
        direct::schedule(self.core(), None, delay, task, Location::caller())
    }

    /// Runs `task` after `first_delay`, and then once each `period`.
    ///
    /// The task never overlaps itself, skips the ticks that it missed, and survives a panic. It
    /// stops when it or the scheduler is disposed, or the scheduler's last handle is dropped.
    ///
    /// # Errors
    ///
    /// As for [`schedule_after`](Self::schedule_after), and `Invalid` for a zero period.
    #[track_caller]
    pub fn schedule_periodically(
        &self,
        first_delay: Duration,
        period: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<Disposable, Error> {
        let site = Location::caller();
        periodic::schedule(self.core(), None, first_delay, period, task, site)
    }

    /// Makes a [`Worker`], which runs its tasks on this scheduler one at a time and in order.
    pub fn create_worker(&self) -> Worker {
        Worker::new(self.clone())
    }

    /// The time on the clock that this scheduler's delays follow.
    pub fn now(&self) -> Instant {
        self.core().clock.now()
    }

    /// The name, which its threads carry as `name-N`.
    pub fn name(&self) -> &str {
        self.identity().name()
    }

    /// What hooks, decorators and metrics know it by. See [`Identity`].
    pub fn identity(&self) -> &Identity {
        &self.core().identity
    }

    /// Reads the thread and queue counts.
    pub fn stats(&self) -> Stats {
        self.core().stats()
    }

    fn new(parts: Parts) -> Self {
        let core = Arc::new_cyclic(|this| Core::new(parts, this));
        Self(Arc::new(Owner(core.into())))
    }

    #[inline]
    fn core(&self) -> &Arc<Core> {
        &self.0.0
    }

    /// Identifies the scheduler while it lives.
    pub(crate) fn id(&self) -> usize {
        self.core().id()
    }

    #[inline]
    pub(crate) fn is_immediate(&self) -> bool {
        self.core().is_immediate()
    }

    pub(crate) fn runtime(&self) -> Option<&tokio::runtime::Handle> {
        self.core().executor.runtime()
    }
}

impl From<&Self> for Scheduler {
    fn from(scheduler: &Self) -> Self {
        scheduler.clone()
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Scheduler").field(&self.name()).finish()
    }
}
