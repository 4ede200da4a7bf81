//! Keeping started sources moving while their reader is busy elsewhere.

use std::collections::VecDeque;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{Closed, Content, Count, Next, OwnedEnv, Stage};

/// How many values an inner may produce ahead of its reader.
pub(super) const PREFETCH: usize = 32;

/// Why [`fill`] stopped.
pub(super) enum Fill {
    Full,
    /// The source has more, but is giving up the thread for a moment.
    Yielded,
    /// The source is waiting for something.
    Waiting,
    Ended(Option<Error>),
}

/// Moves values from `stream` to `ready` until that holds `limit`.
#[inline]
pub(super) fn fill<T>(
    mut stream: Pin<&mut impl Stream<Item = Result<T, Error>>>,
    ready: &mut VecDeque<T>,
    limit: usize,
    cx: &mut Context<'_>,
) -> Fill {
    Pacer::forget_yield();
    while ready.len() < limit {
        match stream.as_mut().poll_next(cx) {
            Poll::Ready(Some(Ok(value))) => ready.push_back(value),
            Poll::Ready(Some(Err(error))) => return Fill::Ended(Some(error)),
            Poll::Ready(None) => return Fill::Ended(None),
            Poll::Pending => return pending(),
        }
    }
    Fill::Full
}

/// Says why a source that was polled after `Pacer::forget_yield` is pending.
pub(super) fn pending() -> Fill {
    if Pacer::has_yielded() {
        Fill::Yielded
    } else {
        Fill::Waiting
    }
}

/// One of several inputs. It is read ahead while it is ready, and moves to a task at home the first
/// time that it waits.
pub(super) struct Input<T> {
    ready: VecDeque<T>,
    rest: Closed<T>,
    count: Count,
    /// `None` once `rest` needs no reading ahead.
    env: Option<OwnedEnv>,
    yielded: bool,
}

impl<T: Send + 'static> Input<T> {
    /// With no `env` it is polled only on demand.
    pub(super) fn new(stream: Closed<T>, count: Count, env: Option<OwnedEnv>) -> Self {
        Self {
            ready: VecDeque::new(),
            env: env.filter(|_| !stream.is_remote()),
            rest: stream,
            count,
            yielded: false,
        }
    }

    /// Call on every input before [`poll`](Self::poll) on any.
    pub(super) fn read_ahead(&mut self, cx: &mut Context<'_>) {
        self.yielded = false;
        let Some(env) = &self.env else { return };
        match fill(Pin::new(&mut self.rest), &mut self.ready, PREFETCH, cx) {
            Fill::Full => return,
            Fill::Yielded => return self.yielded = true,
            Fill::Ended(error) => self.rest = Closed::ended(error),
            Fill::Waiting => {
                let rest = mem::replace(&mut self.rest, Closed::ended(None));
                let stage = Stage::source(rest, Content::UserCode, self.count);
                self.rest = stage.start(env.get(), false).stream;
            }
        }
        self.env = None;
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match self.ready.pop_front() {
            Some(value) => Poll::Ready(Some(Ok(value))),
            None if self.yielded => Poll::Pending,
            None => self.rest.poll(cx),
        }
    }
}
