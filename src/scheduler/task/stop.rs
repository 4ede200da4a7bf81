//! Ending a task early.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{ClockHold, Ending, Locked, Phase, Task, Venue, Work};
use crate::{Error, ErrorKind, hooks, sync};

impl<W: Work> Task<W> {
    /// Stops the task with no outcome.
    pub(crate) fn cancel(self: &Arc<Self>) {
        self.stop(self.inner.lock(), None, Ending::Cancelled);
    }

    /// Stops the task, with `error` as its outcome.
    pub(crate) fn fail(self: &Arc<Self>, error: Error) {
        let ending = Ending::failed_with(&error);
        self.stop(self.inner.lock(), Some(error), ending);
    }

    /// Fails the task with the error that `find` gives, if any. No run overlaps the call to `find`.
    pub(crate) fn fail_between_runs(self: &Arc<Self>, find: impl FnOnce() -> Option<Error>) {
        let inner = self.inner.lock();
        if matches!(inner.phase, Phase::Running | Phase::Done) || self.is_stopped() {
            return;
        }
        if let Some(error) = find() {
            // It counts as if the task had read the error itself.
            self.stop(inner, Some(error), Ending::Completed);
        }
    }

    #[inline]
    pub(super) fn stop_if_disposed(self: &Arc<Self>) {
        if self.venue.core().is_some_and(|core| core.is_disposed()) {
            self.fail_as_disposed();
        }
    }

    #[cold]
    fn fail_as_disposed(self: &Arc<Self>) {
        self.fail(self.disposed_error());
    }

    #[inline(never)]
    pub(super) fn stop(
        self: &Arc<Self>,
        mut inner: Locked<'_, W>,
        mut verdict: Option<Error>,
        ending: Ending,
    ) {
        if inner.phase == Phase::Done || self.stopped.swap(true, Relaxed) {
            return;
        }
        inner.ending.get_or_insert(ending);
        // What has run on a scheduler may block when dropped, so it is dropped there.
        let drops_there = inner.started && !matches!(self.venue, Venue::Home(_));
        let cancelled = verdict.is_none();
        match inner.phase {
            Phase::Running => {
                if let Some(error) = verdict.take() {
                    inner.rare().verdict = Some(error);
                }
                Self::rouse(inner);
            }
            Phase::Parked if drops_there => self.requeue(inner),
            Phase::Queued if drops_there => drop(inner),
            phase => {
                self.end_here(inner);
                if let (Phase::Queued, Some(core)) = (phase, self.venue.core()) {
                    core.abandon();
                }
            }
        }
        self.work.stopped(cancelled);
        if let Some(error) = verdict {
            W::finish(self, Err(error));
        }
    }

    /// Ends a task whose job has been dropped or rejected by the executor.
    pub(super) fn end_unrun(&self, reason: Option<Error>) {
        let mut inner = self.inner.lock();
        if inner.phase != Phase::Queued {
            return;
        }
        if reason.is_some() {
            inner.ending.get_or_insert(Ending::Rejected);
        }
        let was_stopped = self.stopped.swap(true, Relaxed);
        self.end_here(inner);
        if let Some(core) = self.venue.core() {
            core.load.leave();
        }
        if !was_stopped {
            self.work.stopped(false);
            W::finish(self, Err(reason.unwrap_or_else(|| self.disposed_error())));
        }
    }

    pub(super) fn disposed_error(&self) -> Error {
        match self.venue.core() {
            Some(core) => core.disposed_error(),
            None => Error::of(
                ErrorKind::Disposed,
                "the pipeline's home runtime has shut down",
            ),
        }
    }

    /// Drops the body of a task that is not running, on this thread.
    fn end_here(&self, mut inner: Locked<'_, W>) {
        inner.phase = Phase::Done;
        let _released = (inner.end_wait(), inner.with_clock(ClockHold::release));
        let (ending, wrappers, body) = (inner.ending, inner.take_wrappers(), inner.body.take());
        let (_active, rare) = (inner.take_active(), inner.rare.take());
        let (key, slot) = rare.map_or((None, None), |rare| (rare.key, rare.slot));
        drop(inner);
        if let (Some(core), Some(slot)) = (self.venue.core(), slot) {
            core.timetable.remove(slot);
        }
        drop(wrappers);
        self.announce(ending.unwrap_or(Ending::Cancelled).into());
        hooks::contain(|| {
            let _entered = self.venue.home().map(sync::enter);
            if let Some(body) = body {
                body.discard();
            }
        });
        if let (Some(core), Some(key)) = (self.venue.core(), key) {
            core.unregister(key);
        }
    }
}
