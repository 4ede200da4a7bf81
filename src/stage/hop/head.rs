//! What lies at the start of a stage.

use std::fmt;
use std::sync::{Arc, Weak};
use std::task::Waker;

use tokio::sync::OwnedSemaphorePermit;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::sync::Mutex;

/// The part of a stage that must hear at once that it is cancelled. The stage itself may be running,
/// or waiting for a thread to be dropped on.
pub(crate) trait Head: Send + Sync {
    fn cancel(self: Arc<Self>);

    /// The stage has ended by itself.
    fn finished(&self) {}

    /// Wakes `waker` when the stage has something to do. An error is offered to `stage` first.
    fn attach(&self, _stage: Weak<dyn Fed>, waker: Waker) {
        waker.wake();
    }

    /// Takes the error, if there is one and the stage has had every value before it.
    fn take_overtaking_error(&self) -> Option<Error> {
        None
    }
}

/// A stage as the hop that feeds it sees it.
pub(crate) trait Fed: Send + Sync {
    fn let_error_around(self: Arc<Self>);
}

impl fmt::Debug for dyn Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Head")
    }
}

/// The head of a stage that starts at once, and that no error goes around.
pub(crate) struct InTurn(pub(crate) Arc<dyn Head>);

impl Head for InTurn {
    fn cancel(self: Arc<Self>) {
        Arc::clone(&self.0).cancel();
    }

    fn finished(&self) {
        self.0.finished();
    }
}

impl Head for CancellationToken {
    fn cancel(self: Arc<Self>) {
        Self::cancel(&self);
    }
}

/// A place among a scheduler's blocking producers. A cancelled one never waits again, so it has no
/// more need of it.
impl Head for Mutex<Option<OwnedSemaphorePermit>> {
    fn cancel(self: Arc<Self>) {
        self.finished();
    }

    fn finished(&self) {
        self.lock().take();
    }
}
