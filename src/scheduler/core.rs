//! What every scheduler shares: admission, and knowing what it holds.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use crossbeam_utils::atomic::AtomicCell;
use slab::Slab;
use thread_local::ThreadLocal;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::decorator::{Edit, Layers};
use super::executor::Runnable;
use super::hook::Hook;
use super::identity::Claim;
use super::keyed::Keyed;
use super::line::Line;
use super::load::Load;
use super::stamp::Stamp;
use super::timer::{Clock, Dial, real_timeout};
use super::timetable::Timetable;
use super::watchdog::Watchdog;
use super::{Executor, Identity, Job, Site, Stats, TaskEvent, report_panic};
use crate::sync::{AtomicBool, AtomicUsize, Mutex, fence};
use crate::{Error, ErrorKind};

/// Cancelled jobs that may linger in a queue, beyond one for each live job and every two workers.
const SWEEP_SLACK: usize = 1024;

/// How a scheduler treats more work than it has threads for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) max_queued: usize,
    pub(super) max_queue_wait: Option<Duration>,
    pub(super) wait_for_room: bool,
    /// Whether another job, and so another thread, takes the place of one that waits.
    pub(super) lends_places: bool,
}

/// What a builder makes a scheduler from.
pub(super) struct Parts {
    pub(super) name: String,
    pub(super) executor: Box<dyn Executor>,
    pub(super) owns_threads: bool,
    pub(super) limits: Limits,
    pub(super) clock: Clock,
    pub(super) hooks: Keyed<Hook>,
    pub(super) decorators: Vec<Edit>,
    pub(super) watchdog: Option<Watchdog>,
}

pub(super) struct Core {
    pub(super) identity: Identity,
    /// Given up at shutdown.
    claim: Mutex<Option<Claim>>,
    /// The one beneath any decorators.
    pub(super) executor: Arc<dyn Executor>,
    layers: Layers,
    /// Its own, apart from the process's.
    pub(super) hooks: Keyed<Hook>,
    pub(super) watchdog: Option<Watchdog>,
    /// Whether it has any of those three.
    pub(super) is_observed: bool,
    pub(super) limits: Limits,
    pub(super) clock: Clock,
    pub(super) threads: usize,
    /// Whether its threads have no other work, and so are free whenever it has few jobs.
    pub(super) owns_threads: bool,
    pub(super) load: Load,
    /// New work is refused.
    closed: AtomicBool,
    /// Accepted work is cut short, too.
    disposed: AtomicBool,
    /// How many factories' slots hold it. While any does, `dispose` leaves it alone.
    pub(super) shared: AtomicUsize,
    /// Cancelled on closing, or with the last handle. It stops periodic tasks and waits for room.
    pub(super) closing: CancellationToken,
    /// Set just before that, for those who cannot afford its lock.
    is_closing: AtomicBool,
    /// Tasks that disposal could not reach through the queue. A plain job is here only if it has
    /// waited in `blocking_send`.
    registry: Mutex<Slab<Weak<dyn Runnable>>>,
    /// How many [enrolments](super::Enrolment) it has.
    pub(super) enrolled: AtomicUsize,
    /// Its workers' lines, which are queues too.
    pub(super) lines: Mutex<Slab<Weak<Line>>>,
    pub(super) timetable: Timetable,
    /// What each thread is running.
    running: ThreadLocal<CachePadded<AtomicCell<Option<Site>>>>,
    /// Jobs cancelled in the queue since it was last swept.
    stale: AtomicUsize,
    /// Running jobs that have given up their place while they wait for a reader.
    pub(super) suspended: AtomicUsize,
    delayed: Arc<Semaphore>,
    /// Places for producers that hold a thread while they wait.
    pub(super) producers: Arc<Semaphore>,
    /// Places for threads that are blocked on work for this same scheduler. One is always left to do it.
    pub(super) self_blocked: Arc<Semaphore>,
    /// When a job last waited in vain for either kind, unless one has gone on since.
    pub(super) stuck_since: Mutex<Option<Instant>>,
}

impl Core {
    pub(super) fn new(parts: Parts, this: &Weak<Self>) -> Self {
        let (identity, claim) = Identity::claim(&parts.name, Weak::clone(this));
        let executor: Arc<dyn Executor> = Arc::from(parts.executor);
        let layers = match parts.clock {
            Clock::None => Layers::default(),
            _ => Layers::new(&identity, &executor, &parts.decorators),
        };
        if let Some(watchdog) = &parts.watchdog {
            watchdog.start(&identity);
        }
        let outermost = layers.outermost();
        let threads = outermost.and_then(|layer| report_panic(|| layer.parallelism()));
        let threads = threads.unwrap_or_else(|| executor.parallelism()).max(1);
        let capacity = parts.limits.max_queued.saturating_add(threads);
        let permits = |n: usize| Arc::new(Semaphore::new(n.min(Semaphore::MAX_PERMITS)));
        let self_blocked = permits(threads - 1);
        let is_our_pool = parts.owns_threads || executor.runtime().is_some();
        // Where nothing takes a waiting producer's place, it is one more blocked thread.
        let can_lend = executor.can_wait() && parts.limits.lends_places;
        let producers = if can_lend && (threads == 1 || is_our_pool) {
            permits(threads)
        } else {
            Arc::clone(&self_blocked)
        };
        Self {
            is_observed: outermost.is_some() || parts.watchdog.is_some() || !parts.hooks.is_empty(),
            identity,
            claim: Mutex::new(Some(claim)),
            executor,
            layers,
            hooks: parts.hooks,
            watchdog: parts.watchdog,
            limits: parts.limits,
            clock: parts.clock,
            threads,
            owns_threads: parts.owns_threads,
            load: Load::new(capacity),
            closed: AtomicBool::new(false),
            disposed: AtomicBool::new(false),
            shared: AtomicUsize::new(0),
            closing: CancellationToken::new(),
            is_closing: AtomicBool::new(false),
            registry: Mutex::default(),
            enrolled: AtomicUsize::new(0),
            lines: Mutex::default(),
            timetable: Timetable::default(),
            running: ThreadLocal::new(),
            stale: AtomicUsize::new(0),
            suspended: AtomicUsize::new(0),
            delayed: permits(capacity),
            producers,
            self_blocked,
            stuck_since: Mutex::default(),
        }
    }

    #[inline]
    pub(super) fn is_immediate(&self) -> bool {
        matches!(self.clock, Clock::None)
    }

    /// Identifies the scheduler while it lives.
    #[inline]
    pub(super) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Hands `job` to the decorators, or else to its worker's `line` or the executor.
    #[inline(always)]
    pub(super) fn execute(&self, job: Job, line: Option<&Arc<Line>>) {
        match line {
            _ if self.is_decorated() => self.layers.execute(job),
            Some(line) => line.push(job),
            None => self.executor.execute(job),
        }
    }

    #[inline]
    pub(super) fn is_decorated(&self) -> bool {
        self.layers.outermost().is_some()
    }

    /// Whether anything wants its runs timed.
    #[inline]
    pub(super) fn is_timed(&self) -> bool {
        self.is_decorated() || self.watchdog.is_some()
    }

    /// The present time, if there is a decorator to be told of it.
    #[inline]
    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.is_decorated().then(Stamp::now)
    }

    #[inline]
    pub(super) fn observe(&self, event: TaskEvent) {
        if self.is_decorated() {
            self.layers.observe(&event);
        }
    }

    pub(super) fn sweep(&self) {
        self.layers.each(|layer| layer.sweep());
        let lines = upgrade_all(&self.lines.lock());
        lines.iter().for_each(|line| line.sweep());
        self.executor.sweep();
    }

    pub(super) fn shutdown(&self) {
        // The decorators are told once, and before another scheduler can have this id.
        let claim = self.claim.lock().take();
        if claim.is_some() {
            self.layers.each(|layer| layer.shutdown());
        }
        if let Some(watchdog) = &self.watchdog {
            watchdog.stop();
        }
        self.executor.shutdown();
    }

    pub(super) fn close(&self) {
        self.closed.store(true, SeqCst);
        self.begin_closing();
    }

    pub(super) fn begin_closing(&self) {
        self.is_closing.store(true, Relaxed);
        self.closing.cancel();
    }

    #[inline]
    pub(super) fn is_closing(&self) -> bool {
        self.is_closing.load(Relaxed)
    }

    pub(super) fn mark_disposed(&self) {
        self.close();
        self.disposed.store(true, SeqCst);
        // A sweep follows, and a queue need not promise to be read in order with this flag.
        fence(SeqCst);
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(SeqCst)
    }

    #[inline]
    pub(super) fn is_disposed(&self) -> bool {
        self.disposed.load(SeqCst)
    }

    pub(super) fn ensure_open(&self) -> Result<(), Error> {
        if self.is_closed() {
            return Err(self.disposed_error());
        }
        Ok(())
    }

    /// Uncounts a job that was cancelled in the queue, where its empty shell remains.
    pub(super) fn abandon(&self) {
        self.load.leave();
        self.executor.abandoned();
        let stale = self.stale.fetch_add(1, Relaxed);
        // Half, since a line that only its stale turn keeps alive is counted on both sides.
        let worth_a_sweep = || SWEEP_SLACK + self.load.get() + self.lines.lock().len() / 2;
        if stale >= SWEEP_SLACK && stale >= worth_a_sweep() {
            self.stale.store(0, Relaxed);
            self.sweep();
        }
    }

    /// Whether some job has no thread.
    pub(super) fn is_crowded(&self) -> bool {
        self.load.get() > self.threads
    }

    pub(super) fn register(&self, task: Weak<dyn Runnable>) -> usize {
        self.registry.lock().insert(task)
    }

    pub(super) fn unregister(&self, key: usize) {
        self.registry.lock().remove(key);
        self.load.notify();
    }

    pub(super) fn registered(&self) -> Vec<Arc<dyn Runnable>> {
        upgrade_all(&self.registry.lock())
    }

    pub(super) fn is_idle(&self) -> bool {
        // Under the lock, since a task registers before it stops being counted.
        let registry = self.registry.lock();
        // An enrolment outlasts the submission of its last job, so it is read first.
        self.enrolled.load(SeqCst) == 0 && registry.is_empty() && self.load.get() == 0
    }

    /// Runs `f`, which does not unwind, as the job from `site`.
    #[inline(always)]
    pub(super) fn run_as<R>(&self, site: Site, f: impl FnOnce() -> R) -> R {
        let slot = self.running.get_or_default();
        let outer = slot.load();
        slot.store(Some(site));
        let output = f();
        slot.store(outer);
        output
    }

    pub(super) fn running_sites(&self) -> impl Iterator<Item = Site> {
        self.running.iter().filter_map(|slot| slot.load())
    }

    /// Takes a place among the delayed and periodic tasks, and finds the clock that it follows.
    pub(super) fn reserve_delayed(&self) -> Result<(Dial, OwnedSemaphorePermit), Error> {
        let dial = self.clock.dial()?;
        self.ensure_open()?;
        let permit = Arc::clone(&self.delayed).try_acquire_owned();
        let full = |_| self.rejected("has too many delayed tasks (see max_queued)");
        Ok((dial, permit.map_err(full)?))
    }

    pub(super) fn stats(&self) -> Stats {
        let threads = self.executor.threads();
        let live = threads.created.saturating_sub(threads.retired) as usize;
        let accepted = self.load.get() + self.suspended.load(Relaxed);
        let busy = self.running_sites().count();
        Stats {
            live,
            busy,
            idle: live.saturating_sub(busy),
            queued: accepted.saturating_sub(busy),
            created: threads.created,
            retired: threads.retired,
        }
    }

    /// Waits for `room`, unless the scheduler closes or `max_queue_wait` passes first.
    pub(super) async fn wait_for<F: Future>(&self, room: F) -> Result<F::Output, Error> {
        let room = self.closing.run_until_cancelled(room);
        let room = match self.limits.max_queue_wait {
            Some(limit) => {
                let room = real_timeout(limit, room)?.await;
                room.map_err(|_| self.waited_error())?
            }
            None => room.await,
        };
        room.ok_or_else(|| self.disposed_error())
    }

    #[cold]
    pub(super) fn waited_error(&self) -> Error {
        let limit = self.limits.max_queue_wait.unwrap_or_default();
        self.rejected(&format!("had no thread within max_queue_wait ({limit:?})"))
    }

    #[cold]
    pub(super) fn disposed_error(&self) -> Error {
        let message = format_args!("scheduler {:?} is disposed", self.identity.name());
        Error::of(ErrorKind::Disposed, message)
    }

    #[cold]
    pub(super) fn full_error(&self) -> Error {
        let limit = self.limits.max_queued;
        self.rejected(&format!("is full (max_queued is {limit})"))
    }

    #[cold]
    pub(super) fn rejected(&self, why: &str) -> Error {
        let message = format_args!("scheduler {:?} {why}", self.identity.name());
        Error::of(ErrorKind::Rejected, message)
    }
}

fn upgrade_all<T: ?Sized>(all: &Slab<Weak<T>>) -> Vec<Arc<T>> {
    all.iter().filter_map(|(_, one)| one.upgrade()).collect()
}

impl Drop for Core {
    // Every task holds the core, so by now all accepted work has finished.
    fn drop(&mut self) {
        self.shutdown();
    }
}
