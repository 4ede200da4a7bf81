//! Keeping started sources moving while their reader is busy elsewhere.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures::Stream;
use tokio::task::unconstrained;

use super::backlog::Backlog;
use crate::Error;
use crate::scheduler::Pacer;
use crate::scheduler::current::Current;
use crate::stage::{Closed, Count, Env, Home, Next, Source};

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
    stream: Pin<&mut impl Stream<Item = Result<T, Error>>>,
    ready: &mut VecDeque<T>,
    limit: usize,
    cx: &mut Context<'_>,
) -> Fill {
    Pacer::forget_yield();
    top_up(stream, ready, limit, cx)
}

/// As [`fill`], but an earlier yield still counts.
#[inline]
fn top_up<T>(
    mut stream: Pin<&mut impl Stream<Item = Result<T, Error>>>,
    ready: &mut VecDeque<T>,
    limit: usize,
    cx: &mut Context<'_>,
) -> Fill {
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

/// A source that decides what becomes of upstream's values. It has the thread until it first has to
/// wait, as it would if it pushed: a yield before that must not let upstream get ahead of it.
pub(super) struct Leader<T> {
    pub(super) stream: Closed<T>,
    has_waited: bool,
}

impl<T> Leader<T> {
    pub(super) fn new(stream: Closed<T>) -> Self {
        Self {
            stream,
            has_waited: false,
        }
    }

    /// Its next signal, or `None` if it is waiting. `Pending` means that it is time to yield.
    #[inline]
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Next<T>>> {
        Pacer::forget_yield();
        // A neighbour that has used up Tokio's budget must not hide a signal either.
        match pin!(unconstrained(poll_fn(|cx| self.stream.poll(cx)))).poll(cx) {
            Poll::Ready(next) => Poll::Ready(Some(next)),
            Poll::Pending if !self.has_waited && Pacer::has_yielded() => Poll::Pending,
            Poll::Pending => {
                self.has_waited = true;
                Poll::Ready(None)
            }
        }
    }
}

/// One of several inputs. It is read ahead while it is ready, and moves to a task at home the first
/// time that it is not.
pub(crate) struct Input<T> {
    ready: Backlog<T>,
    rest: Closed<T>,
    count: Count,
    /// `None` if it is polled only on demand.
    home: Option<Home>,
}

impl<T: Send + 'static> Input<T> {
    pub(crate) fn new(stream: Closed<T>, count: Count, home: Option<Home>) -> Self {
        Self {
            ready: Backlog::default(),
            rest: stream,
            count,
            home,
        }
    }

    /// Subscribes to `source`, which is read ahead.
    pub(crate) fn start<S: Source<Item = T>>(source: S, env: Env<'_>) -> Self {
        Self::new(source.start(env.read_by(None)), S::COUNT, Some(env.home()))
    }

    /// Call on every input before [`poll`](Self::poll) on any. `Pending` means that it is time to yield.
    #[inline]
    pub(super) fn read_ahead(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.home.is_none() || self.ready.len() == PREFETCH {
            return Poll::Ready(());
        }
        let lacks_one = self.ready.len() == PREFETCH - 1;
        match fill(Pin::new(&mut self.rest), &mut self.ready, PREFETCH, cx) {
            Fill::Full => Poll::Ready(()),
            Fill::Yielded if lacks_one && !Current::is_scheduler() => self.yield_when_full(cx),
            why => self.fall_short(why, cx),
        }
    }

    /// An input that has kept up is given the time for one more value. It then has nothing to go on
    /// with while its reader yields, and so needs no task.
    #[cold]
    fn yield_when_full(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match top_up(Pin::new(&mut self.rest), &mut self.ready, PREFETCH, cx) {
            Fill::Full => Poll::Pending,
            why => self.fall_short(why, cx),
        }
    }

    #[inline(never)]
    fn fall_short(&mut self, why: Fill, cx: &mut Context<'_>) -> Poll<()> {
        let Some(home) = &self.home else {
            return Poll::Ready(());
        };
        match why {
            Fill::Ended(error) => (self.rest, self.home) = (Closed::ended(error), None),
            // It may well be blocking, so it does not leave a scheduler just for having yielded.
            Fill::Yielded if Current::is_scheduler() => return Poll::Pending,
            Fill::Yielded | Fill::Waiting if !self.rest.is_remote() => {
                let rest = mem::replace(&mut self.rest, Closed::ended(None));
                self.rest = rest.keep_moving(self.count, home);
                // The new receiver has no waker until it has been polled.
                return self.read_ahead(cx);
            }
            Fill::Yielded => return Poll::Pending,
            Fill::Full | Fill::Waiting => {}
        }
        Poll::Ready(())
    }

    #[inline]
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match self.ready.pop_front() {
            Some(value) => Poll::Ready(Some(Ok(value))),
            None => self.rest.poll(cx),
        }
    }

    /// Whether reading ahead has found an error.
    pub(super) fn has_failed(&self) -> bool {
        matches!(&self.rest, Closed::Ended(error) if error.is_some())
    }

    /// Takes the error that reading ahead has found, though values may still lie before it.
    pub(super) fn take_error(&mut self) -> Option<Error> {
        match &mut self.rest {
            Closed::Ended(error) => error.take(),
            _ => None,
        }
    }
}
