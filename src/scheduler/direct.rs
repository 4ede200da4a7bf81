//! Closures that are scheduled directly.

use std::marker::PhantomData;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use super::current::{Current, is_tokio_worker};
use super::worker::Line;
use super::{Disposable, Scheduler, Site, Task, Venue, Work, park};
use crate::error::catch;
use crate::{Error, hooks};

struct Direct<F>(PhantomData<fn(F)>);

impl<F: FnOnce() + Send + 'static> Work for Direct<F> {
    type State = Option<F>;
    type Output = ();

    fn poll(_: &Task<Self>, f: &mut Option<F>, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        // Reported here, so that the hook sees the task's context and span.
        if let Some(Err(panic)) = f.take().map(catch) {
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
    scheduler: &Scheduler,
    line: Option<&Arc<Line>>,
    delay: Duration,
    f: F,
    site: Site,
) -> Result<Disposable, Error> {
    let core = &scheduler.core;
    let timer = if delay.is_zero() {
        take_room(scheduler)?;
        None
    } else {
        let timer = core.clock.make(|| tokio::time::sleep(delay))?;
        Some((timer, core.reserve_delayed()?))
    };
    let venue = Venue::Direct(scheduler.clone(), line.cloned());
    let task = Task::new(Direct(PhantomData), Some(f), venue, site);
    let disposable = Disposable::new(&task);
    if let Some(line) = line {
        line.adopt(&disposable);
    }
    match timer {
        None => task.start_counted(core),
        Some((timer, reservation)) => {
            task.enrol();
            task.start_after(core, timer, reservation);
        }
    }
    Ok(disposable)
}

fn take_room(scheduler: &Scheduler) -> Result<(), Error> {
    let core = &scheduler.core;
    if !core.load.try_enter() {
        core.ensure_open()?;
        let would_stall = is_tokio_worker() || Current::get() == Current::Scheduler(scheduler.id());
        if !core.limits.wait_for_room || would_stall {
            return Err(core.full_error());
        }
        park::block_on(core.wait_for(core.load.enter()))?;
    }
    // Counted first: a graceful disposal closes and then waits for the count to fall.
    core.ensure_open().inspect_err(|_| core.load.leave())
}
