//! A piece of work with a place to run. Closures, stages and subscriptions are all tasks.
//!
//! # Protocol
//!
//! ```text
//! Dormant ─wake─► (Waiting ─release─►) Queued ─run─► Running ─► Done
//!                                        ▲              │
//!                                        └─wake─ Parked ◄┘
//! ```
//!
//! One lock guards the phase, and is never held while users' code runs or a job is handed over.
//! A task is counted in its scheduler's load exactly while it is `Queued` or `Running`, and has at
//! most one job in existence. Only the first wake can be refused.
//!
//! No wake-up is lost: one that finds the task `Running` sets `woken`, which the runner reads under
//! the lock that it parks under. `stop` sets `stopped` under that lock too, so either the runner
//! sees it, or `stop` finds the task idle and ends it.

mod activity;
mod admit;
mod observe;
mod run;
mod stop;
mod suspend;

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

use futures::task::ArcWake;
use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::AbortOnDropHandle;

use self::activity::Active;
pub(crate) use self::activity::Activity;
use self::observe::Ending;
pub(crate) use self::suspend::{Unmet, suspend_until};
use super::clock_hold::ClockHold;
use super::core::Core;
use super::current::Current;
use super::executor::Runnable;
use super::hook::{self, Wrappers};
use super::line::Line;
use super::stamp::Stamp;
use super::timetable::Slot;
use super::{Job, Scheduler, Site, TaskEvent};
use crate::Error;
use crate::context::Ambient;
use crate::sync::{self, AtomicBool, Mutex, MutexGuard};

/// What a task does. `self` is the part that other threads can reach.
pub(crate) trait Work: Send + Sync + Sized + 'static {
    /// The part that only the running thread touches.
    type State: Send;
    type Output;

    fn poll(
        task: &Task<Self>,
        state: &mut Self::State,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Self::Output, Error>>;

    /// Receives the outcome, at most once. A task that was cancelled may have none.
    fn finish(task: &Task<Self>, outcome: Result<Self::Output, Error>);

    /// Whether it is made to spend long in [`Task::wait`].
    fn may_wait(&self) -> bool {
        false
    }

    /// The task has been `cancelled`, or else failed from outside. It may still be running.
    fn stopped(&self, _cancelled: bool) {}

    /// A run has ended in `Pending`.
    fn paused(_task: &Arc<Task<Self>>) {}
}

/// Where a task runs.
#[expect(private_interfaces, reason = "only this layer makes a `Direct`")]
pub(crate) enum Venue {
    /// On a pipeline's home runtime.
    Home(Handle),
    /// On a scheduler, for a pipeline with this home.
    Stage(Scheduler, Handle),
    /// On a scheduler, for no pipeline.
    Direct(Arc<Core>),
    /// The same, in a worker's line.
    InLine(Arc<Line>),
}

impl Venue {
    #[inline]
    pub(super) fn core(&self) -> Option<&Arc<Core>> {
        match self {
            Self::Home(_) => None,
            Self::Stage(scheduler, _) => Some(scheduler.core()),
            Self::Direct(core) => Some(core),
            Self::InLine(line) => Some(&line.core),
        }
    }

    #[inline]
    fn home(&self) -> Option<&Handle> {
        match self {
            Self::Home(home) | Self::Stage(_, home) => Some(home),
            Self::Direct(_) | Self::InLine(_) => None,
        }
    }

    fn execute(&self, job: Job) {
        match self {
            Self::Home(home) => sync::spawn(home, async { Current::Home.run(|| job.run()) }),
            Self::Direct(core) => core.execute(job, None),
            Self::InLine(line) => line.core.execute(job, Some(line)),
            Self::Stage(scheduler, _) => scheduler.core().execute(job, None),
        }
    }
}

pub(crate) struct Task<W: Work> {
    inner: Mutex<Inner<W::State>>,
    stopped: AtomicBool,
    /// A hook, decorator or watchdog may want to see it. Otherwise this is all that is read.
    pub(super) is_observed: bool,
    pub(super) venue: Venue,
    site: Site,
    pub(crate) work: W,
}

struct Inner<S> {
    phase: Phase,
    started: bool,
    /// It belongs to an [enrolment](super::Enrolment), so a scheduler that has closed admits it.
    is_sequel: bool,
    woken: bool,
    /// Its last run ended with more to do.
    gave_way: bool,
    /// Why it was stopped, or that it has panicked.
    ending: Option<Ending>,
    /// When its next run fell due, if a decorator is to be told.
    due: Option<Stamp>,
    /// The runner takes this out while it runs.
    body: Option<Body<S>>,
    rare: Option<Box<Rare>>,
}

/// What a plain job has no use for. It is kept apart because a task's cost is mostly the cache lines
/// that it moves between cores.
#[derive(Default)]
struct Rare {
    /// The error that it was stopped with while running, for the runner to deliver.
    verdict: Option<Error>,
    /// Its place in the scheduler's registry.
    key: Option<usize>,
    /// Its place in the timetable, until its delay is over.
    slot: Option<Slot>,
    /// The timer of its wait in the queue.
    alarm: Option<AbortOnDropHandle<()>>,
    /// Its place among the delayed tasks, until it starts.
    reservation: Option<OwnedSemaphorePermit>,
    /// Set while the running task is blocked in [`Task::wait`].
    sleeper: Option<Waker>,
    /// The runner takes these out while it runs. They are to be dropped outside the lock.
    wrappers: Wrappers,
    /// Set if it belongs to a runtime whose clock is paused.
    clock: Option<ClockHold>,
    /// What it counts in, and its place there while it is queued or running.
    activity: Option<Arc<Activity>>,
    active: Option<Active>,
}

impl Rare {
    #[cold]
    fn with_clock(clock: ClockHold) -> Box<Self> {
        Box::new(Self {
            clock: Some(clock),
            ..Self::default()
        })
    }
}

impl<S> Inner<S> {
    fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    fn with_clock<R>(&mut self, f: impl FnOnce(&mut ClockHold) -> R) -> Option<R> {
        self.rare.as_mut()?.clock.as_mut().map(f)
    }

    fn activate(&mut self) {
        if let Some(Rare {
            activity: Some(activity),
            active,
            ..
        }) = self.rare.as_deref_mut()
        {
            active.get_or_insert_with(|| activity.enter());
        }
    }

    fn take_active(&mut self) -> Option<Active> {
        self.rare.as_mut()?.active.take()
    }

    fn is_registered(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.key.is_some())
    }

    fn take_wrappers(&mut self) -> Wrappers {
        let wrappers = self.rare.as_mut().map(|rare| mem::take(&mut rare.wrappers));
        wrappers.unwrap_or_default()
    }

    /// Frees what it held while it waited to start. The alarm is to be dropped outside the lock.
    fn end_wait(&mut self) -> Option<AbortOnDropHandle<()>> {
        let rare = self.rare.as_mut()?;
        rare.reservation = None;
        rare.alarm.take()
    }
}

struct Body<S> {
    state: S,
    ambient: Ambient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Dormant,
    /// For its delay to pass, or for room in the queue.
    Waiting,
    Queued,
    Running,
    Parked,
    Done,
}

type Locked<'a, W> = MutexGuard<'a, Inner<<W as Work>::State>>;

impl<W: Work> Task<W> {
    /// Makes a dormant task under the current context. Its first wake submits it.
    #[inline]
    pub(crate) fn new(work: W, state: W::State, venue: Venue, site: Site) -> Arc<Self> {
        let task = Self::unannounced(work, state, venue, site, None);
        if task.is_observed {
            task.announce(TaskEvent::ScheduledOnce);
            task.wrap();
        }
        task
    }

    /// As [`new`](Self::new), but tells neither the decorators nor the hooks.
    #[inline(always)]
    pub(super) fn unannounced(
        work: W,
        state: W::State,
        venue: Venue,
        site: Site,
        due: Option<Stamp>,
    ) -> Arc<Self> {
        let ambient = Ambient::capture();
        Arc::new(Self {
            inner: Mutex::new(Inner {
                phase: Phase::Dormant,
                started: false,
                is_sequel: false,
                woken: false,
                gave_way: false,
                ending: None,
                due,
                body: Some(Body { state, ambient }),
                rare: ClockHold::new(venue.home()).map(Rare::with_clock),
            }),
            stopped: AtomicBool::new(false),
            is_observed: hook::any_shared() || venue.core().is_some_and(|core| core.is_observed),
            venue,
            site,
            work,
        })
    }

    /// Makes a dormant task count in `activity`.
    #[cold]
    pub(crate) fn count_in(&self, activity: Arc<Activity>) {
        self.inner.lock().rare().activity = Some(activity);
    }

    pub(crate) fn notify(self: &Arc<Self>) {
        let mut inner = self.inner.lock();
        match inner.phase {
            Phase::Dormant => self.admit(inner),
            Phase::Parked => self.requeue(inner),
            Phase::Running => {
                inner.woken = true;
                Self::rouse(inner);
            }
            Phase::Waiting | Phase::Queued | Phase::Done => {}
        }
    }

    #[inline]
    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    /// How many jobs its scheduler has, queued or running.
    pub(crate) fn load(&self) -> usize {
        self.venue.core().map_or(0, |core| core.load.get())
    }

    /// How many jobs its scheduler has had that have ended.
    pub(crate) fn jobs_ended(&self) -> u64 {
        self.venue.core().map_or(0, |core| core.load.ended())
    }

    pub(crate) fn has_started(&self) -> bool {
        self.inner.lock().started
    }

    pub(crate) fn is_done(&self) -> bool {
        self.inner.lock().phase == Phase::Done
    }

    /// Counts and queues a task that cannot be refused.
    fn requeue(self: &Arc<Self>, inner: Locked<'_, W>) {
        if let Some(core) = self.venue.core() {
            core.load.force_enter();
        }
        self.enqueue(inner);
    }

    /// Queues a task that is already counted.
    fn enqueue(self: &Arc<Self>, mut inner: Locked<'_, W>) {
        inner.phase = Phase::Queued;
        inner.activate();
        if self.is_observed && inner.due.is_none() {
            inner.due = self.stamp();
        }
        if self.venue.core().is_some() {
            inner.with_clock(ClockHold::hold);
        }
        drop(inner);
        self.venue.execute(Job::new(self.clone()));
        // Disposal sets its flag and then sweeps the queue: one of us sees the other.
        self.stop_if_disposed();
    }

    /// Ends a [`Task::wait`], if the task is in one.
    fn rouse(mut inner: Locked<'_, W>) {
        if let Some(sleeper) = inner.rare.as_mut().and_then(|rare| rare.sleeper.take()) {
            inner.with_clock(ClockHold::hold);
            drop(inner);
            sleeper.wake();
        }
    }

    fn register(self: &Arc<Self>, inner: &mut Inner<W::State>) {
        if let Some(core) = self.venue.core()
            && !inner.is_registered()
            && inner.phase != Phase::Done
        {
            inner.rare().key = Some(core.register(Arc::<Self>::downgrade(self)));
        }
    }
}

impl<W: Work> ArcWake for Task<W> {
    fn wake_by_ref(task: &Arc<Self>) {
        task.notify();
    }
}

impl<W: Work> Runnable for Task<W> {
    fn run(self: Arc<Self>) {
        self.run_queued();
    }

    fn discard(self: Arc<Self>, reason: Option<Error>) {
        self.end_unrun(reason);
    }

    fn is_cancelled(&self) -> bool {
        let disposed = self.venue.core().is_some_and(|core| core.is_disposed());
        let inner = self.inner.lock();
        inner.phase == Phase::Done || (disposed && !inner.started)
    }

    fn has_given_way(&self) -> bool {
        self.inner.lock().gave_way
    }

    fn may_wait(&self) -> bool {
        self.work.may_wait()
    }

    fn cancel(self: Arc<Self>) {
        Self::cancel(&self);
    }

    fn home(&self) -> Option<&Handle> {
        self.venue.home()
    }

    fn line(&self) -> Option<&Arc<Line>> {
        match &self.venue {
            Venue::InLine(line) => Some(line),
            Venue::Home(_) | Venue::Stage(..) | Venue::Direct(_) => None,
        }
    }

    fn abort(self: Arc<Self>) -> bool {
        let counted = matches!(self.inner.lock().phase, Phase::Queued | Phase::Running);
        self.stop_if_disposed();
        !counted
    }
}
