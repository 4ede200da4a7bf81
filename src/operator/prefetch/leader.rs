//! A source that a guard looks at before each value of its upstream.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};

use tokio::task::unconstrained;

use crate::operator::lookout::Lookout;
use crate::scheduler::Pacer;
use crate::stage::{Closed, Next};

/// A source that decides what becomes of upstream's values. It has the thread until it first has to
/// wait, as it would if it pushed: a yield before that must not let upstream get ahead of it.
pub(crate) struct Leader<T> {
    pub(crate) stream: Closed<T>,
    has_waited: bool,
    lookout: Lookout,
}

impl<T> Leader<T> {
    pub(crate) fn new(stream: Closed<T>) -> Self {
        Self {
            stream,
            has_waited: false,
            lookout: Lookout::default(),
        }
    }

    /// Its next signal, or `None` if it is waiting. `Pending` means that it is time to yield.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Next<T>>> {
        let next = self.lookout.poll(cx, |cx| {
            Pacer::forget_yield();
            // A neighbour that has used up Tokio's budget must not hide a signal either.
            let next = pin!(unconstrained(poll_fn(|cx| self.stream.poll(cx)))).poll(cx);
            self.has_waited |= next.is_pending() && !Pacer::has_yielded();
            next
        });
        match next {
            Poll::Ready(next) => Poll::Ready(Some(next)),
            Poll::Pending if self.has_waited => Poll::Ready(None),
            Poll::Pending => Poll::Pending,
        }
    }

    /// Whether it may have a signal, though its last poll found it waiting.
    #[inline]
    pub(crate) fn is_woken(&self) -> bool {
        self.lookout.is_woken()
    }
}
