//! A source that a guard looks at before each value of its upstream.
//!
//! While it waits, it is polled only when it has been woken. Its waker sets a flag and then wakes
//! the reader, which clears the flag and then polls, so no wake-up is lost.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Context, Poll, Wake, Waker};

use tokio::task::unconstrained;

use crate::scheduler::Pacer;
use crate::stage::{Closed, Next};
use crate::sync::AtomicBool;

/// A source that decides what becomes of upstream's values. It has the thread until it first has to
/// wait, as it would if it pushed: a yield before that must not let upstream get ahead of it.
pub(crate) struct Leader<T> {
    pub(crate) stream: Closed<T>,
    has_waited: bool,
    /// The waker of its last poll, if that found it waiting.
    relay: Option<Arc<Relay>>,
}

struct Relay {
    is_woken: AtomicBool,
    reader: Waker,
}

impl<T> Leader<T> {
    pub(crate) fn new(stream: Closed<T>) -> Self {
        Self {
            stream,
            has_waited: false,
            relay: None,
        }
    }

    /// Its next signal, or `None` if it is waiting. `Pending` means that it is time to yield.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Next<T>>> {
        match &self.relay {
            Some(relay) if !relay.is_woken.load(Relaxed) && relay.reader.will_wake(cx.waker()) => {
                Poll::Ready(None)
            }
            _ => self.poll_stream(cx.waker()),
        }
    }

    /// Whether it may have a signal, though its last poll found it waiting.
    #[inline]
    pub(crate) fn is_woken(&self) -> bool {
        let relay = self.relay.as_ref();
        relay.is_none_or(|relay| relay.is_woken.load(Relaxed))
    }

    #[inline(never)]
    fn poll_stream(&mut self, reader: &Waker) -> Poll<Option<Next<T>>> {
        let known = self.relay.take();
        let relay = match known.filter(|relay| relay.reader.will_wake(reader)) {
            Some(relay) => relay,
            None => Arc::new(Relay {
                is_woken: AtomicBool::new(false),
                reader: reader.clone(),
            }),
        };
        relay.is_woken.swap(false, Acquire);
        let waker = Waker::from(Arc::clone(&relay));
        Pacer::forget_yield();
        // A neighbour that has used up Tokio's budget must not hide a signal either.
        let next = pin!(unconstrained(poll_fn(|cx| self.stream.poll(cx))));
        match next.poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(next) => Poll::Ready(Some(next)),
            Poll::Pending if !self.has_waited && Pacer::has_yielded() => Poll::Pending,
            Poll::Pending => {
                (self.has_waited, self.relay) = (true, Some(relay));
                Poll::Ready(None)
            }
        }
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.is_woken.swap(true, Release);
        self.reader.wake_by_ref();
    }
}
