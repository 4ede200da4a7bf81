//! One of the several inputs of a merge or a zip.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

use super::batches::{Batches, Filling};
use super::{Fill, PREFETCH, pending};
use crate::Error;
use crate::hooks::Undelivered;
use crate::scheduler::Pacer;
use crate::scheduler::current::Current;
use crate::stage::{Closed, Contained, Count, Env, Feed, Home, Local, Next, Source, Typed};

/// An input that is down to its prefetch is filled up to this, so that its values come in batches.
const FULL: usize = 2 * PREFETCH;
const LOW: usize = PREFETCH + 1;

/// It is read ahead while it is ready, and moves to a task at home the first time that it is not.
pub(crate) struct Input<T> {
    ready: Batches<T>,
    /// It is to be filled when it has fewer values than this: `FULL` if a yield has interrupted that.
    low: usize,
    /// `None` once it has ended.
    rest: Option<Pin<Box<dyn Supply<T>>>>,
    error: Undelivered,
    count: Count,
    /// `None` if it goes on by itself.
    home: Option<Home>,
}

impl<T: Send + 'static> Input<T> {
    pub(crate) fn new(stream: Closed<T>, count: Count, home: Option<Home>) -> Self {
        let home = home.filter(|_| !stream.is_remote());
        Self::on(Box::pin(stream), count, home)
    }

    pub(crate) fn typed<S>(stream: Typed<S, T>, count: Count, env: Env<'_>) -> Self
    where
        S: Feed<T> + Send + 'static,
    {
        match stream {
            Typed::Here(stream) => {
                Self::on(Box::pin(Contained::new(stream)), count, Some(env.home()))
            }
            Typed::Apart(stream) => Self::new(stream, count, Some(env.home())),
        }
    }

    /// Subscribes to `source`.
    pub(crate) fn start<S: Source<Item = T>>(source: S, env: Env<'_>) -> Self {
        Self::typed(Typed::start(source, env.read_by(None)), S::COUNT, env)
    }

    fn on(rest: Pin<Box<dyn Supply<T>>>, count: Count, home: Option<Home>) -> Self {
        Self {
            ready: Batches::new(),
            low: LOW,
            rest: Some(rest),
            error: Undelivered::default(),
            count,
            home,
        }
    }

    /// Call on every input before [`poll`](Self::poll) on any. `Pending` means that it is time to yield.
    #[inline]
    pub(crate) fn read_ahead(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.ready.len() >= self.low {
            return Poll::Ready(());
        }
        self.refill(cx)
    }

    #[inline(never)]
    fn refill(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(rest) = &mut self.rest else {
            return Poll::Ready(());
        };
        let had_yielded = mem::replace(&mut self.low, LOW) == FULL;
        let mut why = Pacer::afresh(|| rest.as_mut().fill(&mut self.ready, FULL, self.count, cx));
        if let Fill::Yielded = why {
            // It may well be blocking, so it does not leave a scheduler just for having yielded.
            if self.home.is_none() || Current::is_scheduler() {
                // It may never have a value, so the other inputs go on at every second yield.
                if had_yielded {
                    return Poll::Ready(());
                }
                self.low = FULL;
                return Poll::Pending;
            }
            // One that has kept up is given the time for one more value. It then has nothing to go
            // on with while its reader yields, and so needs no task.
            if self.ready.len() >= PREFETCH {
                let one_more = self.ready.len() + 1;
                why = rest
                    .as_mut()
                    .fill(&mut self.ready, one_more, self.count, cx);
                if let Fill::Full = why {
                    // Its last poll was ready, so it owes no wake.
                    Pacer::give_way(cx);
                    return Poll::Pending;
                }
            }
        }
        match why {
            Fill::Full => {}
            Fill::Ended(error) => {
                (self.rest, self.low, self.error) = (None, 0, Undelivered::new(error));
            }
            Fill::Yielded | Fill::Waiting => return self.move_home(cx),
        }
        Poll::Ready(())
    }

    fn move_home(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(home) = self.home.take() else {
            return Poll::Ready(());
        };
        let moving = |rest| Box::pin(Closed::new(rest).keep_moving(self.count, &home)) as _;
        self.rest = self.rest.take().map(moving);
        // The new receiver has no waker until it has been polled.
        self.refill(cx)
    }

    /// Its next signal. If it has none, reading ahead has left the waker with it.
    #[inline]
    pub(crate) fn poll(&mut self) -> Poll<Next<T>> {
        match self.ready.pop() {
            Some(value) => Poll::Ready(Some(Ok(value))),
            None if self.rest.is_some() => Poll::Pending,
            None => Poll::Ready(self.error.take().map(Err)),
        }
    }

    /// How many values may be popped from its [`batch`](Self::batch) before it is read ahead again.
    #[inline]
    pub(crate) fn spare(&self) -> usize {
        let spare = self.ready.len().saturating_sub(self.low.saturating_sub(1));
        spare.min(self.ready.front.len())
    }

    /// Its next values, last first.
    #[inline]
    pub(crate) fn batch(&mut self) -> &mut Vec<T> {
        &mut self.ready.front
    }

    #[inline]
    pub(crate) fn has_values(&self) -> bool {
        self.ready.len() > 0
    }

    /// Whether reading ahead has found an error.
    pub(crate) fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// Takes the error that reading ahead has found, though values may still lie before it.
    pub(crate) fn take_error(&mut self) -> Option<Error> {
        self.error.take()
    }
}

/// A contained stream that gives a whole batch for one virtual call.
trait Supply<T>: Stream<Item = Result<T, Error>> + Send {
    /// Moves at least one value to `ready`, and more until that holds `limit`.
    fn fill(
        self: Pin<&mut Self>,
        ready: &mut Batches<T>,
        limit: usize,
        count: Count,
        cx: &mut Context<'_>,
    ) -> Fill;
}

impl<T, S: Feed<T> + Send> Supply<T> for S {
    fn fill(
        self: Pin<&mut Self>,
        ready: &mut Batches<T>,
        limit: usize,
        count: Count,
        cx: &mut Context<'_>,
    ) -> Fill {
        let mut batch = Local::new(&mut ready.back);
        let mut filling = Filling {
            batch: &mut batch.value,
            limit: limit.saturating_sub(ready.front.len()),
            expected: if count == Count::One { 1 } else { FULL },
        };
        match self.poll_feed(cx, &mut filling) {
            Poll::Ready(Some(Ok(()))) => Fill::Full,
            Poll::Ready(ending) => Fill::Ended(ending.and_then(Result::err)),
            Poll::Pending => pending(),
        }
    }
}
