//! One queue, drained by loops. A loop is a blocking thread ([`elastic`]) or a Tokio task
//! ([`runtime`]), so Tokio is asked for something once a loop and not once a job.
//!
//! # Protocol
//!
//! A loop needs a *permit* to run jobs. At most one loop has the *search*: the duty to take the next
//! job. `searching` is true while somebody has it.
//!
//! - A submitter pushes its job. If nobody has the search, it takes it and hands it to the newest
//!   idle loop. If there is none, or no permit, the search is *owed*: it waits under the lock for
//!   the first loop that starts or comes free.
//! - A loop gives the search up before it runs a job or rests. Then, if jobs remain, it acts as a
//!   submitter would. So a blocked job never holds up a queued one.
//!
//! No wake-up is lost. A submitter pushes and then reads `searching`; a loop clears `searching` and
//! then reads the queue; a fence stands in the middle of each, so one sees the other. An owed search
//! is looked for under the same lock that frees a permit or admits a loop.
//!
//! While every core has a loop that is getting through short jobs, one more would only take turns
//! with them. So it *stands by*, and an owed search is left for the next loop that rests. The spare
//! one looks at the pace after each [`NAP`]. Once that has slowed, it clears `has_spare` and rests.
//!
//! A job that waits for its reader *lends* its permit, and gets one back before any queued job does.
//! After a [`STANDSTILL`] it goes on without, and the permits are *overdrawn* until a loop rests.

mod backlog;
pub(super) mod elastic;
mod pace;
mod queue;
pub(super) mod runtime;

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use self::backlog::Order;
use self::pace::{Laps, NAP, Pace};
use self::queue::Queue;
use super::{Job, Spin};
use crate::Error;
use crate::sync::{AtomicBool, Instant, Mutex, MutexGuard, fence, thread};

/// How long a loop looks for its next job before it rests.
const SEARCH: Duration = Duration::from_micros(20);

/// How long a job waits to get its permit back, with no other job ending, before it goes on without.
/// The jobs that took its place may be waiting for a lock or a connection that it holds.
const STANDSTILL: Duration = Duration::from_secs(1);

/// Where a pool's loops run.
trait Host: Send + Sync + 'static {
    /// Starts a loop, which begins with [`Recruit::arrive`].
    fn start_loop(&self, recruit: Recruit);
}

struct Pool {
    queue: Queue,
    searching: CachePadded<AtomicBool>,
    /// A loop is looking for work although the search is another's, which may be slow to wake.
    looking: CachePadded<AtomicBool>,
    crew: CachePadded<Mutex<Crew>>,
    /// Loops are to rest after their job, because a permit is wanted or is overdrawn.
    recall: AtomicBool,
    /// Idle loops are to exit.
    closed: AtomicBool,
    laps: CachePadded<Laps>,
    permits: usize,
    cores: usize,
    host: Box<dyn Host>,
}

#[derive(Default)]
struct Crew {
    /// Permits in use.
    active: usize,
    /// Resting loops, newest last. Waking the newest lets the oldest reach their TTL.
    idle: VecDeque<Arc<Sleeper>>,
    /// Jobs that lent their permit and want one back. They go before queued jobs.
    resuming: VecDeque<Arc<Sleeper>>,
    /// The search is waiting for a loop.
    owed: bool,
    /// No loop has come free since a [`STANDSTILL`].
    stuck: bool,
    /// How often a loop has given up its permit.
    rests: u64,
    /// A loop has been asked for and has not arrived.
    starting: bool,
    /// A loop is standing by.
    has_spare: bool,
    pace: Pace,
}

/// A parked thread that can be given a permit.
struct Sleeper {
    thread: thread::Thread,
    granted: AtomicBool,
}

impl Sleeper {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            thread: thread::current(),
            granted: AtomicBool::new(false),
        })
    }

    fn grant(&self, crew: MutexGuard<'_, Crew>) {
        self.granted.store(true, Release);
        drop(crew);
        self.thread.unpark();
    }

    /// Returns whether a permit came before `limit` passed or it was time to `give_up`.
    fn wait(&self, limit: Duration, give_up: impl Fn() -> bool) -> bool {
        let since = Instant::now();
        while !self.take_grant() {
            let left = limit.saturating_sub(since.elapsed());
            if left.is_zero() || give_up() {
                return false;
            }
            thread::park_timeout(left);
        }
        true
    }

    fn take_grant(&self) -> bool {
        self.granted.swap(false, Acquire)
    }
}

impl Pool {
    fn new(order: Order, permits: usize, host: impl Host) -> Arc<Self> {
        Arc::new(Self {
            queue: Queue::new(order, permits),
            searching: CachePadded::default(),
            looking: CachePadded::default(),
            crew: CachePadded::default(),
            recall: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            laps: CachePadded::default(),
            permits,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            host: Box::new(host),
        })
    }

    /// A loop that rests after this sees the flag, since it takes the lock before it looks.
    fn close(&self) {
        self.closed.store(true, SeqCst);
        let crew = self.crew.lock();
        crew.idle.iter().for_each(|sleeper| sleeper.thread.unpark());
    }

    fn submit(self: &Arc<Self>, job: Job) {
        self.queue.push(job);
        fence(SeqCst);
        self.ensure_search();
    }

    fn ensure_search(self: &Arc<Self>) {
        if !self.searching.load(Relaxed) && !self.searching.swap(true, SeqCst) {
            let mut crew = self.crew.lock();
            crew.owed = true;
            self.settle(crew);
        }
    }

    fn give_up_search(self: &Arc<Self>) {
        self.searching.store(false, SeqCst);
        fence(SeqCst);
        if !self.queue.is_empty() {
            self.ensure_search();
        }
    }

    /// Finds a loop for an owed search, if a permit is free.
    fn settle(self: &Arc<Self>, mut crew: MutexGuard<'_, Crew>) {
        let is_enough = crew.has_spare && crew.active >= self.cores;
        if !crew.owed || crew.active >= self.permits || is_enough {
            return;
        }
        if let Some(sleeper) = crew.idle.pop_back() {
            crew.owed = false;
            crew.active += 1;
            sleeper.grant(crew);
        } else if !crew.starting {
            crew.starting = true;
            drop(crew);
            self.host.start_loop(Recruit(Some(Arc::clone(self))));
        }
    }

    fn free_permit(self: &Arc<Self>, mut crew: MutexGuard<'_, Crew>) {
        let is_overdrawn = crew.active > self.permits;
        let heir = if is_overdrawn {
            None
        } else {
            crew.resuming.pop_front()
        };
        crew.active -= usize::from(heir.is_none());
        let recall = crew.stuck || crew.active > self.permits || !crew.resuming.is_empty();
        self.recall.store(recall, Relaxed);
        match heir {
            Some(sleeper) => sleeper.grant(crew),
            None => self.settle(crew),
        }
    }

    /// Lets other jobs use the calling job's permit while it is in `wait`.
    fn lend_permit(self: &Arc<Self>, wait: impl FnOnce()) {
        self.free_permit(self.crew.lock());
        wait();
        self.regain_permit();
    }

    fn regain_permit(&self) {
        let mut crew = self.crew.lock();
        if crew.active < self.permits || crew.stuck {
            crew.active += 1;
            return;
        }
        let sleeper = Sleeper::new();
        crew.resuming.push_back(Arc::clone(&sleeper));
        self.recall.store(true, Relaxed);
        loop {
            let rests = crew.rests;
            drop(crew);
            if sleeper.wait(STANDSTILL, || false) {
                return;
            }
            crew = self.crew.lock();
            if sleeper.take_grant() {
                return;
            }
            if crew.rests == rests {
                crew.resuming.retain(|other| !Arc::ptr_eq(other, &sleeper));
                crew.active += 1;
                crew.stuck = true;
                return;
            }
        }
    }

    /// Takes a resting loop off the stack. It fails if the loop has just been given a permit.
    fn withdraw(&self, sleeper: &Arc<Sleeper>) -> bool {
        let mut crew = self.crew.lock();
        let position = crew.idle.iter().position(|idle| Arc::ptr_eq(idle, sleeper));
        position.and_then(|at| crew.idle.remove(at)).is_some() || !sleeper.take_grant()
    }
}

/// A request for a new loop. Dropping it means that the loop will never come.
struct Recruit(Option<Arc<Pool>>);

impl Recruit {
    /// Reports for work. There may be none: another loop may have taken the search meanwhile.
    fn arrive(mut self) -> Loop {
        let pool = self.0.take().expect("a recruit arrives once");
        let mut crew = pool.crew.lock();
        crew.starting = false;
        let hired = crew.owed && crew.active < pool.permits;
        if hired {
            crew.owed = false;
            crew.active += 1;
        }
        drop(crew);
        Loop::new(pool, hired)
    }

    /// With no loop left to run the queued jobs, they fail: with `reason`, or else as disposed.
    fn give_up(&mut self, reason: Option<&Error>) {
        let Some(pool) = self.0.take() else { return };
        let mut crew = pool.crew.lock();
        crew.starting = false;
        if !crew.owed || crew.active > 0 {
            return;
        }
        crew.owed = false;
        drop(crew);
        while let Some(job) = pool.queue.pop() {
            if let Some(reason) = reason {
                job.reject(reason.clone());
            }
        }
        pool.give_up_search();
    }
}

impl Drop for Recruit {
    fn drop(&mut self) {
        self.give_up(None);
    }
}

/// One loop's standing in its pool. Dropping it gives back whatever it holds.
struct Loop {
    pool: Arc<Pool>,
    has_permit: bool,
    has_search: bool,
    spin: Spin,
    /// The jobs of its present lap.
    jobs: u32,
}

impl Loop {
    fn new(pool: Arc<Pool>, hired: bool) -> Self {
        Self {
            pool,
            has_permit: hired,
            has_search: hired,
            spin: Spin::new(),
            jobs: 0,
        }
    }

    /// Call on a thread of the loop's own, before it begins. If it is spare, it is left with no permit.
    fn stand_by_if_spare(&mut self) {
        let pool = &self.pool;
        let mut crew = pool.crew.lock();
        let others = crew.active.saturating_sub(1);
        let is_spare = self.has_search && !crew.has_spare && others >= pool.cores;
        if !is_spare || !crew.pace.is_brisk(&pool.laps, others) {
            return;
        }
        (self.has_permit, self.has_search) = (false, false);
        (crew.has_spare, crew.owed) = (true, true);
        pool.free_permit(crew);
        loop {
            std::thread::sleep(NAP);
            let mut crew = pool.crew.lock();
            let loops = crew.active.max(pool.cores);
            crew.has_spare = crew.pace.is_brisk(&pool.laps, loops);
            if !crew.has_spare {
                return;
            }
        }
    }

    /// The next job, or `None` when it is time to rest.
    fn next_job(&mut self) -> Option<Job> {
        let pool = &self.pool;
        while self.has_permit && !pool.recall.load(Relaxed) {
            if let Some(job) = pool.queue.pop() {
                if mem::take(&mut self.has_search) {
                    pool.give_up_search();
                }
                pool.laps.count(&mut self.jobs);
                return Some(job);
            }
            self.has_search = self.has_search || !pool.searching.swap(true, SeqCst);
            if !self.has_search && pool.looking.swap(true, Relaxed) {
                break;
            }
            let found = self
                .spin
                .attempt(|| Spin::politely(SEARCH, || !pool.queue.is_empty()));
            if !self.has_search {
                pool.looking.store(false, Relaxed);
            }
            if !found {
                break;
            }
        }
        None
    }

    /// Gives back the permit and the search. With a `sleeper`, the loop can be given them again.
    fn rest(&mut self, sleeper: Option<&Arc<Sleeper>>) {
        let mut crew = self.pool.crew.lock();
        crew.idle.extend(sleeper.cloned());
        if mem::take(&mut self.has_permit) {
            (crew.rests, crew.stuck) = (crew.rests + 1, false);
            self.pool.free_permit(crew);
        } else {
            self.pool.settle(crew);
        }
        if mem::take(&mut self.has_search) {
            self.pool.give_up_search();
        }
    }

    /// Call when the loop's sleeper has been granted a permit, which comes with the search.
    fn resume(&mut self) {
        self.has_permit = true;
        self.has_search = true;
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        self.rest(None);
    }
}
