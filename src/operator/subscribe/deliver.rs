//! The value closure that calls a subscriber, as far as it has asked.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::stage::{Count, Env, Next, Publisher, Stage};
use crate::sync::{AtomicBool, AtomicU64, AtomicWaker};

/// What a subscriber has asked for and not yet had.
///
/// The stage registers its waker and then looks again; `request` adds and then wakes it.
#[derive(Debug, Default)]
pub(super) struct Demand {
    /// `u64::MAX` stands for no limit.
    values: AtomicU64,
    stage: AtomicWaker,
    cancelled: AtomicBool,
}

impl Demand {
    pub(super) fn request(&self, values: u64) {
        let add = |asked: u64| Some(asked.saturating_add(values));
        let _ = self.values.fetch_update(AcqRel, Acquire, add);
        self.stage.wake();
    }

    pub(super) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
        self.stage.take();
    }

    #[inline]
    fn poll_take(&self, cx: &mut Context<'_>) -> Poll<()> {
        match self.values.load(Acquire) {
            u64::MAX => return Poll::Ready(()),
            0 => self.stage.register(cx.waker()),
            _ => {}
        }
        let take = |asked| (1..u64::MAX).contains(&asked).then(|| asked - 1);
        match self.values.fetch_update(AcqRel, Acquire, take) {
            Err(0) => Poll::Pending,
            _ => Poll::Ready(()),
        }
    }
}

pub(super) struct Deliver<P, F> {
    pub(super) upstream: P,
    pub(super) on_next: F,
    pub(super) demand: Arc<Demand>,
}

impl<P: Publisher, F: FnMut(P::Item) + Send + 'static> Publisher for Deliver<P, F> {
    type Item = Infallible;
    type Stream = Delivering<P::Stream, P::Item, F>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = self.upstream.subscribe(env.before_closure());
        stage
            .counted(Count::One)
            .with_closure(|upstream| Delivering {
                upstream,
                held: None,
                on_next: self.on_next,
                demand: self.demand,
            })
    }
}

#[pin_project]
pub(super) struct Delivering<S, T, F> {
    #[pin]
    upstream: S,
    /// One value is taken ahead of demand, since only polling shows that upstream has ended.
    held: Option<T>,
    on_next: F,
    demand: Arc<Demand>,
}

impl<S: Stream<Item = Result<T, Error>>, T, F: FnMut(T)> Stream for Delivering<S, T, F> {
    type Item = Result<Infallible, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Infallible>> {
        let mut this = self.project();
        let (demand, mut held) = (&**this.demand, this.held.take());
        let is_cancelled = || demand.cancelled.load(Relaxed);
        while !is_cancelled() {
            let value = match held.take() {
                Some(value) => value,
                None => match ready!(this.upstream.as_mut().poll_next(cx)) {
                    Some(value) => value?,
                    None => return Poll::Ready(None),
                },
            };
            if is_cancelled() || demand.poll_take(cx).is_pending() {
                held = Some(value);
                break;
            }
            (this.on_next)(value);
        }
        *this.held = held;
        Poll::Pending
    }
}
