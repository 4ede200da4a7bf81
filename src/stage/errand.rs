//! Work that an operator has done at home, whether or not it is polled.

use std::future::ready;
use std::pin::pin;

use futures::{StreamExt, stream};
use sync_wrapper::SyncWrapper;

use super::hop::{Origin, Prefetch, Receiver};
use super::{Closed, Contained, Home, Target};
use crate::Error;
use crate::context::{Ambient, Scoped};

/// A task at home, under the current context. Dropping it cancels the task at once.
pub(crate) struct Errand {
    _task: SyncWrapper<Receiver<()>>,
}

impl Errand {
    pub(crate) fn start(home: &Home, work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self::start_on(home, None, work)
    }

    /// Starts it on `target`, if there is one.
    pub(crate) fn start_on(
        home: &Home,
        target: Option<Target>,
        work: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        // It has no value, which would be reported if it came after the cancellation.
        let work = Closed::new(stream::once(work).filter_map(|()| ready(None)));
        let origin = Origin::Errand(work);
        let task = home
            .clone()
            .spawn(origin, None, target, Prefetch::default());
        let _task = SyncWrapper::new(task);
        Self { _task }
    }
}

/// Runs `work` at home to its end, under the current context.
pub(crate) fn detach(home: &Home, work: impl Future<Output = ()> + Send + 'static) {
    home.runtime.spawn(Scoped::new(work, Ambient::capture()));
}

/// Awaits `work`, and turns a panic into an error.
pub(crate) async fn caught(
    work: impl Future<Output = Result<(), Error>> + Send,
) -> Result<(), Error> {
    let mut work = pin!(Contained::new(stream::once(work)));
    work.next().await.unwrap_or(Ok(()))
}
