//! What hooks, decorators and the watchdog see of a task.

use std::sync::Arc;
use std::task::Poll;

use super::run::Outcome;
use super::{Body, Task, Work};
use crate::error::panics_caught;
use crate::scheduler::core::Core;
use crate::scheduler::hook::Wrappers;
use crate::scheduler::stamp::Stamp;
use crate::scheduler::watchdog::Hold;
use crate::scheduler::{Site, TaskEvent};
use crate::{Error, ErrorKind};

/// The last [`TaskEvent`] of a task, in one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Completed,
    Panicked,
    Rejected,
    Cancelled,
}

impl Ending {
    /// The ending of a task that is failed from outside.
    pub(super) fn failed_with(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Rejected => Self::Rejected,
            _ => Self::Cancelled,
        }
    }

    /// The ending of a task that has run. One that gets to its end although it was stopped completes.
    pub(super) fn after<T>(noted: Option<Self>, outcome: &Option<Result<T, Error>>) -> Self {
        match (noted, outcome) {
            (Some(ending @ Self::Panicked), _) | (Some(ending), None) => ending,
            (Some(ending), Some(Err(error))) if error.kind() == ErrorKind::Cancelled => ending,
            _ => Self::Completed,
        }
    }
}

impl From<Ending> for TaskEvent {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Completed => Self::Completed,
            Ending::Panicked => Self::Panicked,
            Ending::Rejected => Self::Rejected,
            Ending::Cancelled => Self::Cancelled,
        }
    }
}

impl<W: Work> Task<W> {
    /// Has the hooks wrap a dormant task.
    #[inline(never)]
    pub(in crate::scheduler) fn wrap(&self) {
        let core = self.venue.core().map(Arc::as_ref);
        self.keep(Wrappers::new(core, self.site));
    }

    #[inline]
    pub(super) fn announce(&self, event: TaskEvent) {
        if let Some(core) = self.venue.core() {
            core.observe(event);
        }
    }

    /// Makes the running task end as one that panicked.
    #[cold]
    pub(in crate::scheduler) fn note_panic(&self) {
        self.inner.lock().ending = Some(Ending::Panicked);
    }

    #[inline(never)]
    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.venue.core()?.stamp()
    }

    /// A [`step`](Self::step) that is wrapped and timed.
    #[inline(never)]
    pub(super) fn step_observed(
        self: &Arc<Self>,
        body: &mut Option<Body<W::State>>,
    ) -> Poll<Outcome<W>> {
        let mut inner = self.inner.lock();
        let (mut wrappers, due) = (inner.take_wrappers(), inner.due.take());
        drop(inner);
        let timed = self.venue.core().filter(|core| core.is_timed());
        let timing = timed.map(|core| Timing::begin(core, self.site));
        let panics = panics_caught();
        let poll = self.in_venue(|| {
            self.step(body, |task, state, cx| {
                wrappers.around(|| W::poll(task, state, cx))
            })
        });
        if let Some(timing) = timing {
            timing.end(due);
        }
        match &poll {
            Poll::Pending => self.keep(wrappers),
            // With no panic on this thread, it is one that an earlier stage passed on.
            Poll::Ready(Some(Err(error)))
                if error.kind() == ErrorKind::Panicked && panics_caught() != panics =>
            {
                self.note_panic()
            }
            Poll::Ready(_) => {}
        }
        poll
    }

    fn keep(&self, wrappers: Wrappers) {
        if !wrappers.is_empty() {
            self.inner.lock().rare().wrappers = wrappers;
        }
    }
}

/// A run in progress, on a scheduler that has a decorator or a watchdog.
struct Timing<'a> {
    core: &'a Core,
    began: Stamp,
    /// The run that this one is nested in.
    outer: Option<Hold>,
}

impl<'a> Timing<'a> {
    fn begin(core: &'a Core, site: Site) -> Self {
        let (began, watchdog) = (Stamp::now(), core.watchdog.as_ref());
        let outer = watchdog.and_then(|watchdog| watchdog.swap(Some(Hold::new(site, began))));
        Self { core, began, outer }
    }

    fn end(self, due: Option<Stamp>) {
        if let Some(watchdog) = &self.core.watchdog {
            watchdog.swap(self.outer);
        }
        if let Some(ended) = self.core.stamp() {
            self.core.observe(TaskEvent::Ran {
                idle: self.began.since(due.unwrap_or(self.began)),
                busy: ended.since(self.began),
            });
        }
    }
}
