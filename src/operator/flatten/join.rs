//! The half of a flatten that reads the inners which have had to wait.

use std::task::{Context, Poll, Waker, ready};

use futures::{Stream, StreamExt};

use super::Mode;
use super::lanes::Lanes;
use super::launched::{Inner, Launched};
use super::slots::Returns;
use crate::Error;
use crate::hooks::Undelivered;
use crate::scheduler::current::Current;
use crate::stage::{Count, Home, Next};

/// How many ready values a merge holds so that it can start the rest of its list, which may be endless.
const MOST_QUEUED: usize = 8192;

pub(super) struct Join<T: Send + 'static> {
    waiting: Waiting<T>,
    /// In `Concat` mode. Otherwise the lanes have it.
    returns: Option<Returns>,
    /// The launching half is polled only while fewer of its signals than this are queued.
    most_queued: usize,
    /// An error of the launching half that waits for the inners before it.
    error: Undelivered,
    mode: Mode,
    /// `None` in `Concat` mode, which needs no task.
    home: Option<Home>,
}

enum Waiting<T: Send + 'static> {
    Nothing,
    One(Inner<T>),
    Many(Box<Lanes<T>>),
}

impl<T: Send + 'static> Join<T> {
    #[inline]
    pub(super) fn new(mode: Mode, home: impl FnOnce() -> Home) -> Self {
        Self {
            waiting: Waiting::Nothing,
            returns: None,
            most_queued: if mode.is_eager() { MOST_QUEUED } else { 1 },
            error: Undelivered::default(),
            mode,
            home: (mode != Mode::Concat).then(home),
        }
    }

    /// `launch` polls the launching half, whose inners get the waker if there is one. It must yield
    /// `None` for good once it has completed, or failed in `InTurn` mode.
    #[inline(always)]
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        mut launch: impl FnMut(&mut Context<'_>, Option<&Waker>) -> Poll<Next<Launched<T>>>,
    ) -> Poll<Next<T>> {
        loop {
            if !matches!(self.waiting, Waiting::Nothing)
                && let Some(next) = ready!(self.poll_before_launch(cx))
            {
                return Poll::Ready(Some(next));
            }
            let bell = match &mut self.waiting {
                // There an inner that yields stays with the launching half, and must wake that.
                Waiting::Many(lanes) if !Current::is_scheduler() => Some(lanes.next_bell()),
                _ => None,
            };
            let had_bell = bell.is_some();
            let launching = match launch(cx, bell) {
                Poll::Ready(Some(Ok(Launched::Value(value)))) => {
                    if self.is_idle() && !self.mode.is_eager() {
                        return Poll::Ready(Some(Ok(value)));
                    }
                    self.queue(Ok(value));
                    continue;
                }
                Poll::Ready(Some(Ok(Launched::Inner(inner)))) => {
                    self.add(inner, had_bell);
                    continue;
                }
                Poll::Ready(Some(Err(error))) if matches!(self.mode, Mode::InTurn(_)) => {
                    self.error = Undelivered::new(Some(error));
                    false
                }
                Poll::Ready(Some(Err(error))) if self.is_idle() => {
                    return Poll::Ready(Some(Err(error)));
                }
                Poll::Ready(Some(Err(error))) => {
                    self.queue(Err(error));
                    continue;
                }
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

    /// As [`poll`](Self::poll), for a launching half that is contained, and perhaps another task.
    pub(super) fn poll_apart(
        &mut self,
        launches: &mut (impl Stream<Item = Result<Launched<T>, Error>> + Unpin),
        cx: &mut Context<'_>,
    ) -> Poll<Next<T>> {
        // Its inners are first polled with another waker than their lane's.
        self.poll(cx, |cx, _| {
            launches.poll_next_unpin(cx).map_ok(Launched::unheard)
        })
    }

    /// Reads the inners that go before the launching half. `None` lets that have its turn.
    #[cold]
    fn poll_before_launch(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match &mut self.waiting {
            Waiting::One(inner) => {
                let next = ready!(inner.stream.poll(cx));
                if next.is_none() || inner.count == Count::One {
                    self.waiting = Waiting::Nothing;
                    self.returns.iter_mut().for_each(Returns::free_one);
                }
                Poll::Ready(next)
            }
            Waiting::Many(lanes) => {
                while lanes.queued() >= self.most_queued {
                    if let Some(next) = ready!(lanes.poll(cx)) {
                        return Poll::Ready(Some(next));
                    }
                }
                Poll::Ready(None)
            }
            Waiting::Nothing => Poll::Ready(None),
        }
    }

    /// Whether it is a concat, and no inner is waiting here.
    #[inline(always)]
    pub(super) fn is_between_turns(&self) -> bool {
        self.mode == Mode::Concat && matches!(self.waiting, Waiting::Nothing)
    }

    /// Whether no lane could have a signal that goes before one of the launching half.
    #[inline(always)]
    fn is_idle(&self) -> bool {
        !matches!(&self.waiting, Waiting::Many(lanes) if !lanes.is_empty())
    }

    #[cold]
    fn queue(&mut self, signal: Result<T, Error>) {
        if signal.is_err() {
            self.most_queued = 1;
        }
        self.lanes().queue(signal);
    }

    #[inline]
    pub(super) fn add(&mut self, mut inner: Inner<T>, had_bell: bool) {
        if self.mode == Mode::Concat {
            self.returns = self.returns.take().or(inner.returns.take());
            self.waiting = Waiting::One(inner);
        } else {
            self.lanes().add(inner, had_bell);
        }
    }

    fn lanes(&mut self) -> &mut Lanes<T> {
        if let (Waiting::Nothing, Some(home)) = (&self.waiting, &self.home) {
            self.waiting = Waiting::Many(Box::new(Lanes::new(self.mode, home)));
        }
        match &mut self.waiting {
            Waiting::Many(lanes) => lanes,
            _ => unreachable!("a concat has no lanes"),
        }
    }
}
