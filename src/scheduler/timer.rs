//! The clocks that delays follow.

use std::sync::OnceLock;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::{self, Handle, Runtime};
use tokio::time::{self, Instant, Interval, MissedTickBehavior, Timeout};

use super::{paused_runtime, threads};
use crate::error::catch;
use crate::{Error, ErrorKind};

/// Longer waits are cut to this, as Tokio does, so that no deadline overflows.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 60 * 60);

/// Where a scheduler keeps its timers.
#[derive(Debug)]
pub(super) enum Clock {
    /// On the [`background`] runtime, where no job can make them late, or on a test's paused one.
    Background,
    /// On the user's runtime, whose clock may be paused.
    Runtime(Handle),
    /// Nowhere: `immediate` refuses delays.
    None,
}

impl Clock {
    /// The clock that a delay which begins now, on this thread, follows.
    pub(super) fn dial(&self) -> Result<Dial, Error> {
        if matches!(self, Self::None) {
            let why = "the immediate scheduler cannot delay a task";
            return Err(Error::of(ErrorKind::Rejected, why));
        }
        let Some(runtime) = self.users_runtime() else {
            return background().map(Dial::Background);
        };
        make(&runtime, || drop(time::sleep(Duration::ZERO)))?;
        Ok(Dial::Users(runtime))
    }

    pub(super) fn now(&self) -> Instant {
        now_on(self.users_runtime().as_ref())
    }

    fn users_runtime(&self) -> Option<Handle> {
        match self {
            Self::Runtime(handle) => Some(handle.clone()),
            Self::Background | Self::None => paused_runtime(),
        }
    }
}

/// A runtime that has timers, and its clock.
#[derive(Debug)]
pub(super) enum Dial {
    Background(&'static Handle),
    Users(Handle),
}

impl Dial {
    pub(super) fn runtime(&self) -> &Handle {
        match self {
            Self::Background(runtime) => runtime,
            Self::Users(runtime) => runtime,
        }
    }

    pub(super) fn now(&self) -> Instant {
        match self {
            Self::Background(_) => now_on(None),
            Self::Users(runtime) => now_on(Some(runtime)),
        }
    }
}

/// The time on `runtime`, or else the real time.
fn now_on(runtime: Option<&Handle>) -> Instant {
    let Some(runtime) = runtime else {
        return std::time::Instant::now().into();
    };
    let _entered = runtime.enter();
    Instant::now()
}

/// Puts a `limit` on `f` that is in real time, whatever clock is paused.
pub(crate) fn real_timeout<F: Future>(limit: Duration, f: F) -> Result<Timeout<F>, Error> {
    make(background()?, || time::timeout(limit, f))
}

/// The process's one-thread runtime for schedulers' timers, started on first use.
///
/// Tasks scheduled directly on an elastic pool have it entered, so Tokio's timers and sockets work
/// there although the pool drives none.
pub(crate) fn background() -> Result<&'static Handle, Error> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime.handle());
    }
    let mut builder = runtime::Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("flux-timer");
    let runtime = threads::build_aside(builder.enable_all())?;
    if let Err(spare) = RUNTIME.set(runtime) {
        spare.shutdown_background();
    }
    background()
}

/// Runs `timer` with `runtime` entered. Tokio tells of a missing time driver only by panicking.
pub(crate) fn make<T>(runtime: &Handle, timer: impl FnOnce() -> T) -> Result<T, Error> {
    let _entered = runtime.enter();
    let why = "the runtime has no timers; call enable_time on its builder";
    catch(timer).map_err(|panic| Error::caused_by(ErrorKind::Invalid, why, panic))
}

/// Polls a timer. Tokio tells of a runtime that has shut down only by panicking.
pub(crate) fn poll<T>(timer: impl FnOnce() -> Poll<T>) -> Poll<Result<T, Error>> {
    let why = "the timer's runtime has shut down";
    let poll = catch(timer).map_err(|panic| Error::caused_by(ErrorKind::Disposed, why, panic))?;
    poll.map(Ok)
}

/// The instant that lies `delay` ahead on the entered runtime's clock.
pub(crate) fn deadline(delay: Duration) -> Instant {
    later(Instant::now(), delay)
}

/// The instant that lies `delay` after `start`.
pub(crate) fn later(start: Instant, delay: Duration) -> Instant {
    start + delay.min(FOREVER)
}

/// Ticks on the entered runtime's clock. A late reader gets one tick for all that it missed.
pub(crate) fn ticks(first_delay: Duration, period: Duration) -> Interval {
    let mut ticks = time::interval_at(deadline(first_delay), period.min(FOREVER));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    ticks
}
