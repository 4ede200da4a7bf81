//! Knowing, for the price of one load, that something which was pending still is.
//!
//! # Protocol
//!
//! It is polled with a waker that sets a flag and then wakes the reader. The reader clears the flag
//! and then polls, so no wake-up is lost.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Context, Poll, Wake, Waker};

use crate::sync::AtomicBool;

/// The waker of the last poll, if that was pending.
#[derive(Default)]
pub(super) struct Lookout(Option<Arc<Relay>>);

struct Relay {
    is_woken: AtomicBool,
    reader: Waker,
}

impl Lookout {
    /// Whether another poll may be ready.
    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        let relay = self.0.as_ref();
        relay.is_none_or(|relay| relay.is_woken.load(Relaxed))
    }

    /// Calls `poll`, unless it is sure to be pending and `cx` is going to be woken.
    #[inline]
    pub(super) fn poll<R>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        if !self.is_woken() && self.wakes(cx.waker()) {
            return Poll::Pending;
        }
        self.poll_anew(cx.waker(), poll)
    }

    #[inline]
    fn wakes(&self, reader: &Waker) -> bool {
        let relay = self.0.as_ref();
        relay.is_some_and(|relay| relay.reader.will_wake(reader))
    }

    #[inline(never)]
    fn poll_anew<R>(
        &mut self,
        reader: &Waker,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        let is_same = self.wakes(reader);
        let relay = self.0.take().filter(|_| is_same).unwrap_or_else(|| {
            Arc::new(Relay {
                is_woken: AtomicBool::new(false),
                reader: reader.clone(),
            })
        });
        relay.is_woken.swap(false, Acquire);
        let polled = poll(&mut Context::from_waker(&Arc::clone(&relay).into()));
        self.0 = polled.is_pending().then_some(relay);
        polled
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.is_woken.swap(true, Release);
        self.reader.wake_by_ref();
    }
}
