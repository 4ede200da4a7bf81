//! Closures that are scheduled directly.

use std::marker::PhantomData;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::core::Core;
use super::current::{Current, is_tokio_worker};
use super::line::Line;
use super::stamp::Stamp;
use super::timer::later;
use super::{Disposable, Site, Task, TaskEvent, Venue, Work, park};
use crate::error::catch;
use crate::{Error, hooks};

struct Direct<F>(PhantomData<fn(F)>);

impl<F: FnOnce() + Send + 'static> Work for Direct<F> {
    type State = Option<F>;
    type Output = ();

    fn poll(task: &Task<Self>, f: &mut Option<F>, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        // Reported here, so that the hook sees the task's context and span.
        if let Some(Err(panic)) = f.take().map(catch) {
            task.note_panic();
            hooks::handle_error(panic);
        }
        Poll::Ready(Ok(()))
    }

    fn finish(task: &Task<Self>, outcome: Result<(), Error>) {
        // Whoever disposes a scheduler means to cancel its tasks.
        let meant = || task.venue.core().is_some_and(|core| core.is_closed());
        match outcome {
            Err(error) if !meant() => hooks::handle_error(error),
            _ => {}
        }
    }
}

pub(super) fn schedule<F: FnOnce() + Send + 'static>(
    core: &Arc<Core>,
    line: Option<&Arc<Line>>,
    delay: Duration,
    f: F,
    site: Site,
) -> Result<Disposable, Error> {
    core.observe(TaskEvent::ScheduledOnce);
    let due = core.stamp().map(|now| now.plus(delay));
    submit(core, line, delay, f, site, due, Task::wrap)
}

/// Runs `f` as one tick of a periodic task, which the hooks and decorators have seen.
pub(super) fn tick(
    core: &Arc<Core>,
    line: Option<&Arc<Line>>,
    late: Duration,
    f: impl FnOnce() + Send + 'static,
    site: Site,
) -> Result<Disposable, Error> {
    let due = core.stamp().map(|now| now.minus(late));
    submit(core, line, Duration::ZERO, f, site, due, |_| {})
}

#[inline(always)]
fn submit<F: FnOnce() + Send + 'static>(
    core: &Arc<Core>,
    line: Option<&Arc<Line>>,
    delay: Duration,
    f: F,
    site: Site,
    due: Option<Stamp>,
    wrap: impl FnOnce(&Task<Direct<F>>),
) -> Result<Disposable, Error> {
    let rejected = |_: &Error| core.observe(TaskEvent::Rejected);
    let timer = if delay.is_zero() {
        take_room(core).inspect_err(rejected)?;
        None
    } else {
        Some(core.reserve_delayed().inspect_err(rejected)?)
    };
    let venue = match line {
        Some(line) => Venue::InLine(Arc::clone(line)),
        None => Venue::Direct(Arc::clone(core)),
    };
    let task = Task::unannounced(Direct(PhantomData), Some(f), venue, site, due);
    if task.is_observed {
        wrap(&task);
    }
    let disposable = Disposable::new(&task);
    // Disposal finds a task in the executor's queue or in a line, and must be told of any other.
    let waits_elsewhere = timer.is_some() || (line.is_some() && core.is_decorated());
    let refused = waits_elsewhere && !task.enrol();
    if let Some(line) = line.filter(|_| waits_elsewhere) {
        line.adopt(&disposable);
    }
    match timer {
        None => task.start_counted(core),
        Some((dial, reservation)) => {
            task.start_at(core, &dial, later(dial.now(), delay), reservation);
        }
    }
    if refused {
        return Err(core.disposed_error());
    }
    Ok(disposable)
}

fn take_room(core: &Core) -> Result<(), Error> {
    if !core.load.try_enter() {
        core.ensure_open()?;
        let would_stall = is_tokio_worker() || Current::get() == Current::Scheduler(core.id());
        if !core.limits.wait_for_room || would_stall {
            return Err(core.full_error());
        }
        park::block_on(core.wait_for(core.load.enter()))?;
    }
    // Counted first: a graceful disposal closes and then waits for the count to fall.
    core.ensure_open().inspect_err(|_| core.load.leave())
}
