//! Crossbeam's queue and rtrb's ring, as two counts that loom can see.
//!
//! The counts are written with release and read with acquire. That is what rtrb does, and less than
//! crossbeam does, so either side may see a stale count unless a fence of ours rules it out.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex};

use super::AtomicUsize;

pub(crate) struct SegQueue<T> {
    pushed: AtomicUsize,
    popped: AtomicUsize,
    /// Changed in the same step as its count, since loom interrupts only before an operation.
    values: Mutex<VecDeque<T>>,
}

impl<T> SegQueue<T> {
    pub(crate) fn new() -> Self {
        Self {
            pushed: AtomicUsize::new(0),
            popped: AtomicUsize::new(0),
            values: Mutex::default(),
        }
    }

    pub(crate) fn push(&self, value: T) {
        self.pushed.fetch_add(1, Release);
        self.values.lock().unwrap().push_back(value);
    }

    pub(crate) fn pop(&self) -> Option<T> {
        let claim = |popped| (popped < self.pushed.load(Acquire)).then_some(popped + 1);
        self.popped.fetch_update(Release, Acquire, claim).ok()?;
        self.values.lock().unwrap().pop_front()
    }

    pub(crate) fn len(&self) -> usize {
        let popped = self.popped.load(Acquire);
        self.pushed.load(Acquire) - popped
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

pub(crate) struct RingBuffer;

impl RingBuffer {
    #[expect(clippy::new_ret_no_self, reason = "as in rtrb")]
    pub(crate) fn new<T>(capacity: usize) -> (Producer<T>, Consumer<T>) {
        let ring = Arc::new(SegQueue::new());
        let producer = Producer {
            ring: Arc::clone(&ring),
            capacity,
            pushed: 0,
            seen_popped: Cell::new(0),
        };
        let consumer = Consumer {
            ring,
            popped: 0,
            seen_pushed: Cell::new(0),
        };
        (producer, consumer)
    }
}

pub(crate) struct Producer<T> {
    ring: Arc<SegQueue<T>>,
    capacity: usize,
    pushed: usize,
    seen_popped: Cell<usize>,
}

impl<T> Producer<T> {
    pub(crate) fn push(&mut self, value: T) -> Result<(), T> {
        if self.is_full() {
            return Err(value);
        }
        self.pushed += 1;
        self.ring.push(value);
        Ok(())
    }

    pub(crate) fn slots(&self) -> usize {
        self.seen_popped.set(self.ring.popped.load(Acquire));
        self.cached_slots()
    }

    pub(crate) fn cached_slots(&self) -> usize {
        self.capacity - (self.pushed - self.seen_popped.get())
    }

    pub(crate) fn is_full(&self) -> bool {
        self.cached_slots() == 0 && self.slots() == 0
    }
}

pub(crate) struct Consumer<T> {
    ring: Arc<SegQueue<T>>,
    popped: usize,
    seen_pushed: Cell<usize>,
}

impl<T> Consumer<T> {
    pub(crate) fn pop(&mut self) -> Result<T, ()> {
        if self.is_empty() {
            return Err(());
        }
        self.popped += 1;
        self.ring.popped.store(self.popped, Release);
        self.ring.values.lock().unwrap().pop_front().ok_or(())
    }

    pub(crate) fn slots(&self) -> usize {
        self.seen_pushed.set(self.ring.pushed.load(Acquire));
        self.cached_slots()
    }

    pub(crate) fn cached_slots(&self) -> usize {
        self.seen_pushed.get() - self.popped
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cached_slots() == 0 && self.slots() == 0
    }
}
