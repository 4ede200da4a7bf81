//! A bounded queue from any number of writers to one reader.
//!
//! # Protocol
//!
//! One lock guards it, and is never held while a value is dropped or a waker is called. The reader
//! leaves its waker under the lock only if there is no value and no ending, and whoever adds either
//! takes the waker.
//!
//! From a large queue the reader takes all the values at once, to lock less. Those in its hand still
//! count against the capacity, so it writes their number to `in_hand` whenever it takes a value. A
//! writer that waits for [`Room`] sets `CROWDED` in that same word. Either it sees the new number, or
//! the reader sees the bit and notifies. So no wake-up is lost on either side.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::task::{Context, Poll, Waker, ready};

use crossbeam_utils::CachePadded;
use futures::Stream;

use super::backlog::Backlog;
use super::room::Room;
use crate::hooks::{self, Undelivered};
use crate::scheduler::Pacer;
use crate::stage::{Content, Count, Env, Feed, Next, Publisher, Stage};
use crate::sync::{AtomicUsize, Mutex, MutexGuard};
use crate::{Error, ErrorKind};

/// A smaller queue gives room back value by value.
const SMALLEST_TO_LEND: usize = 64;
/// Set in `in_hand` while a writer is waiting for room.
const CROWDED: usize = 1 << (usize::BITS - 1);

struct Shared<T> {
    state: Mutex<State<T>>,
    /// How many values the reader has in hand. It only falls while the lock is free.
    in_hand: CachePadded<AtomicUsize>,
    room: Room,
    capacity: usize,
    /// Whether the reader takes all the values at once.
    lends: bool,
}

struct State<T> {
    values: Backlog<T>,
    /// What `in_hand` was when a holder of the lock last looked.
    lent: usize,
    ending: Option<Undelivered>,
    reader: Option<Waker>,
    reader_gone: bool,
    writer_gone: bool,
}

pub(crate) fn bounded<T>(capacity: usize) -> (Writer<T>, Reader<T>) {
    new(capacity, capacity >= SMALLEST_TO_LEND)
}

/// A queue whose writers may take values back out of it.
pub(crate) fn evicting<T>(capacity: usize) -> (Writer<T>, Reader<T>) {
    new(capacity, false)
}

fn new<T>(capacity: usize, lends: bool) -> (Writer<T>, Reader<T>) {
    let shared = Arc::new(Shared {
        state: Mutex::new(State {
            values: Backlog::default(),
            lent: 0,
            ending: None,
            reader: None,
            reader_gone: false,
            writer_gone: false,
        }),
        in_hand: CachePadded::default(),
        room: Room::new(),
        capacity,
        lends,
    });
    let writer = Writer(Arc::clone(&shared));
    let reader = Reader {
        shared,
        hand: Backlog::default(),
        pacer: Pacer::default(),
    };
    (writer, reader)
}

impl<T> Shared<T> {
    /// A reader that is waiting has room for one value, whatever the capacity.
    #[inline]
    fn has_room(&self, state: &mut State<T>) -> bool {
        if state.values.len() + state.lent >= self.capacity {
            state.lent = self.in_hand.load(Relaxed) & !CROWDED;
        }
        state.values.len() + state.lent < self.capacity || state.reader.is_some()
    }

    /// Says whether a writer is waiting for room.
    #[inline]
    fn set_in_hand(&self, count: usize) -> bool {
        self.in_hand.swap(count, AcqRel) & CROWDED != 0
    }
}

impl<T> State<T> {
    #[inline]
    fn is_closed(&self) -> bool {
        self.reader_gone || self.ending.is_some()
    }
}

/// Releases the lock and wakes the reader. It says whether that was waiting.
#[inline]
fn wake_reader<T>(mut state: MutexGuard<'_, State<T>>) -> bool {
    let reader = state.reader.take();
    drop(state);
    reader.map(Waker::wake).is_some()
}

/// What became of a value that was offered.
pub(crate) enum Offered<T> {
    /// The reader was waiting for it.
    Awaited,
    Queued,
    Full(T),
    Closed(T),
}

/// Share it in an `Arc`. If it is dropped before it has given an ending, that is `Disposed`.
pub(crate) struct Writer<T>(Arc<Shared<T>>);

impl<T> Writer<T> {
    #[inline]
    pub(crate) fn offer(&self, value: T) -> Offered<T> {
        let mut state = self.0.state.lock();
        if state.is_closed() {
            return Offered::Closed(value);
        }
        if !self.0.has_room(&mut state) {
            return Offered::Full(value);
        }
        state.values.push_back(value);
        if wake_reader(state) {
            Offered::Awaited
        } else {
            Offered::Queued
        }
    }

    /// Adds `value`, and gives back the oldest one if there was no room.
    pub(crate) fn push_evicting(&self, mut value: T) -> Option<T> {
        loop {
            let Offered::Full(refused) = self.offer(value) else {
                return None;
            };
            let mut state = self.0.state.lock();
            if !state.is_closed() && !self.0.has_room(&mut state) {
                return state.values.push_within(refused, self.0.capacity);
            }
            value = refused;
        }
    }

    /// Shows the queued values to `inspect`, which may take some.
    pub(crate) fn with_values<R>(&self, inspect: impl FnOnce(&mut Backlog<T>) -> R) -> R {
        inspect(&mut self.0.state.lock().values)
    }

    /// Waits until an offer may not be `Full`.
    pub(crate) async fn room(&self) {
        let has_room = || {
            let mut state = self.0.state.lock();
            self.0.in_hand.fetch_or(CROWDED, AcqRel);
            state.is_closed() || self.0.has_room(&mut state)
        };
        self.0.room.wait(has_room).await;
    }

    /// Waits for room, and adds `value`. It gives it back if the queue has closed.
    #[inline]
    pub(crate) async fn send(&self, mut value: T) -> Result<(), T> {
        loop {
            match self.offer(value) {
                Offered::Awaited | Offered::Queued => return Ok(()),
                Offered::Closed(value) => return Err(value),
                Offered::Full(refused) => value = refused,
            }
            self.room().await;
        }
    }

    pub(crate) fn has_reader(&self) -> bool {
        !self.0.state.lock().reader_gone
    }

    /// Whether the reader has gone, or an ending has been given.
    pub(crate) fn is_closed(&self) -> bool {
        self.0.state.lock().is_closed()
    }

    /// Gives the ending, which follows the values. It is handed back if the queue has closed.
    pub(crate) fn try_end(&self, ending: Result<(), Error>) -> Result<(), Result<(), Error>> {
        let mut state = self.0.state.lock();
        if state.is_closed() {
            return Err(ending);
        }
        state.ending = Some(Undelivered::new(ending.err()));
        wake_reader(state);
        self.0.room.notify();
        Ok(())
    }

    /// As [`try_end`](Self::try_end). An error that comes too late is reported.
    pub(crate) fn end(&self, ending: Result<(), Error>) {
        if let Err(Err(late)) = self.try_end(ending) {
            hooks::error_dropped(late);
        }
    }
}

impl<T> Drop for Writer<T> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.writer_gone = true;
        wake_reader(state);
    }
}

#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Reader<T> {
    shared: Arc<Shared<T>>,
    hand: Backlog<T>,
    pacer: Pacer,
}

impl<T> Reader<T> {
    #[inline]
    pub(crate) fn take_from_hand(&mut self) -> Option<T> {
        let value = self.hand.pop_front()?;
        if self.shared.set_in_hand(self.hand.len()) {
            self.shared.room.notify();
        }
        Some(value)
    }

    /// Polls the queue itself. The hand must be empty.
    #[inline(never)]
    pub(crate) fn refill(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let shared = &*self.shared;
        let mut state = shared.state.lock();
        let writer_gone = state.writer_gone;
        let next = match (state.values.pop_front(), &mut state.ending) {
            (Some(value), _) => Poll::Ready(Some(Ok(value))),
            (None, Some(ending)) => Poll::Ready(ending.take().map(Err)),
            (None, None) if writer_gone => {
                let why = "the producer was dropped before it gave an ending";
                Poll::Ready(Some(Err(Error::of(ErrorKind::Disposed, why))))
            }
            (None, None) => Poll::Pending,
        };
        let waker = next.is_pending().then(|| cx.waker().clone());
        let stale = mem::replace(&mut state.reader, waker);
        if shared.lends {
            mem::swap(&mut state.values, &mut self.hand);
            state.lent = self.hand.len();
        }
        let is_crowded = shared.set_in_hand(state.lent);
        drop((state, stale));
        if is_crowded {
            shared.room.notify();
        }
        if next.is_pending() {
            self.pacer.rest();
        }
        next
    }
}

impl<T> Unpin for Reader<T> {}

impl<T> Stream for Reader<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        ready!(self.pacer.poll_step(cx));
        match self.take_from_hand() {
            Some(value) => Poll::Ready(Some(Ok(value))),
            None => self.refill(cx),
        }
    }
}

impl<T> Feed<T> for Reader<T> {}

impl<T: Send + 'static> Publisher for Reader<T> {
    type Item = T;
    type Stream = Self;

    fn subscribe(self, _: Env<'_>) -> Stage<Self> {
        Stage::source(self, Content::Passive, Count::Many)
    }
}

impl<T> Drop for Reader<T> {
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.reader_gone = true;
        let values = mem::take(&mut state.values);
        let left = (values, state.ending.take(), state.reader.take());
        drop((state, left));
        self.shared.room.notify();
    }
}
