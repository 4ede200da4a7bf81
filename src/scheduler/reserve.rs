//! Limits on jobs that hold a thread while they wait for other work.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

use super::core::Core;
use super::{Scheduler, TaskEvent};
use crate::Error;

impl Scheduler {
    /// Takes a place among the producers that may hold a thread while they wait for a reader.
    pub(crate) fn reserve_producer(
        &self,
    ) -> impl Future<Output = Result<OwnedSemaphorePermit, Error>> + use<> {
        let core = Arc::clone(self.core());
        async move {
            reserve_producer(&core).await.inspect_err(|_| {
                // No task is going to be made, which would say so itself.
                core.observe(TaskEvent::ScheduledOnce);
                core.observe(TaskEvent::Rejected);
            })
        }
    }

    /// Lets one of this scheduler's threads block on other work for this scheduler.
    pub(crate) fn reserve_self_block(&self) -> Result<OwnedSemaphorePermit, Error> {
        let permit = Arc::clone(&self.core().self_blocked).try_acquire_owned();
        let why = "would deadlock: every thread would be in block(), waiting for this scheduler";
        permit.map_err(|_| self.core().rejected(why))
    }
}

async fn reserve_producer(core: &Core) -> Result<OwnedSemaphorePermit, Error> {
    core.ensure_open()?;
    if !core.executor.can_wait() || (core.threads == 1 && !core.limits.lends_places) {
        let why = "has no thread that may wait for a reader, so it cannot run Flux::blocking";
        let name = core.identity.name();
        return Err(Error::invalid(format_args!("scheduler {name:?} {why}")));
    }
    if let Ok(permit) = Arc::clone(&core.producers).try_acquire_owned() {
        return Ok(permit);
    }
    if !core.limits.wait_for_room {
        return Err(
            core.rejected("already has a blocking producer for each thread that it can spare")
        );
    }
    let permit = core.wait_for(Arc::clone(&core.producers).acquire_owned());
    permit.await?.map_err(|_| core.disposed_error())
}
