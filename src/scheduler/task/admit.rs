//! A task's way into the queue.

use std::future::pending;
use std::sync::Arc;

use tokio::time::Sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{Locked, Phase, Task, Venue, Work};
use crate::scheduler::core::Core;
use crate::{Error, ErrorKind};

impl<W: Work> Task<W> {
    /// Accepts a dormant task ahead of its first wake, so that disposal waits for it and reaches it.
    pub(crate) fn enrol(self: &Arc<Self>) {
        self.register(&mut self.inner.lock());
        if let Some(Err(closed)) = self.venue.core().map(|core| core.ensure_open()) {
            self.fail(closed);
        }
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

    /// Queues a dormant task for which the caller has taken room.
    pub(in crate::scheduler) fn start_counted(self: &Arc<Self>, core: &Arc<Core>) {
        let inner = self.inner.lock();
        match inner.phase {
            Phase::Dormant => self.enqueue_first(inner, core),
            _ => core.load.leave(),
        }
    }

    /// Queues a dormant task when `delay` is over, and then drops `reservation`.
    pub(in crate::scheduler) fn start_after(
        self: &Arc<Self>,
        core: &Core,
        delay: Sleep,
        reservation: impl Send + 'static,
    ) {
        let mut inner = self.inner.lock();
        if inner.phase == Phase::Dormant {
            inner.phase = Phase::Waiting;
            drop(inner);
            let task = Arc::clone(self);
            self.set_alarm(core, async move {
                delay.await;
                drop(reservation);
                task.release();
            });
        }
    }

    pub(super) fn admit(self: &Arc<Self>, mut inner: Locked<'_, W>) {
        let Some(core) = self.venue.core() else {
            return self.enqueue(inner);
        };
        // Counted first: a graceful disposal closes and then waits for the count to fall.
        let entered = core.load.try_enter();
        if core.is_closed() && inner.key.is_none() {
            if entered {
                core.load.leave();
            }
            self.stop(inner, Some(core.disposed_error()));
        } else if entered {
            self.enqueue_first(inner, core);
        } else if core.limits.wait_for_room {
            inner.phase = Phase::Waiting;
            drop(inner);
            self.watch_wait(core, true);
        } else {
            self.stop(inner, Some(core.full_error()));
        }
    }

    fn enqueue_first(self: &Arc<Self>, inner: Locked<'_, W>, core: &Arc<Core>) {
        let in_line = matches!(self.venue, Venue::Direct(_, Some(_)));
        let may_wait = core.limits.max_queue_wait.is_some() && (in_line || core.is_crowded());
        self.enqueue(inner);
        if may_wait {
            self.watch_wait(core, false);
        }
    }

    /// Finds room for the task if it `needs_room`, and holds it to `max_queue_wait`.
    fn watch_wait(self: &Arc<Self>, core: &Arc<Core>, needs_room: bool) {
        let (task, shared) = (Arc::clone(self), Arc::clone(core));
        self.set_alarm(core, async move {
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
        let inner = self.inner.lock();
        if inner.phase == Phase::Waiting {
            self.requeue(inner);
        }
    }

    fn expire(self: &Arc<Self>, error: Error) {
        let inner = self.inner.lock();
        if !inner.started {
            self.stop(inner, Some(error));
        }
    }

    /// Runs `alarm` on the scheduler's clock until the task starts or ends.
    fn set_alarm(self: &Arc<Self>, core: &Core, alarm: impl Future<Output = ()> + Send + 'static) {
        let clock = match core.clock.runtime() {
            Ok(clock) => clock,
            Err(error) => return self.expire(error),
        };
        let stranded = Stranded(Arc::clone(self));
        let alarm = AbortOnDropHandle::new(clock.spawn(async move {
            let _stranded = stranded;
            alarm.await;
        }));
        let mut inner = self.inner.lock();
        if !inner.started && inner.phase != Phase::Done {
            inner.alarm = Some(alarm);
        }
    }
}

/// Fails a task whose alarm has ended, or been dropped, without releasing it.
struct Stranded<W: Work>(Arc<Task<W>>);

impl<W: Work> Drop for Stranded<W> {
    fn drop(&mut self) {
        let inner = self.0.inner.lock();
        if inner.phase == Phase::Waiting {
            self.0.stop(inner, Some(self.0.disposed_error()));
        }
    }
}
