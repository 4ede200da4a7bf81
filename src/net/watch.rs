//! Noticing that nothing has moved for too long.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::{self, Sleep};

use crate::scheduler::timer;

/// How often a watch looks within its limit. It expires at most one look late.
const LOOKS: u32 = 8;

/// A time limit that progress renews. It asks now and then, so progress need not read the clock.
pub(super) struct Watch {
    next_look: Pin<Box<Sleep>>,
    pause: Duration,
    quiet_looks: u32,
}

impl Watch {
    pub(super) fn new(limit: Duration) -> Self {
        let pause = limit / LOOKS;
        Self {
            next_look: Box::pin(time::sleep(pause)),
            pause,
            quiet_looks: 0,
        }
    }

    /// Ready once `has_moved` has been false for the whole limit.
    pub(super) fn poll_expired(
        &mut self,
        cx: &mut Context<'_>,
        mut has_moved: impl FnMut() -> bool,
    ) -> Poll<()> {
        while self.quiet_looks < LOOKS {
            ready!(self.next_look.as_mut().poll(cx));
            self.next_look.as_mut().reset(timer::deadline(self.pause));
            self.quiet_looks = if has_moved() { 0 } else { self.quiet_looks + 1 };
        }
        Poll::Ready(())
    }
}
