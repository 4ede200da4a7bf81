//! Letting hot subscribers know which of its inputs an operator is waiting for.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

thread_local! {
    /// The inputs that are being subscribed to on this thread, outermost first.
    static OPEN: RefCell<Vec<(Fork, usize)>> = const { RefCell::new(Vec::new()) };
}

/// An operator's inputs, with a flag for each that it is waiting for. Only a timer's look at a
/// [jam](super::jam) reads those, so no wake-up depends on them.
#[derive(Default)]
pub(crate) struct Fork {
    inputs: usize,
    /// `None` until a hot subscriber joins under it.
    awaited: Option<Arc<[AtomicBool]>>,
}

/// The input of a [`Fork`] that a subscriber's values go to.
pub(super) struct Prong {
    awaited: Arc<[AtomicBool]>,
    input: usize,
}

impl Fork {
    #[inline]
    pub(crate) fn new(inputs: usize) -> Self {
        let awaited = None;
        Self { inputs, awaited }
    }

    /// Gives each of `sources` to `subscribe`, as the input with its position.
    pub(crate) fn of<S, R>(sources: Vec<S>, mut subscribe: impl FnMut(S) -> R) -> (Self, Vec<R>) {
        let mut fork = Self::new(sources.len());
        let open = |(input, source)| fork.input(input, || subscribe(source));
        let inputs = sources.into_iter().enumerate().map(open).collect();
        (fork, inputs)
    }

    /// Runs `subscribe`, which subscribes to the input with this number.
    #[inline]
    pub(crate) fn input<R>(&mut self, input: usize, subscribe: impl FnOnce() -> R) -> R {
        let _ = OPEN.try_with(|open| open.borrow_mut().push((mem::take(self), input)));
        let _open = Open(self);
        subscribe()
    }

    /// Says whether the operator is now waiting for `input`. It waits for none once it has given a
    /// value.
    #[inline]
    pub(crate) fn awaits(&self, input: usize, is_awaited: bool) {
        if let Some(awaited) = &self.awaited {
            awaited[input].store(is_awaited, Relaxed);
        }
    }

    /// Runs `subscribe`, which does not unwind, and whose values are not for the open inputs alone.
    pub(super) fn apart<R>(subscribe: impl FnOnce() -> R) -> R {
        let outer = OPEN.try_with(RefCell::take).unwrap_or_default();
        let subscribed = subscribe();
        let _ = OPEN.try_with(|open| open.replace(outer));
        subscribed
    }

    fn prong(&mut self, input: usize) -> Prong {
        let flags = || (0..self.inputs).map(|_| AtomicBool::new(false)).collect();
        let awaited = Arc::clone(self.awaited.get_or_insert_with(flags));
        Prong { awaited, input }
    }
}

/// Takes its fork back from `OPEN`, also after a panic.
struct Open<'a>(&'a mut Fork);

impl Drop for Open<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Ok(Some((fork, _))) = OPEN.try_with(|open| open.borrow_mut().pop()) {
            *self.0 = fork;
        }
    }
}

impl Prong {
    /// Those of a subscriber that is joining now.
    pub(super) fn open() -> Vec<Self> {
        let prong = |(fork, input): &mut (Fork, usize)| fork.prong(*input);
        let prongs = OPEN.try_with(|open| open.borrow_mut().iter_mut().map(prong).collect());
        prongs.unwrap_or_default()
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.awaited[self.input].load(Relaxed)
    }

    /// Whether its operator takes no more from it until `other` has given something.
    pub(super) fn is_held_for(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.awaited, &other.awaited) && !self.is_awaited() && other.is_awaited()
    }
}
