//! A task's time on its thread.

use std::future::poll_fn;
use std::mem;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use futures::task::waker_ref;

use super::{Body, ClockHold, Ending, Locked, Phase, Task, Work};
use crate::error::{Error, ErrorKind, catch, unwind};
use crate::scheduler::current::{Current, is_tokio_worker};
use crate::scheduler::{park, timer};
use crate::{hooks, sync};

/// `None` if the task was stopped before it had one.
pub(super) type Outcome<W> = Option<Result<<W as Work>::Output, Error>>;

impl<W: Work> Task<W> {
    pub(super) fn run_queued(self: &Arc<Self>) {
        let mut inner = self.inner.lock();
        if inner.phase != Phase::Queued {
            return;
        }
        inner.phase = Phase::Running;
        inner.started = true;
        let (mut body, alarm) = (inner.body.take(), inner.end_wait());
        let _clock = inner.with_clock(|clock| clock.enter());
        drop(inner);
        drop(alarm);
        let _running = self.mark_running();

        loop {
            self.stop_if_disposed();
            let poll = if self.is_observed {
                self.step_observed(&mut body)
            } else {
                self.in_venue(|| self.step(&mut body, W::poll))
            };
            if let Poll::Ready(outcome) = poll {
                return self.conclude(outcome);
            }
            let mut inner = self.inner.lock();
            let woken = mem::take(&mut inner.woken);
            let goes_on = self.is_stopped() || (woken && self.may_keep_thread());
            if !goes_on {
                inner.body = body;
                return self.pause(inner, woken);
            }
        }
    }

    /// Blocks the running task until it is woken or stopped. Other jobs may take its place.
    pub(crate) fn wait(&self) {
        let core = self.venue.core().expect("only a scheduler's jobs wait");
        let lends_place = core.limits.lends_places;
        if lends_place {
            core.suspended.fetch_add(1, Relaxed);
            core.load.leave();
        }
        let woken = pin!(poll_fn(|cx| {
            let mut inner = self.inner.lock();
            if mem::take(&mut inner.woken) || self.is_stopped() {
                if lends_place {
                    core.load.force_enter();
                    core.suspended.fetch_sub(1, Relaxed);
                }
                return Poll::Ready(());
            }
            inner.rare().sleeper = Some(cx.waker().clone());
            inner.with_clock(ClockHold::release);
            Poll::Pending
        }));
        let wait = || {
            if lends_place {
                core.executor.wait(woken)
            } else {
                park::block_on(woken)
            }
        };
        match &core.watchdog {
            Some(watchdog) => watchdog.excuse(self.site, wait),
            None => wait(),
        }
    }

    /// Runs `f` as this task's job, with a runtime entered if a user's executor has none.
    #[inline(always)]
    pub(super) fn in_venue<R>(&self, f: impl FnOnce() -> R) -> R {
        let Some(core) = self.venue.core() else {
            return f();
        };
        let entered = match self.venue.home() {
            _ if core.owns_threads || core.executor.runtime().is_some() => None,
            None if !core.is_immediate() => timer::background().ok(),
            home => home,
        };
        let _entered = entered.map(sync::enter);
        let current = Current::Scheduler(core.id());
        core.run_as(self.site, || current.run(f))
    }

    /// Polls the body once, and drops it if that was its end.
    #[inline(always)]
    pub(super) fn step(
        self: &Arc<Self>,
        body: &mut Option<Body<W::State>>,
        poll: impl FnOnce(&Self, &mut W::State, &mut Context<'_>) -> Poll<Result<W::Output, Error>>,
    ) -> Poll<Outcome<W>> {
        let outcome = match body {
            Some(Body { state, ambient }) if !self.is_stopped() => {
                let waker = waker_ref(self);
                let poll = || poll(self, state, &mut Context::from_waker(&waker));
                match catch(|| ambient.run(poll)) {
                    Ok(Poll::Pending) => return Poll::Pending,
                    Ok(Poll::Ready(outcome)) => Some(outcome),
                    Err(panic) => Some(Err(panic)),
                }
            }
            _ => None,
        };
        match (body.take(), &outcome) {
            (Some(body), Some(Err(error))) if error.kind() == ErrorKind::Panicked => {
                unwind(|| body.discard())
            }
            (Some(body), _) => body.discard(),
            (None, _) => {}
        }
        Poll::Ready(outcome)
    }

    /// A Tokio worker always gets its thread back, to poll its timers and other tasks.
    fn may_keep_thread(&self) -> bool {
        self.venue.core().is_some_and(|core| !core.is_crowded()) && !is_tokio_worker()
    }

    #[inline(never)]
    fn pause(self: &Arc<Self>, mut inner: Locked<'_, W>, woken: bool) {
        inner.gave_way = woken;
        if woken {
            self.enqueue(inner);
        } else {
            inner.phase = Phase::Parked;
            let _active = inner.take_active();
            self.register(&mut inner);
            inner.with_clock(ClockHold::release_after_yield);
            drop(inner);
            if let Some(core) = self.venue.core() {
                core.load.leave();
            }
            // Disposal sets its flag and then reads the registry: one of us sees the other.
            self.stop_if_disposed();
        }
        W::paused(self);
    }

    fn conclude(&self, outcome: Outcome<W>) {
        let mut inner = self.inner.lock();
        inner.phase = Phase::Done;
        let _clock = inner.with_clock(ClockHold::release);
        let (_active, rare) = (inner.take_active(), inner.rare.take());
        let (verdict, key) = rare.map_or((None, None), |rare| (rare.verdict, rare.key));
        let noted = inner.ending;
        drop(inner);
        // Announced and uncounted first, so that whoever hears the outcome finds it in the metrics,
        // and finds room for the next job.
        if self.is_observed {
            self.announce(Ending::after(noted, &outcome).into());
        }
        if let Some(core) = self.venue.core() {
            core.load.leave();
            if let Some(key) = key {
                core.unregister(key);
            }
        }
        match (verdict, outcome) {
            (None, None) => {}
            (None, Some(outcome)) => W::finish(self, outcome),
            (Some(verdict), overruled) => {
                match overruled {
                    Some(Err(error)) => hooks::error_dropped(error),
                    output => hooks::contain(|| drop(output)),
                }
                W::finish(self, Err(verdict));
            }
        }
    }
}

impl<S> Body<S> {
    #[inline]
    pub(super) fn discard(self) {
        let Self { state, mut ambient } = self;
        hooks::contain(|| ambient.run(|| drop(state)));
    }
}
