//! Polling only those of many inputs that have been woken.
//!
//! An input's waker notes its position and then wakes the reader. The reader registers its waker and
//! then takes the positions, so no wake-up is lost.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use crate::stage::is_winding_down;
use crate::sync::{AtomicWaker, Mutex};

pub(super) struct Woken {
    shared: Arc<Shared>,
    wakers: Vec<Waker>,
}

struct Shared {
    positions: Mutex<BTreeSet<usize>>,
    reader: AtomicWaker,
}

struct Position(usize, Arc<Shared>);

impl Woken {
    /// For so many `inputs`, which all begin as woken.
    pub(super) fn new(inputs: usize) -> Self {
        let shared = Arc::new(Shared {
            positions: Mutex::new((0..inputs).collect()),
            reader: AtomicWaker::new(),
        });
        let waker = |position| Arc::new(Position(position, Arc::clone(&shared))).into();
        let wakers = (0..inputs).map(waker).collect();
        Self { shared, wakers }
    }

    /// The inputs to poll, in order, each with the context to poll it under.
    pub(super) fn take(
        &self,
        cx: &Context<'_>,
    ) -> impl Iterator<Item = (usize, Context<'_>)> + use<'_> {
        self.shared.reader.register(cx.waker());
        if is_winding_down() {
            self.mark(0..self.wakers.len());
        }
        let positions = mem::take(&mut *self.shared.positions.lock());
        let with_context =
            |position: usize| (position, Context::from_waker(&self.wakers[position]));
        positions.into_iter().map(with_context)
    }

    /// Makes these inputs part of the next [`take`](Self::take), without waking the reader.
    pub(super) fn mark(&self, positions: impl IntoIterator<Item = usize>) {
        self.shared.positions.lock().extend(positions);
    }
}

impl Wake for Position {
    fn wake(self: Arc<Self>) {
        self.1.positions.lock().insert(self.0);
        self.1.reader.wake();
    }
}
