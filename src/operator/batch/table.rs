//! The queues between a [router](super::router) and the readers of its windows or groups.

use std::mem;
use std::task::{Context, Poll, Waker};

use slab::Slab;

use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::stage::Next;

/// How many values and new lanes are queued in all, while every reader can go on.
const USUAL_BACKLOG: usize = 256;
/// The same, when no reader can go on until more of upstream has been read.
pub(super) const LARGEST_BACKLOG: usize = 100_000;

/// Its methods call no waker and drop no value: they leave those in `to_wake` and `to_drop`.
pub(super) struct Table<K, T> {
    lanes: Slab<Lane<T>>,
    /// Lanes that the outer reader has yet to take.
    fresh: Backlog<(K, usize)>,
    outer: Option<Waker>,
    outer_gone: bool,
    router: Option<Waker>,
    ending: Option<Result<(), Error>>,
    /// The ending's error, until any reader has had it.
    unseen: Undelivered,
    backlog: usize,
    /// How many lanes have a reader that is waiting; have never been polled; are open with a reader;
    /// and are open without one.
    waiting: usize,
    unread: usize,
    live: usize,
    abandoned: usize,
    /// If a flatten reads the lanes: how many must be waiting for it to come to a stop.
    inners: Option<u32>,
    pub(super) to_wake: Vec<Waker>,
    pub(super) to_drop: Backlog<T>,
}

/// It is removed when the router has closed it and its reader has gone.
struct Lane<T> {
    values: Backlog<T>,
    waker: Option<Waker>,
    reader: Reader,
    closed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Expected,
    Reading,
    Gone,
}

/// Whether the router may read on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    Free,
    Full,
    /// It is full, and looks as if it will stay so for ever.
    Jammed,
    /// No reader is left that could get another value.
    Unwanted,
}

/// The router's side.
impl<K, T> Table<K, T> {
    pub(super) fn new(inners: Option<u32>) -> Self {
        Self {
            lanes: Slab::new(),
            fresh: Backlog::default(),
            outer: None,
            outer_gone: false,
            router: None,
            ending: None,
            unseen: Undelivered::default(),
            backlog: 0,
            waiting: 0,
            unread: 0,
            live: 0,
            abandoned: 0,
            inners,
            to_wake: Vec::new(),
            to_drop: Backlog::default(),
        }
    }

    /// Opens a lane. It gives `key` back if nobody would take the lane.
    pub(super) fn open(&mut self, key: K) -> Result<usize, K> {
        if self.outer_gone {
            return Err(key);
        }
        let id = self.lanes.insert(Lane {
            values: Backlog::default(),
            waker: None,
            reader: Reader::Expected,
            closed: false,
        });
        self.fresh.push_back((key, id));
        self.to_wake.extend(self.outer.take());
        (self.backlog, self.unread, self.live) = (self.backlog + 1, self.unread + 1, self.live + 1);
        Ok(id)
    }

    /// It gives `value` back if the lane's reader has gone.
    pub(super) fn push(&mut self, id: usize, value: T) -> Result<(), T> {
        if self.is_abandoned(id) {
            return Err(value);
        }
        self.lanes[id].values.push_back(value);
        self.backlog += 1;
        self.wake(id);
        Ok(())
    }

    pub(super) fn close(&mut self, id: usize) {
        if self.is_abandoned(id) {
            self.abandoned -= 1;
            self.lanes.remove(id);
        } else {
            self.live -= 1;
            self.lanes[id].closed = true;
            self.wake(id);
        }
    }

    pub(super) fn is_abandoned(&self, id: usize) -> bool {
        self.lanes[id].reader == Reader::Gone
    }

    pub(super) fn is_mostly_abandoned(&self) -> bool {
        self.abandoned > self.live + 32
    }

    /// Ends the outer sequence and every open lane.
    pub(super) fn end(&mut self, ending: Result<(), Error>) {
        self.unseen = Undelivered::new(ending.clone().err());
        self.cut_short(ending);
    }

    /// As [`end`](Self::end), with an ending that is no news if no reader is left.
    pub(super) fn cut_short(&mut self, ending: Result<(), Error>) {
        self.ending.get_or_insert(ending);
        self.to_wake.extend(self.outer.take());
        self.to_wake.extend(
            self.lanes
                .iter_mut()
                .filter_map(|(_, lane)| lane.waker.take()),
        );
    }

    /// Unless it is `Free`, `cx` is woken when it may have changed.
    pub(super) fn poll_room(&mut self, cx: &mut Context<'_>) -> Room {
        let room = self.room();
        if room != Room::Free {
            self.router = Some(cx.waker().clone());
        }
        room
    }

    fn room(&self) -> Room {
        let inners_starve = self.waiting >= self.inners.unwrap_or(1) as usize;
        let outer_starves = self.outer.is_some() && self.unread > 0;
        let is_hopeless = if self.inners.is_some() {
            inners_starve
        } else {
            self.unread > 0
        };
        match self.backlog {
            _ if self.outer_gone && self.live == 0 => Room::Unwanted,
            backlog if backlog < USUAL_BACKLOG => Room::Free,
            _ if !inners_starve && !outer_starves => Room::Full,
            backlog if backlog < LARGEST_BACKLOG => Room::Free,
            _ if is_hopeless => Room::Jammed,
            _ => Room::Full,
        }
    }

    fn wake(&mut self, id: usize) {
        if let Some(waker) = self.lanes[id].waker.take() {
            self.waiting -= 1;
            self.to_wake.push(waker);
        }
    }
}

/// The readers' side.
impl<K, T> Table<K, T> {
    pub(super) fn poll_outer(&mut self, cx: &mut Context<'_>) -> Poll<Next<(K, usize)>> {
        let next = match self.fresh.pop_front() {
            Some(lane) => self.deliver(lane),
            None => self.poll_ending(),
        };
        self.outer = next.is_pending().then(|| cx.waker().clone());
        self.rouse_router(next.is_pending());
        next
    }

    pub(super) fn poll_lane(&mut self, id: usize, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let lane = &mut self.lanes[id];
        self.unread -=
            usize::from(mem::replace(&mut lane.reader, Reader::Reading) == Reader::Expected);
        let next = match lane.values.pop_front() {
            Some(value) => self.deliver(value),
            None if lane.closed => Poll::Ready(None),
            None => self.poll_ending(),
        };
        if next.is_pending() {
            self.waiting += usize::from(self.lanes[id].waker.replace(cx.waker().clone()).is_none());
        }
        self.rouse_router(next.is_pending());
        next
    }

    /// The outer reader has gone. It gives the keys that were never taken.
    pub(super) fn leave_outer(&mut self) -> Backlog<(K, usize)> {
        (self.outer_gone, self.outer) = (true, None);
        let fresh = mem::take(&mut self.fresh);
        self.backlog -= fresh.len();
        fresh.iter().for_each(|&(_, id)| self.leave_lane(id));
        self.rouse_router(true);
        fresh
    }

    pub(super) fn leave_lane(&mut self, id: usize) {
        let lane = &mut self.lanes[id];
        self.unread -=
            usize::from(mem::replace(&mut lane.reader, Reader::Gone) == Reader::Expected);
        self.waiting -= usize::from(lane.waker.take().is_some());
        self.backlog -= lane.values.len();
        self.to_drop.append(&mut mem::take(&mut lane.values));
        if lane.closed {
            self.lanes.remove(id);
        } else {
            (self.live, self.abandoned) = (self.live - 1, self.abandoned + 1);
        }
        self.rouse_router(true);
    }

    fn deliver<U>(&mut self, value: U) -> Poll<Next<U>> {
        self.backlog -= 1;
        Poll::Ready(Some(Ok(value)))
    }

    fn poll_ending<U>(&mut self) -> Poll<Next<U>> {
        let Some(ending) = self.ending.clone() else {
            return Poll::Pending;
        };
        self.unseen.take();
        Poll::Ready(ending.err().map(Err))
    }

    /// Unless it is `urgent`, the router sleeps on until there is room for a good many values.
    fn rouse_router(&mut self, urgent: bool) {
        let is_nearly_full = (USUAL_BACKLOG / 2..USUAL_BACKLOG).contains(&self.backlog);
        if self.router.is_some() && self.room() != Room::Full && (urgent || !is_nearly_full) {
            self.to_wake.extend(self.router.take());
        }
    }
}
