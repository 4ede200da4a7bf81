//! Letting hot subscribers know which of its inputs an operator is waiting for.
//!
//! # Protocol
//!
//! The operator leaves its waker, sets an input's flag and then polls it, with a waker that clears
//! the flag and then wakes the operator. So a flag does not outlast a value that the operator has yet
//! to come for, and one that a wake has cleared too soon is set by the poll that follows. Only a
//! timer's look at a [jam](super::jam) reads the flags, so no wake-up depends on them.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Context;

use futures::task::{ArcWake, waker_ref};

use crate::sync::{AtomicBool, AtomicWaker};

thread_local! {
    /// The inputs that are being subscribed to on this thread, outermost first.
    static OPEN: RefCell<Vec<(Fork, Demand)>> = const { RefCell::new(Vec::new()) };
}

/// An operator whose inputs are read in step. It has no state until a hot subscriber joins under it.
#[derive(Default)]
pub(crate) struct Fork(Option<Arc<()>>);

/// The operator's end of one input of a [`Fork`].
#[derive(Default)]
pub(crate) struct Demand(Option<Arc<Prong>>);

/// The input of a [`Fork`] that a subscriber's values go to.
pub(super) struct Prong {
    fork: Arc<()>,
    is_awaited: AtomicBool,
    operator: AtomicWaker,
}

impl Fork {
    /// Runs `subscribe`, which subscribes to one more input.
    #[inline]
    pub(crate) fn input<R>(&mut self, subscribe: impl FnOnce() -> R) -> (R, Demand) {
        let mut demand = Demand::default();
        let _ = OPEN.try_with(|open| open.borrow_mut().push((mem::take(self), Demand::default())));
        let open = Open(self, &mut demand);
        let input = subscribe();
        drop(open);
        (input, demand)
    }

    /// Runs `subscribe`, which does not unwind, and whose values are not for the open inputs alone.
    pub(super) fn apart<R>(subscribe: impl FnOnce() -> R) -> R {
        let outer = OPEN.try_with(RefCell::take).unwrap_or_default();
        let subscribed = subscribe();
        let _ = OPEN.try_with(|open| open.replace(outer));
        subscribed
    }
}

/// Takes its fork and its demand back from `OPEN`, also after a panic.
struct Open<'a>(&'a mut Fork, &'a mut Demand);

impl Drop for Open<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Ok(Some(input)) = OPEN.try_with(|open| open.borrow_mut().pop()) {
            (*self.0, *self.1) = input;
        }
    }
}

impl Demand {
    /// Runs `poll`, which reads the input. That is awaited until it wakes `cx`, or the demand is met.
    #[inline]
    pub(crate) fn poll<R>(
        &self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> R,
    ) -> R {
        let relay = self.0.as_ref().map(|prong| {
            prong.operator.register(cx.waker());
            prong.is_awaited.store(true, Relaxed);
            waker_ref(prong)
        });
        poll(&mut Context::from_waker(
            relay.as_deref().unwrap_or(cx.waker()),
        ))
    }

    /// The operator has a value from the input.
    #[inline]
    pub(crate) fn meet(&self) {
        if let Some(prong) = &self.0 {
            prong.is_awaited.store(false, Relaxed);
        }
    }
}

impl Prong {
    /// Those of a subscriber that is joining now.
    pub(super) fn open() -> Vec<Arc<Self>> {
        let prong = |(fork, demand): &mut (Fork, Demand)| {
            let new = || {
                Arc::new(Self {
                    fork: Arc::clone(fork.0.get_or_insert_default()),
                    is_awaited: AtomicBool::new(false),
                    operator: AtomicWaker::default(),
                })
            };
            Arc::clone(demand.0.get_or_insert_with(new))
        };
        let prongs = OPEN.try_with(|open| open.borrow_mut().iter_mut().map(prong).collect());
        prongs.unwrap_or_default()
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.is_awaited.load(Relaxed)
    }

    /// Whether its operator takes no more from it, beyond a prefetch, until `other` has given something.
    pub(super) fn is_held_for(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.fork, &other.fork) && !self.is_awaited() && other.is_awaited()
    }
}

impl ArcWake for Prong {
    fn wake_by_ref(prong: &Arc<Self>) {
        prong.is_awaited.store(false, Relaxed);
        prong.operator.wake();
    }
}
