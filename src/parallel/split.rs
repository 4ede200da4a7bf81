//! Dealing one sequence out to several rails, as each has need.
//!
//! # Protocol
//!
//! A rail reads from a queue of its own. When that is empty it takes the shared lock, joins the
//! `hungry`, and deals from upstream: one value to each hungry rail in the order that they came, and
//! then a batch to itself. If upstream has nothing for it, it takes half of the longest queue. So a slow
//! rail keeps nothing from the others but the value that it is working on.
//!
//! No wake-up is lost. A rail leaves its waker before it takes the lock, and sleeps only if it is then
//! hungry, upstream is pending and no queue has a value. Upstream's waker wakes every rail, and so do
//! the ending and a rail that leaves. A batch is dealt only when no rail is hungry, so none sleeps
//! through one.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};
use std::{iter, mem};

use crossbeam_utils::CachePadded;
use futures::Stream;

use crate::Error;
use crate::hooks::{self, SharedError};
use crate::operator::backlog::Backlog;
use crate::scheduler::Pacer;
use crate::stage::{Closed, Content, Count, Env, Feed, Next, Publisher, Stage};
use crate::sync::{AtomicWaker, Mutex};

/// How many values a rail takes at a time.
const BATCH: usize = 64;

/// What the reader of the rails needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dealing {
    /// Rails take batches, and take from each other.
    Free,
    /// Each rail must have its values in source order, so they take one at a time.
    Ordered,
}

pub(super) struct Split<T> {
    shared: Mutex<Shared<T>>,
    queues: Box<[CachePadded<Mutex<Backlog<T>>>]>,
    wakers: Arc<Wakers>,
    dealing: Dealing,
}

struct Shared<T> {
    /// It runs no code of the user's.
    upstream: Closed<T>,
    ending: Option<Result<(), SharedError>>,
    /// The error has come out of a rail, and is for the reader once the others have finished.
    is_held_back: bool,
    is_closed: bool,
    hungry: VecDeque<usize>,
    is_hungry: Box<[bool]>,
    /// Nothing has been dealt since every queue was found empty.
    is_bare: bool,
}

struct Wakers(Box<[AtomicWaker]>);

impl Wake for Wakers {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.iter().for_each(AtomicWaker::wake);
    }
}

impl<T> Split<T> {
    pub(super) fn new(upstream: Closed<T>, rails: usize, dealing: Dealing) -> Arc<Self> {
        Arc::new(Self {
            shared: Mutex::new(Shared {
                upstream,
                ending: None,
                is_held_back: false,
                is_closed: false,
                hungry: VecDeque::new(),
                is_hungry: vec![false; rails].into(),
                is_bare: true,
            }),
            queues: (0..rails).map(|_| CachePadded::default()).collect(),
            wakers: Arc::new(Wakers((0..rails).map(|_| AtomicWaker::new()).collect())),
            dealing,
        })
    }

    pub(super) fn rail(self: &Arc<Self>, index: usize) -> Rail<T> {
        Rail {
            split: Arc::clone(self),
            index,
            pacer: Pacer::default(),
        }
    }

    /// Keeps `error`, which has come out of a rail, if it is upstream's.
    pub(super) fn holds_back(&self, error: &Error) -> bool {
        let mut shared = self.shared.lock();
        let is_upstreams = matches!(&shared.ending, Some(Err(ending)) if ending.has_made(error));
        shared.is_held_back |= is_upstreams;
        drop(shared);
        if is_upstreams {
            // This copy goes no further.
            hooks::error_dropped(error.clone());
        }
        is_upstreams
    }

    /// Cancels upstream, though a rail may still be at work, and gives any error that was held back.
    pub(super) fn close(&self) -> Option<SharedError> {
        let mut shared = self.shared.lock();
        let upstream = shared.upstream.take();
        let (ending, is_held_back) = (shared.ending.take(), shared.is_held_back);
        shared.is_closed = true;
        drop((shared, upstream));
        ending?.err().filter(|_| is_held_back)
    }

    #[inline(never)]
    fn refill(&self, rail: usize, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.wakers.0[rail].register(cx.waker());
        let mut shared = self.shared.lock();
        // The rail is about to be cancelled, which must not look like completion.
        if shared.is_closed {
            return Poll::Pending;
        }
        let has_news = self.queues[rail].lock().is_empty() && self.deal(rail, &mut shared);
        let own = self.queues[rail].lock().pop_front();
        let value = own.or_else(|| self.steal(rail, &mut shared));
        let next = match (value, &shared.ending) {
            (Some(value), _) => Poll::Ready(Some(Ok(value))),
            (None, None) => Poll::Pending,
            (None, Some(Err(error))) => Poll::Ready(Some(Err(error.copy()))),
            (None, Some(Ok(()))) => Poll::Ready(None),
        };
        if next.is_ready() {
            shared.satisfy(rail);
            self.wakers.0[rail].take();
        }
        drop(shared);
        if has_news {
            self.wakers.wake_by_ref();
        }
        next
    }

    /// Says whether other rails have something to wake up for.
    fn deal(&self, rail: usize, shared: &mut Shared<T>) -> bool {
        if !mem::replace(&mut shared.is_hungry[rail], true) {
            shared.hungry.push_back(rail);
        }
        let waker = Waker::from(Arc::clone(&self.wakers));
        let (cx, mut has_news) = (&mut Context::from_waker(&waker), false);
        while let Some(&first) = shared.hungry.front() {
            let Some(value) = shared.pull(cx) else { break };
            self.queues[first].lock().push_back(value);
            shared.satisfy(first);
            shared.is_bare = false;
            has_news |= first != rail;
        }
        if shared.hungry.is_empty() && self.dealing == Dealing::Free {
            let batch = iter::from_fn(|| shared.pull(cx)).take(BATCH - 1);
            self.queues[rail].lock().extend(batch);
        }
        has_news || shared.ending.is_some()
    }

    /// The shared lock is held, so no other thread holds two queues.
    fn steal(&self, rail: usize, shared: &mut Shared<T>) -> Option<T> {
        // Its owner may empty the longest queue meanwhile.
        while !shared.is_bare && self.dealing == Dealing::Free {
            let others = (0..self.queues.len()).filter(|&other| other != rail);
            let lengths = others.map(|other| (self.queues[other].lock().len(), other));
            let (length, longest) = lengths.max()?;
            shared.is_bare = length == 0;
            let (mut longest, mut own) = (self.queues[longest].lock(), self.queues[rail].lock());
            let half = longest.len().div_ceil(2);
            own.extend(longest.drain(..half));
            if half > 0 {
                return own.pop_front();
            }
        }
        None
    }
}

impl<T> Shared<T> {
    fn satisfy(&mut self, rail: usize) {
        if mem::take(&mut self.is_hungry[rail]) {
            self.hungry.retain(|&other| other != rail);
        }
    }

    fn pull(&mut self, cx: &mut Context<'_>) -> Option<T> {
        let Poll::Ready(next) = self.upstream.poll(cx) else {
            return None;
        };
        match next.transpose() {
            Ok(Some(value)) => return Some(value),
            Ok(None) => _ = self.ending.get_or_insert(Ok(())),
            Err(error) => self.ending = Some(Err(SharedError::new(error))),
        }
        None
    }
}

pub(super) struct Rail<T> {
    split: Arc<Split<T>>,
    index: usize,
    pacer: Pacer,
}

impl<T: Send + 'static> Publisher for Rail<T> {
    type Item = T;
    type Stream = Self;

    fn subscribe(self, _: Env<'_>) -> Stage<Self> {
        Stage::source(self, Content::Passive, Count::Many)
    }
}

impl<T> Stream for Rail<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        ready!(self.pacer.poll_step(cx));
        let own = self.split.queues[self.index].lock().pop_front();
        if let Some(value) = own {
            return Poll::Ready(Some(Ok(value)));
        }
        let next = self.split.refill(self.index, cx);
        if next.is_pending() {
            self.pacer.rest();
        }
        next
    }
}

impl<T> Feed<T> for Rail<T> {}

impl<T> Drop for Rail<T> {
    fn drop(&mut self) {
        self.split.shared.lock().satisfy(self.index);
        self.split.wakers.0[self.index].take();
        self.split.wakers.wake_by_ref();
    }
}
