//! Knowing when none of a few tasks is queued or running.
//!
//! # Protocol
//!
//! A task is counted from when it is queued until it has parked, or has delivered its outcome. So one
//! that wakes another is still counted when that is. One lock guards the count and the watcher's
//! waker, which every return to zero takes.

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::sync::Mutex;

pub(crate) struct Activity {
    state: Mutex<State>,
    /// Its tasks count in this one too.
    outer: Option<Arc<Self>>,
}

#[derive(Default)]
struct State {
    active: usize,
    /// How often a task has been queued.
    begun: u64,
    watcher: Option<Waker>,
}

/// A task's place in the count. It is to be dropped outside the task's lock.
pub(super) struct Active {
    activity: Arc<Activity>,
    /// Dropped last, so that a task that the inner watcher's wake queues is counted first.
    _outer: Option<Box<Self>>,
}

impl Activity {
    pub(crate) fn within(outer: Option<Arc<Self>>) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self { state, outer })
    }

    /// Ready if no task is active, with a number that changes whenever one has been. In any case
    /// `cx` is woken when the last of them next stops.
    pub(crate) fn poll_quiet(&self, cx: &Context<'_>) -> Poll<u64> {
        let mut state = self.state.lock();
        let _earlier = state.watcher.replace(cx.waker().clone());
        let (active, begun) = (state.active, state.begun);
        drop(state);
        if active == 0 {
            Poll::Ready(begun)
        } else {
            Poll::Pending
        }
    }

    #[cold]
    pub(super) fn enter(self: &Arc<Self>) -> Active {
        let _outer = self.outer.as_ref().map(|outer| Box::new(outer.enter()));
        let mut state = self.state.lock();
        state.active += 1;
        state.begun += 1;
        let activity = Arc::clone(self);
        Active { activity, _outer }
    }
}

impl Drop for Active {
    fn drop(&mut self) {
        let mut state = self.activity.state.lock();
        state.active -= 1;
        let is_quiet = state.active == 0;
        let watcher = state.watcher.take_if(|_| is_quiet);
        drop(state);
        watcher.into_iter().for_each(Waker::wake);
    }
}

impl fmt::Debug for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Activity")
    }
}
