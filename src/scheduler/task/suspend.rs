//! Letting a job block for a reader without keeping that reader out of its pool.
//!
//! A job that waits counts among its scheduler's producers, and lends its place as they do. When
//! there are too many of those it keeps its place, as one in `block()` does. The last place must not
//! go that way for good, since the reader may be among the jobs that are queued. So its job is refused
//! after a standstill. Those that follow it are refused at once, or each would cost as long again.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{Either, select};
use tokio::task::coop::unconstrained;

use super::{Task, Work};
use crate::scheduler::core::Core;
use crate::scheduler::current::{Current, is_tokio_worker};
use crate::scheduler::park;
use crate::scheduler::timer::real_timeout;
use crate::sync::thread_local;

/// How long a job keeps the last place while other jobs are queued and none that waits goes on.
const LONGEST_STANDSTILL: Duration = Duration::from_secs(5);

thread_local! {
    /// The task whose job this thread is running, if the thread may block.
    static RUNNING: Cell<Option<Arc<dyn Suspend>>> = const { Cell::new(None) };
}

type Event<'a> = Pin<&'a mut dyn Future<Output = ()>>;

/// Why a job gave up waiting.
pub(crate) enum Unmet {
    Stopped,
    Standstill,
}

/// Blocks this thread until `event`. If it is running a job, others may take that job's place.
pub(crate) fn suspend_until(event: impl Future<Output = ()>) -> Result<(), Unmet> {
    let task = (Current::get() != Current::Outside).then(|| RUNNING.replace(None));
    let Some(task) = task.flatten() else {
        park::block_on(event);
        return Ok(());
    };
    RUNNING.replace(Some(Arc::clone(&task)));
    task.suspend(pin!(unconstrained(event)))
}

trait Suspend {
    fn suspend(self: Arc<Self>, event: Event<'_>) -> Result<(), Unmet>;
}

impl<W: Work> Suspend for Task<W> {
    fn suspend(self: Arc<Self>, mut event: Event<'_>) -> Result<(), Unmet> {
        let core = self
            .venue
            .core()
            .expect("only a scheduler's jobs are marked");
        // It is not counted while it lends its place, so disposal must find it in the registry.
        self.register(&mut self.inner.lock());
        // Disposal sets its flag and then reads the registry: one of us sees the other.
        self.stop_if_disposed();
        // A producer has its permit already.
        if self.work.may_wait() {
            return self.wait_until(event);
        }
        let stopped = || poll_fn(|cx| self.poll_stopped(cx));
        let permit = async {
            match select(
                pin!(core.producers.acquire()),
                pin!(core.self_blocked.acquire()),
            )
            .await
            {
                Either::Left((to_lend, _)) => Either::Left(to_lend),
                Either::Right((to_keep, _)) => Either::Right(to_keep),
            }
        };
        let permit = async {
            match select(pin!(permit), select(event.as_mut(), stopped())).await {
                Either::Left((permit, _)) => Some(permit),
                Either::Right(_) => None,
            }
        };
        match unless_at_a_standstill(core, permit)? {
            Some(Either::Left(_to_lend)) => return self.wait_until(event),
            Some(Either::Right(_to_keep)) => _ = park::block_on(select(event, stopped())),
            None => {}
        }
        if self.is_stopped() {
            Err(Unmet::Stopped)
        } else {
            Ok(())
        }
    }
}

fn unless_at_a_standstill<F: Future>(core: &Core, wait: F) -> Result<F::Output, Unmet> {
    let mut wait = pin!(wait);
    let mut output = unconstrained(&mut wait).now_or_never();
    let is_recent = |since: Instant| since.elapsed() < LONGEST_STANDSTILL;
    while output.is_none() {
        let is_stuck = core.stuck_since.lock().is_some_and(is_recent);
        if is_stuck && core.stats().queued > 0 {
            return Err(Unmet::Standstill);
        }
        let timed = real_timeout(LONGEST_STANDSTILL, &mut wait).map_err(|_| Unmet::Standstill)?;
        output = park::block_on(timed).ok();
        *core.stuck_since.lock() = output.is_none().then(Instant::now);
    }
    *core.stuck_since.lock() = None;
    output.ok_or(Unmet::Standstill)
}

impl<W: Work> Task<W> {
    /// Until the result is dropped, this is the task that [`suspend_until`] suspends.
    #[inline]
    pub(super) fn mark_running(self: &Arc<Self>) -> Option<Marked> {
        let core = self.venue.core()?;
        let may_block = !core.is_immediate() && !is_tokio_worker();
        may_block.then(|| Marked(RUNNING.replace(Some(self.clone()))))
    }

    /// For a job that waits and keeps its place.
    fn poll_stopped(&self, cx: &mut Context<'_>) -> Poll<()> {
        let mut inner = self.inner.lock();
        if self.is_stopped() {
            return Poll::Ready(());
        }
        inner.rare().sleeper = Some(cx.waker().clone());
        Poll::Pending
    }

    fn wait_until(self: &Arc<Self>, mut event: Event<'_>) -> Result<(), Unmet> {
        let waker = futures::task::waker_ref(self);
        while event
            .poll_unpin(&mut Context::from_waker(&waker))
            .is_pending()
        {
            if self.is_stopped() {
                return Err(Unmet::Stopped);
            }
            self.wait();
        }
        // The wait may have used up a wake that was meant for the task's own stream.
        self.inner.lock().woken = true;
        Ok(())
    }
}

/// Puts back the task that this thread was running before.
pub(super) struct Marked(Option<Arc<dyn Suspend>>);

impl Drop for Marked {
    #[inline]
    fn drop(&mut self) {
        RUNNING.replace(self.0.take());
    }
}
