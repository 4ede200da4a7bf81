//! Letting hot subscribers know which of its inputs an operator is waiting for.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

thread_local! {
    /// The inputs that are being subscribed to on this thread, outermost first.
    static OPEN: RefCell<Vec<(Fork, u8)>> = const { RefCell::new(Vec::new()) };
}

/// An operator's inputs, with a bit for each that it is waiting for. Only a timer's look at a
/// [jam](super::jam) reads those, so no wake-up depends on them.
///
/// It has no state until a hot subscriber joins under it.
#[derive(Default)]
pub(crate) struct Fork(Option<Arc<AtomicU8>>);

/// The input of a [`Fork`] that a subscriber's values go to.
pub(super) struct Prong {
    awaited: Arc<AtomicU8>,
    input: u8,
}

impl Fork {
    /// Runs `subscribe`, which subscribes to the input with this number.
    #[inline]
    pub(crate) fn input<R>(&mut self, input: u8, subscribe: impl FnOnce() -> R) -> R {
        let _ = OPEN.try_with(|open| open.borrow_mut().push((Self(self.0.take()), input)));
        let _open = Open(self);
        subscribe()
    }

    /// Says which inputs the operator is now waiting for. It is none once it has given a value.
    #[inline]
    pub(crate) fn awaits<const N: usize>(&self, inputs: [bool; N]) {
        if let Some(awaited) = &self.0 {
            let bits = (0..N).map(|input| u8::from(inputs[input]) << input);
            awaited.store(bits.sum(), Relaxed);
        }
    }

    /// Runs `subscribe`, which does not unwind, and whose values are not for the open inputs alone.
    pub(super) fn apart<R>(subscribe: impl FnOnce() -> R) -> R {
        let outer = OPEN.try_with(RefCell::take).unwrap_or_default();
        let subscribed = subscribe();
        let _ = OPEN.try_with(|open| open.replace(outer));
        subscribed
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
        let prong = |(fork, input): &mut (Fork, u8)| Self {
            awaited: Arc::clone(fork.0.get_or_insert_default()),
            input: *input,
        };
        let prongs = OPEN.try_with(|open| open.borrow_mut().iter_mut().map(prong).collect());
        prongs.unwrap_or_default()
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.awaited.load(Relaxed) & (1 << self.input) != 0
    }

    /// Whether its operator takes no more from it until `other` has given something.
    pub(super) fn is_held_for(&self, other: &Self) -> bool {
        let awaited = self.awaited.load(Relaxed);
        Arc::ptr_eq(&self.awaited, &other.awaited)
            && awaited & (1 << self.input) == 0
            && awaited & (1 << other.input) != 0
    }
}
