//! Tasks that repeat: an alarm submits a run, and the end of that run sets the next alarm.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::core::Core;
use super::disposable::Dispose;
use super::hook::Wrappers;
use super::line::Line;
use super::timer::{Dial, later};
use super::timetable::{self, Alarm, Slot};
use super::{Disposable, Site, TaskEvent, direct};
use crate::context::Ambient;
use crate::error::nonzero;
use crate::sync::{AtomicBool, Mutex};
use crate::{Error, ErrorKind, hooks};

/// A tick that is no later than this has not missed the next, as in Tokio's `Interval`. Timers are
/// too coarse to keep a short period otherwise.
const TOLERANCE: Duration = Duration::from_millis(5);

/// It is kept alive by its alarm or by its run, and never has both.
struct Periodic<F> {
    /// The hooks wrap it once, and so do not see its runs being submitted. It is taken when dropped.
    f: Mutex<Option<(F, Wrappers)>>,
    /// `dispose` sets this and then reads `latest`; others write `latest` and then read this.
    stopped: AtomicBool,
    latest: Mutex<Latest>,
    period: Duration,
    dial: Dial,
    ambient: Ambient,
    core: Arc<Core>,
    line: Option<Arc<Line>>,
    site: Site,
    _reservation: OwnedSemaphorePermit,
}

#[derive(Clone)]
struct Latest {
    alarm: Slot,
    /// When an alarm last rang.
    rang: Instant,
    run: Disposable,
}

pub(super) fn schedule<F: FnMut() + Send + 'static>(
    core: &Arc<Core>,
    line: Option<&Arc<Line>>,
    first_delay: Duration,
    period: Duration,
    f: F,
    site: Site,
) -> Result<Disposable, Error> {
    nonzero("period", period)?;
    core.observe(TaskEvent::ScheduledRepetitively);
    let rejected = |_: &Error| core.observe(TaskEvent::Rejected);
    let (dial, reservation) = core.reserve_delayed().inspect_err(rejected)?;
    let now = dial.now();
    let first = core.timetable.slot(&dial, later(now, first_delay));
    let periodic = Arc::new(Periodic {
        f: Mutex::new(Some((f, Wrappers::new(Some(core), site)))),
        stopped: AtomicBool::new(false),
        latest: Mutex::new(Latest {
            alarm: first,
            rang: now,
            run: Disposable::finished(),
        }),
        period,
        dial,
        ambient: Ambient::capture(),
        core: Arc::clone(core),
        line: line.cloned(),
        site,
        _reservation: reservation,
    });
    let disposable = Disposable::new(&periodic);
    if let Some(line) = line {
        line.adopt(&disposable);
    }
    periodic.set_alarm(first);
    Ok(disposable)
}

impl<F> Periodic<F> {
    fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed) || self.core.is_closing()
    }

    /// When to run after the tick that was `due`, which `rang` and whose run has ended `now`.
    fn next_tick(&self, due: Instant, rang: Instant, now: Instant) -> Instant {
        let missed_until = if now - rang > self.period {
            now
        } else if rang - due > TOLERANCE {
            rang
        } else {
            due
        };
        let into_period = (missed_until - due).as_nanos() % self.period.as_nanos();
        let into_period = Duration::from_nanos(into_period.try_into().unwrap_or(0));
        later(missed_until, self.period - into_period)
    }
}

impl<F: FnMut() + Send + 'static> Periodic<F> {
    fn set_alarm(self: &Arc<Self>, slot: Slot) {
        timetable::set(&self.core, &self.dial, slot, Arc::<Self>::clone(self));
    }

    fn submit(self: &Arc<Self>, now: Instant) {
        let mut latest = self.latest.lock();
        latest.rang = now;
        let late = now - latest.alarm.due();
        drop(latest);
        let (tick, line) = (Tick(Arc::clone(self)), self.line.as_ref());
        match direct::tick(&self.core, line, late, || tick.run(), self.site) {
            Ok(run) => {
                self.latest.lock().run.clone_from(&run);
                if self.stopped.load(Relaxed) {
                    run.dispose();
                }
            }
            Err(error) if error.kind() != ErrorKind::Disposed => hooks::handle_error(error),
            Err(_) => {}
        }
    }
}

/// One run. However it ends, dropping it sets the next alarm.
struct Tick<F: FnMut() + Send + 'static>(Arc<Periodic<F>>);

impl<F: FnMut() + Send + 'static> Tick<F> {
    fn run(self) {
        if !self.0.is_stopped()
            && let Some((f, wrappers)) = &mut *self.0.f.lock()
        {
            wrappers.around(f);
        }
    }
}

impl<F: FnMut() + Send + 'static> Drop for Tick<F> {
    fn drop(&mut self) {
        let (periodic, now) = (&self.0, self.0.dial.now());
        let mut latest = periodic.latest.lock();
        let due = periodic.next_tick(latest.alarm.due(), latest.rang, now);
        let slot = periodic.core.timetable.slot(&periodic.dial, due);
        latest.alarm = slot;
        drop(latest);
        periodic.set_alarm(slot);
    }
}

impl<F: FnMut() + Send + 'static> Alarm for Periodic<F> {
    fn is_off(&self) -> bool {
        self.is_stopped()
    }

    fn ring(self: Arc<Self>, now: Instant) {
        if !self.is_stopped() {
            self.ambient.clone().run(|| self.submit(now));
        }
    }
}

impl<F: Send> Dispose for Periodic<F> {
    fn dispose(self: Arc<Self>) {
        self.stopped.store(true, Relaxed);
        let Latest { alarm, run, .. } = self.latest.lock().clone();
        self.core.timetable.remove(alarm);
        run.dispose();
    }

    fn is_disposed(&self) -> bool {
        self.is_stopped()
    }
}

impl<F> Drop for Periodic<F> {
    fn drop(&mut self) {
        let f = self.f.lock().take();
        self.core.observe(TaskEvent::Cancelled);
        if !self.is_stopped() {
            let why = "a periodic task has stopped, since its runtime has shut down";
            hooks::handle_error(Error::of(ErrorKind::Disposed, why));
        }
        hooks::contain(|| drop(f));
    }
}
