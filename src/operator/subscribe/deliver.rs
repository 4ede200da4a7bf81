//! The value closure that calls a subscriber, as far as it has asked.

use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::{Context, Poll, Waker, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::stage::{Consumer, Count, Env, Feed, Local, Next, Publisher, Stage};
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
    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Whether a value may be delivered. If not, the next request wakes `stage`.
    #[inline]
    fn take(&self, stage: &Waker) -> bool {
        !self.is_cancelled() && (self.values.load(Acquire) == u64::MAX || self.take_counted(stage))
    }

    #[cold]
    fn take_counted(&self, stage: &Waker) -> bool {
        if self.values.load(Acquire) == 0 {
            self.stage.register(stage);
        }
        let take = |asked| (1..u64::MAX).contains(&asked).then(|| asked - 1);
        self.values.fetch_update(AcqRel, Acquire, take) != Err(0)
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
                on_next: Some(self.on_next),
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
    /// `None` only while it is being called.
    on_next: Option<F>,
    demand: Arc<Demand>,
}

impl<S: Feed<T>, T, F: FnMut(T)> Stream for Delivering<S, T, F> {
    type Item = Result<Infallible, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Infallible>> {
        let this = self.project();
        let mut on_next = Local::new(this.on_next);
        let mut delivery = Delivery {
            on_next: on_next.value.as_mut().expect("it is put back"),
            demand: this.demand,
            waker: cx.waker(),
            held: this.held,
        };
        let held = delivery.held.take();
        if held.is_some_and(|value| delivery.consume(value).is_break())
            || delivery.demand.is_cancelled()
        {
            return Poll::Pending;
        }
        match ready!(this.upstream.poll_feed(cx, &mut delivery)?) {
            Some(()) => Poll::Pending,
            None => Poll::Ready(None),
        }
    }
}

impl<S: Feed<T>, T, F: FnMut(T)> Feed<Infallible> for Delivering<S, T, F> {}

/// Breaks off when there is no demand, or the subscriber has left.
struct Delivery<'a, T, F> {
    on_next: &'a mut F,
    demand: &'a Demand,
    waker: &'a Waker,
    held: &'a mut Option<T>,
}

impl<T, F: FnMut(T)> Consumer<T> for Delivery<'_, T, F> {
    #[inline(always)]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        if !self.demand.take(self.waker) {
            *self.held = Some(value);
            return Break(());
        }
        (self.on_next)(value);
        if self.demand.is_cancelled() {
            Break(())
        } else {
            Continue(())
        }
    }
}
