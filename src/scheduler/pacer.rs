//! Making always-ready loops share their thread.

use std::cell::Cell;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::current::Current;

/// How long a loop may keep its thread.
pub(super) const SLICE: Duration = Duration::from_millis(1);
/// The most steps between two looks at the clock.
const MAX_STRIDE: u32 = 128;
/// The stride grows while it takes less than this.
const SHORT_LAP: Duration = Duration::from_micros(50);

thread_local! {
    static YIELDED: Cell<bool> = const { Cell::new(false) };
}

/// Makes a loop yield about once a [`SLICE`], which is also when it notices cancellation.
///
/// Tokio's budget counts steps, whatever they cost, and is unlimited off its workers. This goes by
/// the clock, which it reads after every slow step but only once in many fast ones.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pacer {
    free_steps: u32,
    lap: Lap,
}

#[derive(Clone, Copy, Debug, Default)]
struct Lap {
    stride: u32,
    /// When the lap began, unless the clock was not read.
    began: Option<Instant>,
    /// Nanoseconds used since the last yield.
    used: u32,
}

impl Pacer {
    /// Call before each step.
    #[inline]
    pub(crate) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.free_steps == 0 {
            // By value, so that the caller's loop can keep its own state in registers.
            let (lap, proceed) = self.lap.next(cx);
            self.lap = lap;
            self.free_steps = lap.stride;
            if proceed.is_pending() {
                return Poll::Pending;
            }
        }
        self.free_steps -= 1;
        Poll::Ready(())
    }

    /// Call when the loop has had to wait: that time was not spent on its thread.
    #[inline]
    pub(crate) fn rest(&mut self) {
        *self = Self::default();
    }

    /// Whether a pacer on this thread has yielded since [`forget_yield`](Self::forget_yield). It
    /// tells a `Pending` that only gives way from one that waits for something.
    #[inline]
    pub(crate) fn has_yielded() -> bool {
        YIELDED.get()
    }

    #[inline]
    pub(crate) fn forget_yield() {
        YIELDED.set(false);
    }
}

impl Lap {
    #[cold]
    fn next(self, cx: &mut Context<'_>) -> (Self, Poll<()>) {
        // In async code steps are short, and a short loop need never read the clock.
        if self.stride == 0 && Current::get() == Current::Outside {
            let stride = MAX_STRIDE;
            return (Self { stride, ..self }, Poll::Ready(()));
        }
        let now = Instant::now();
        let took = self.began.map(|began| now - began);
        let stride = match took {
            Some(took) if took < SHORT_LAP => (self.stride * 2).min(MAX_STRIDE),
            _ => 1,
        };
        let used = Duration::from_nanos(self.used.into()) + took.unwrap_or_default();
        let lap = |used: Duration| Self {
            stride,
            began: Some(now),
            used: used.as_nanos() as u32,
        };
        if used < SLICE {
            return (lap(used), Poll::Ready(()));
        }
        give_way(cx);
        (lap(Duration::ZERO), Poll::Pending)
    }
}

fn give_way(cx: &mut Context<'_>) {
    YIELDED.set(true);
    if let Current::Scheduler(_) = Current::get() {
        cx.waker().wake_by_ref();
    } else {
        // Tokio holds this wake back until it has polled its timers and sockets.
        let _ = pin!(tokio::task::yield_now()).poll(cx);
    }
}
