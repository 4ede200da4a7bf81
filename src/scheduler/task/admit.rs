//! A task's way into the queue.

use std::future::pending;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{Ending, Locked, Phase, Task, Venue, Work};
use crate::scheduler::core::Core;
use crate::scheduler::timer::{self, Dial};
use crate::scheduler::timetable::{self, Alarm};
use crate::{Error, ErrorKind};

impl<W: Work> Task<W> {
    /// Accepts a dormant task ahead of its first wake, so that disposal waits for it and reaches it.
    /// If the scheduler has closed, it fails the task and returns false.
    pub(crate) fn enrol(self: &Arc<Self>) -> bool {
        self.register(&mut self.inner.lock());
        let open = self.venue.core().map_or(Ok(()), |core| core.ensure_open());
        let refuse = |closed| self.stop(self.inner.lock(), Some(closed), Ending::Rejected);
        open.map_err(refuse).is_ok()
    }

    /// Makes a dormant task part of an [enrolment](crate::scheduler::Enrolment) that is alive.
    pub(crate) fn mark_as_sequel(&self) {
        self.inner.lock().is_sequel = true;
    }

    /// Gives a dormant task at home its first run on the calling thread.
    pub(crate) fn run_here(self: &Arc<Self>) {
        let mut inner = self.inner.lock();
        if inner.phase == Phase::Dormant {
            inner.phase = Phase::Queued;
            drop(inner);
            self.run_queued();
        }
    }

    /// Accepts a dormant task as the sequel of one that has run, so that it cannot be refused.
    pub(crate) fn enrol_as_started(self: &Arc<Self>) {
        let mut inner = self.inner.lock();
        (inner.phase, inner.started) = (Phase::Parked, true);
        self.register(&mut inner);
        drop(inner);
        self.stop_if_disposed();
    }

    /// Queues a dormant task for which the caller has taken room.
    pub(in crate::scheduler) fn start_counted(self: &Arc<Self>, core: &Arc<Core>) {
        let inner = self.inner.lock();
        if inner.phase == Phase::Dormant {
            return self.enqueue_first(inner, core);
        }
        drop(inner);
        core.load.leave();
    }

    /// Queues a dormant task when `dial` shows `due`.
    pub(in crate::scheduler) fn start_at(
        self: &Arc<Self>,
        core: &Arc<Core>,
        dial: &Dial,
        due: Instant,
        reservation: OwnedSemaphorePermit,
    ) {
        let mut inner = self.inner.lock();
        if inner.phase == Phase::Dormant {
            inner.phase = Phase::Waiting;
            let (rare, slot) = (inner.rare(), core.timetable.slot(dial, due));
            (rare.slot, rare.reservation) = (Some(slot), Some(reservation));
            drop(inner);
            timetable::set(core, dial, slot, Arc::<Self>::clone(self));
        }
    }

    pub(super) fn admit(self: &Arc<Self>, mut inner: Locked<'_, W>) {
        let Some(core) = self.venue.core() else {
            return self.enqueue(inner);
        };
        // Counted first: a graceful disposal closes and then waits for the count to fall.
        let entered = core.load.try_enter();
        let is_expected = || inner.is_registered() || (inner.is_sequel && !core.is_disposed());
        if core.is_closed() && !is_expected() {
            self.stop(inner, Some(core.disposed_error()), Ending::Rejected);
            if entered {
                core.load.leave();
            }
        } else if entered {
            self.enqueue_first(inner, core);
        } else if core.limits.wait_for_room {
            (inner.phase, inner.due) = (Phase::Waiting, core.stamp());
            drop(inner);
            self.watch_wait(core, true);
        } else {
            self.stop(inner, Some(core.full_error()), Ending::Rejected);
        }
    }

    fn enqueue_first(self: &Arc<Self>, inner: Locked<'_, W>, core: &Arc<Core>) {
        let in_line = matches!(self.venue, Venue::InLine(_));
        let may_wait = core.limits.max_queue_wait.is_some()
            && (in_line || !core.owns_threads || core.is_crowded());
        self.enqueue(inner);
        if may_wait {
            self.watch_wait(core, false);
        }
    }

    /// Finds room for the task if it `needs_room`, and holds it to `max_queue_wait`.
    #[cold]
    fn watch_wait(self: &Arc<Self>, core: &Arc<Core>, needs_room: bool) {
        let (task, shared) = (Arc::clone(self), Arc::clone(core));
        let clock = match timer::background() {
            Ok(clock) => clock,
            Err(error) => return self.expire(error),
        };
        self.set_alarm(clock, async move {
            let start = async {
                if needs_room {
                    shared.load.enter().await;
                    task.release();
                    shared.load.leave();
                }
                // The task's start drops this alarm.
                pending::<()>().await;
            };
            match shared.wait_for(start).await {
                // Queued work outlasts a graceful disposal.
                Err(error) if error.kind() != ErrorKind::Disposed => task.expire(error),
                _ => {}
            }
        });
    }

    fn release(self: &Arc<Self>) {
        let mut inner = self.inner.lock();
        if inner.phase == Phase::Waiting {
            inner.rare().slot = None;
            // On a paused clock, a delay ends early.
            inner.due = inner.due.min(self.stamp());
            self.requeue(inner);
        }
    }

    fn expire(self: &Arc<Self>, error: Error) {
        let inner = self.inner.lock();
        if !inner.started {
            self.stop(inner, Some(error), Ending::Rejected);
        }
    }

    /// Runs `alarm` on `clock` until the task starts or ends.
    fn set_alarm(
        self: &Arc<Self>,
        clock: &Handle,
        alarm: impl Future<Output = ()> + Send + 'static,
    ) {
        let stranded = Stranded(Arc::clone(self));
        let alarm = AbortOnDropHandle::new(clock.spawn(async move {
            let _stranded = stranded;
            alarm.await;
        }));
        let mut inner = self.inner.lock();
        if !inner.started && inner.phase != Phase::Done {
            inner.rare().alarm = Some(alarm);
        }
    }
}

impl<W: Work> Alarm for Task<W> {
    fn is_off(&self) -> bool {
        self.is_stopped()
    }

    fn ring(self: Arc<Self>, _now: Instant) {
        self.release();
    }

    fn strand(self: Arc<Self>) {
        drop(Stranded(self));
    }
}

/// Fails a task whose alarm has ended, or been dropped, without releasing it.
struct Stranded<W: Work>(Arc<Task<W>>);

impl<W: Work> Drop for Stranded<W> {
    fn drop(&mut self) {
        let inner = self.0.inner.lock();
        if inner.phase == Phase::Waiting {
            let error = self.0.disposed_error();
            self.0.stop(inner, Some(error), Ending::Cancelled);
        }
    }
}
