//! The runtime that a pipeline belongs to.

use std::panic::Location;
use std::sync::{Arc, OnceLock};

use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::hop::{self, Admission, Head, Origin, Prefetch, Receiver};
use super::{Party, Standing, Target};
use crate::Error;
use crate::scheduler::current::Current;
use crate::scheduler::{Activity, Scheduler, Venue, inherited_runtime, shared, timer};

/// The runtime that has a pipeline's timers, and its unplaced stages that need a task.
#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub(crate) runtime: Handle,
    /// Who subscribed to the pipeline.
    pub(crate) party: Party,
    /// Keeps `runtime` alive if it is a scheduler's.
    _owner: Option<Scheduler>,
    blocked: Option<Arc<SelfBlock>>,
    /// That of the acquisition that its tasks are a part of.
    pub(super) abandoned: Option<CancellationToken>,
    /// What its tasks count in, if they are here or on a target that [is counted](Target::is_counted).
    activity: Option<Arc<Activity>>,
}

/// A scheduler's thread that is in `block()`, waiting for this pipeline.
#[derive(Debug)]
struct SelfBlock {
    scheduler: usize,
    permit: OnceLock<OwnedSemaphorePermit>,
}

impl Home {
    /// The current runtime. Call it only where one is known to be entered.
    #[inline]
    pub(super) fn entered() -> Self {
        Self::on(inherited_runtime().unwrap_or_else(Handle::current), None)
    }

    /// The paused runtime that the running job belongs to, or else as [`nearest`](Self::nearest).
    pub(crate) fn find() -> Result<Self, Error> {
        inherited_runtime().map_or_else(Self::nearest, |runtime| Ok(Self::on(runtime, None)))
    }

    /// As [`find`](Self::find), for a pipeline that its caller is not going to read.
    pub(crate) fn find_alone() -> Result<Self, Error> {
        let party = Party::alone();
        Self::find().map(|home| Self { party, ..home })
    }

    /// The current runtime, or else that of `parallel()`.
    fn nearest() -> Result<Self, Error> {
        if let Ok(runtime) = Handle::try_current() {
            return Ok(Self::on(runtime, None));
        }
        let parallel = shared::parallel();
        let runtime = match parallel.runtime() {
            Some(runtime) => runtime,
            None => timer::background()?,
        };
        Ok(Self::on(runtime.clone(), Some(parallel)))
    }

    /// For a pipeline that this thread is going to block on. Its job holds any paused clock still.
    pub(crate) fn find_blocked() -> Result<Self, Error> {
        let mut home = Self::nearest()?;
        if let Current::Scheduler(scheduler) = Current::get() {
            let permit = OnceLock::new();
            home.blocked = Some(Arc::new(SelfBlock { scheduler, permit }));
        }
        Ok(home)
    }

    /// The same runtime, for a pipeline that no thread in particular is blocked on, and that is no
    /// part of an acquisition.
    pub(crate) fn unblocked(self) -> Self {
        Self {
            blocked: None,
            abandoned: None,
            ..self
        }
    }

    /// Makes its tasks count in a new activity.
    pub(crate) fn watch_activity(&mut self) -> Arc<Activity> {
        let activity = Activity::within(self.activity.take());
        Arc::clone(self.activity.insert(activity))
    }

    /// Makes `origin` a task on `target`, or else here.
    #[inline(always)]
    pub(crate) fn spawn<T: Send + 'static>(
        self,
        origin: Origin<T>,
        head: Option<Arc<dyn Head>>,
        target: Option<Target>,
        prefetch: Prefetch,
    ) -> Receiver<T> {
        let admission = target
            .as_ref()
            .map_or(Admission::Usual, |target| self.admission(target));
        let is_counted = target.as_ref().is_none_or(|target| target.is_counted);
        let activity = self.activity.filter(|_| is_counted);
        let origin = match self.abandoned {
            Some(abandoned) => origin.until(abandoned),
            None => origin,
        };
        let (venue, site) = match target {
            Some(target) => (Venue::Stage(target.scheduler, self.runtime), target.site),
            None => (Venue::Home(self.runtime), Location::caller()),
        };
        hop::start(origin, head, venue, site, admission, prefetch, activity)
    }

    /// Refuses a stage on `target` if every thread there would be blocked on such a stage.
    #[inline]
    fn admission(&self, target: &Target) -> Admission {
        if let Some(blocked) = &self.blocked
            && blocked.scheduler == target.scheduler.id()
            && blocked.permit.get().is_none()
        {
            match target.scheduler.reserve_self_block() {
                Ok(permit) => _ = blocked.permit.set(permit),
                Err(error) => return Admission::Refused(error),
            }
        }
        match target.standing {
            Standing::New => Admission::Usual,
            Standing::Enrolled => Admission::Sequel,
            Standing::Admitted => Admission::Certain,
        }
    }

    /// The time on the runtime's clock, which may be paused.
    pub(crate) fn now(&self) -> Instant {
        let _entered = self.runtime.enter();
        Instant::now()
    }

    /// Runs `f`, which makes or sets a timer, with the runtime entered.
    pub(crate) fn set_timer<R>(&self, f: impl FnOnce() -> R) -> Result<R, Error> {
        timer::make(&self.runtime, f)
    }

    #[inline]
    fn on(runtime: Handle, owner: Option<Scheduler>) -> Self {
        Self {
            runtime,
            party: Party::current(),
            _owner: owner,
            blocked: None,
            abandoned: None,
            activity: None,
        }
    }
}
