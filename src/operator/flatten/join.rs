//! The half of a flatten that reads the inners which have had to wait.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::task::waker_ref;

use super::Mode;
use super::lanes::Lanes;
use super::launch::Launches;
use super::starter::{Inner, Launched};
use crate::hooks::Undelivered;
use crate::scheduler::current::Current;
use crate::stage::{Count, Home, Next};

#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Join<T: Send + 'static> {
    waiting: Waiting<T>,
    /// The last value came straight from the launching half, which must not starve the lanes.
    lanes_first: bool,
    /// An error of the launching half that waits for the inners before it.
    error: Undelivered,
    mode: Mode,
    /// `None` in `Concat` mode, which needs no task.
    home: Option<Home>,
}

enum Waiting<T: Send + 'static> {
    Nothing,
    One(Box<Inner<T>>),
    Many(Box<Lanes<T>>),
}

impl<T: Send + 'static> Join<T> {
    pub(super) fn new(mode: Mode, home: impl FnOnce() -> Home) -> Self {
        Self {
            waiting: Waiting::Nothing,
            lanes_first: false,
            error: Undelivered::default(),
            mode,
            home: (mode != Mode::Concat).then(home),
        }
    }

    /// `launches` must yield `None` for good once it has completed, or failed in `InTurn` mode.
    #[inline(always)]
    pub(super) fn poll(
        &mut self,
        mut launches: Pin<&mut impl Launches<T>>,
        cx: &mut Context<'_>,
    ) -> Poll<Next<T>> {
        loop {
            if !matches!(self.waiting, Waiting::Nothing)
                && let Some(next) = ready!(self.poll_before_launch(cx))
            {
                return Poll::Ready(Some(next));
            }
            let bell = match &mut self.waiting {
                // There an inner that yields stays with the launching half, and must wake that.
                Waiting::Many(lanes) if !Current::is_scheduler() => {
                    Some(waker_ref(lanes.next_bell()))
                }
                _ => None,
            };
            let had_bell = bell.is_some();
            let launching = match launches.as_mut().poll_launch(cx, bell.as_deref()) {
                Poll::Ready(Some(Ok(Launched::Value(value)))) => {
                    if let Waiting::Many(lanes) = &mut self.waiting {
                        lanes.flush();
                        self.lanes_first = true;
                    }
                    return Poll::Ready(Some(Ok(value)));
                }
                Poll::Ready(Some(Ok(Launched::Inner(inner)))) => {
                    self.add(inner, had_bell);
                    continue;
                }
                Poll::Ready(Some(Err(error))) if matches!(self.mode, Mode::InTurn(_)) => {
                    self.error = Undelivered::new(Some(error));
                    false
                }
                Poll::Ready(Some(Err(error))) => return Poll::Ready(Some(Err(error))),
                Poll::Ready(None) => false,
                Poll::Pending => true,
            };
            match &mut self.waiting {
                Waiting::Many(lanes) if !lanes.is_empty() => {
                    // Otherwise an inner has ended, and there is a slot for another.
                    if let Some(next) = ready!(lanes.poll(cx)) {
                        return Poll::Ready(Some(next));
                    }
                }
                _ if launching => return Poll::Pending,
                _ => return Poll::Ready(self.error.take().map(Err)),
            }
        }
    }

    /// Reads the inners that go before the launching half. `None` lets that have its turn.
    #[cold]
    fn poll_before_launch(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match &mut self.waiting {
            Waiting::One(inner) => {
                let next = ready!(inner.stream.poll(cx));
                if next.is_none() || inner.count == Count::One {
                    self.waiting = Waiting::Nothing;
                }
                Poll::Ready(next)
            }
            Waiting::Many(lanes) if self.lanes_first => {
                self.lanes_first = false;
                match lanes.poll(cx) {
                    Poll::Pending => Poll::Ready(None),
                    ready => ready,
                }
            }
            Waiting::Many(_) | Waiting::Nothing => Poll::Ready(None),
        }
    }

    #[cold]
    fn add(&mut self, inner: Box<Inner<T>>, had_bell: bool) {
        match (&mut self.waiting, &self.home) {
            (Waiting::Many(lanes), _) => lanes.add(*inner, had_bell),
            (_, None) => self.waiting = Waiting::One(inner),
            (_, Some(home)) => {
                let mut lanes = Box::new(Lanes::new(self.mode, home));
                lanes.add(*inner, false);
                self.waiting = Waiting::Many(lanes);
            }
        }
    }
}
