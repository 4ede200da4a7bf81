//! Making always-ready loops share their thread.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::current::Current;
use crate::sync::{Instant, thread_local};

/// How long a loop may keep its thread.
pub(super) const SLICE: Duration = Duration::from_millis(1);
/// The steps that async code may take before the clock is first read, as in Tokio's budget.
const FIRST_LAP: u16 = 128;
/// The most steps between two looks at the clock.
const LONGEST_LAP: u16 = 512;
/// The same on a scheduler, where any step may turn out to block.
const LONGEST_PLACED_LAP: u16 = 16;
/// How fast laps may grow in async code. A look at the clock costs as much as 100 fast steps.
const UNPLACED_GROWTH: u16 = 32;
/// Laps grow while they take fewer microseconds than this.
const SHORT_LAP: u32 = 50;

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

/// The steps between two looks at the clock. Times are in microseconds.
#[derive(Clone, Copy, Debug, Default)]
struct Lap {
    /// When it began, or zero if the clock was not read. It wraps around.
    began: u32,
    /// The time used since the last yield.
    used: u16,
    steps: u16,
}

impl Pacer {
    /// Call before each step.
    #[inline(always)]
    pub(crate) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_lap(cx));
        self.free_steps -= 1;
        Poll::Ready(())
    }

    /// Takes `step` again and again, until it breaks off.
    #[inline(always)]
    pub(crate) fn poll_steps<B>(
        &mut self,
        cx: &mut Context<'_>,
        mut step: impl FnMut(&mut Context<'_>) -> ControlFlow<B>,
    ) -> Poll<B> {
        loop {
            if let Some(output) = ready!(self.poll_run(cx, u32::MAX, &mut step)) {
                return Poll::Ready(output);
            }
        }
    }

    /// Takes `step` until it breaks off, the lap ends, or it has been taken `most` times.
    #[inline(always)]
    pub(crate) fn poll_run<B>(
        &mut self,
        cx: &mut Context<'_>,
        most: u32,
        step: &mut impl FnMut(&mut Context<'_>) -> ControlFlow<B>,
    ) -> Poll<Option<B>> {
        ready!(self.poll_lap(cx));
        let steps = self.free_steps.min(most);
        self.free_steps -= steps;
        for taken in 0..steps {
            if let ControlFlow::Break(output) = step(cx) {
                self.free_steps += steps - taken - 1;
                return Poll::Ready(Some(output));
            }
        }
        Poll::Ready(None)
    }

    /// Is ready once there is a free step.
    #[inline(always)]
    fn poll_lap(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.free_steps > 0 {
            return Poll::Ready(());
        }
        // In async code steps are short, and a short loop need never read the clock.
        if self.lap.steps == 0 && Current::get() == Current::Outside {
            (self.lap.steps, self.free_steps) = (FIRST_LAP, FIRST_LAP.into());
            return Poll::Ready(());
        }
        // By value, so that the caller's loop can keep its own state in registers.
        let (lap, proceed) = self.lap.next(cx);
        self.lap = lap;
        self.free_steps = lap.steps.into();
        proceed
    }

    /// Call when the loop has had to wait: that time was not spent on its thread.
    #[inline]
    pub(crate) fn rest(&mut self) {
        *self = Self::default();
    }

    /// Call before a `Pending` that only lets others have the thread.
    pub(crate) fn give_way(cx: &mut Context<'_>) {
        YIELDED.set(true);
        if Current::is_scheduler() {
            cx.waker().wake_by_ref();
        } else {
            // Tokio holds this wake back until it has polled its timers and sockets.
            let _ = pin!(tokio::task::yield_now()).poll(cx);
        }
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

    /// Runs `poll`, within which only its own yields count. An earlier one counts again after it.
    #[inline]
    pub(crate) fn afresh<R>(poll: impl FnOnce() -> R) -> R {
        let had_yielded = YIELDED.replace(false);
        let output = poll();
        YIELDED.set(had_yielded || YIELDED.get());
        output
    }
}

impl Lap {
    #[cold]
    fn next(self, cx: &mut Context<'_>) -> (Self, Poll<()>) {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        let began = EPOCH.elapsed().as_micros() as u32;
        let took = (self.began != 0).then(|| began.wrapping_sub(self.began));
        let (growth, longest) = if Current::is_scheduler() {
            (2, LONGEST_PLACED_LAP)
        } else {
            (UNPLACED_GROWTH, LONGEST_LAP)
        };
        let steps = match took {
            // As many as would fill a short lap at this pace.
            Some(took) if took < SHORT_LAP => {
                let growth = growth.min((SHORT_LAP / (took + 1)) as u16);
                (self.steps * growth).min(longest)
            }
            _ => 1,
        };
        let used = u32::from(self.used).saturating_add(took.unwrap_or(0));
        if used < SLICE.as_micros() as u32 {
            let used = used as u16;
            return (Self { began, used, steps }, Poll::Ready(()));
        }
        Pacer::give_way(cx);
        (
            Self {
                began,
                used: 0,
                steps,
            },
            Poll::Pending,
        )
    }
}
