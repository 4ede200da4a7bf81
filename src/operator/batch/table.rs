//! The queues between a [router](super::router) and the readers of its windows or groups.

use std::mem;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use slab::Slab;

use super::lane::{Counts, Lane, Reader};
use super::patience::Wait;
use crate::Error;
use crate::hooks::SharedError;
use crate::operator::backlog::Backlog;
use crate::stage::{Errand, Next};

/// How many values and new lanes are queued in all, while every reader can go on.
const USUAL_BACKLOG: usize = 256;
/// The same, when no reader can go on until more of upstream has been read.
const LARGEST_BACKLOG: usize = 100_000;
/// Lanes that overlap may hold that much for each copy of a value, up to this many copies.
const MOST_COPIES: usize = 100;

/// How long nothing may be read, when values wait in lanes that nobody has begun to read.
const SHORT_WAIT: Duration = Duration::from_secs(5);
/// The same, when their readers may only be slow.
const LONG_WAIT: Duration = Duration::from_secs(600);
/// How long nothing may be read, for each queued value, before twice as many are let in.
const WAIT_PER_VALUE: Duration = Duration::from_millis(4);
/// How long a reader that has been woken for a lane's ending may take to come for it.
const WAIT_FOR_TURN: Duration = Duration::from_millis(100);

/// Its methods call no waker and drop no value: they leave those in `to_wake` and `to_drop`.
pub(super) struct Table<K, T> {
    lanes: Slab<Lane<T>>,
    /// Lanes that the outer reader has yet to take.
    fresh: Backlog<(K, usize)>,
    outer: Option<Waker>,
    outer_gone: bool,
    router: Option<Waker>,
    errand: Option<Errand>,
    ending: Option<Ending>,
    /// Whether a lane that is dropped with unread values is emitted again.
    reopens: bool,
    backlog: usize,
    /// How large the backlog may be while a reader starves, and others may only be slow.
    allowance: usize,
    /// The most lanes that one value has gone to.
    copies: usize,
    /// How many lanes have been opened, and how many values and lanes have been read.
    opened: u64,
    delivered: u64,
    counts: Counts,
    /// If a flatten reads the lanes: how many must be waiting for it to come to a stop.
    inners: Option<u32>,
    pub(super) to_wake: Vec<Waker>,
    pub(super) to_drop: Backlog<T>,
}

pub(super) enum Ending {
    Complete,
    Failed(SharedError),
    /// The router has vanished, which is no news if no reader is left.
    Vanished(Error),
}

/// Whether the router may read on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    Free,
    /// No reader is waiting for upstream.
    Full,
    /// One is, and the others may be slow or may be waiting for that one. Time will tell.
    Stuck(Wait),
    /// It is stuck, and the backlog may not grow.
    Jammed(Wait),
    /// No reader is left that could get another value.
    Unwanted,
}

/// The router's side.
impl<K, T> Table<K, T> {
    pub(super) fn new(inners: Option<u32>, reopens: bool) -> Self {
        Self {
            lanes: Slab::new(),
            fresh: Backlog::default(),
            outer: None,
            outer_gone: false,
            router: None,
            errand: None,
            ending: None,
            reopens,
            backlog: 0,
            allowance: USUAL_BACKLOG,
            copies: 1,
            opened: 0,
            delivered: 0,
            counts: Counts::default(),
            inners,
            to_wake: Vec::new(),
            to_drop: Backlog::default(),
        }
    }

    /// Keeps the router's task, for as long as anyone could get another value.
    pub(super) fn keep(&mut self, errand: Errand) {
        self.errand = Some(errand);
    }

    /// Whether there is anything to wake, to drop or to [`release`](Self::release).
    pub(super) fn has_chores(&self) -> bool {
        !self.to_wake.is_empty() || !self.to_drop.is_empty() || self.is_unwanted()
    }

    /// Gives up the router's task and its ending, if nobody has any more use for them.
    pub(super) fn release(&mut self) -> Option<(Option<Errand>, Option<Ending>)> {
        self.is_unwanted()
            .then(|| (self.errand.take(), self.ending.take()))
    }

    /// Opens a lane. It gives `key` back if nobody would take the lane.
    pub(super) fn open(&mut self, key: K) -> Result<usize, K> {
        if self.outer_gone {
            return Err(key);
        }
        self.opened += 1;
        let id = self.lanes.insert(Lane {
            number: self.opened,
            values: Backlog::default(),
            reader: Reader::Gone,
            has_read: false,
            closed: false,
        });
        self.counts.live += 1;
        self.announce(key, id);
        Ok(id)
    }

    /// It gives `value` back if the lane's reader has gone.
    pub(super) fn push(&mut self, id: usize, value: T) -> Result<(), T> {
        if self.is_abandoned(id) {
            return Err(value);
        }
        self.lanes[id].values.push_back(value);
        self.backlog += 1;
        self.wake(id, false);
        Ok(())
    }

    /// One value is going to so many lanes.
    pub(super) fn expect_copies(&mut self, copies: usize) {
        self.copies = self.copies.max(copies.min(MOST_COPIES));
    }

    pub(super) fn close(&mut self, id: usize) {
        if self.is_abandoned(id) {
            self.counts.abandoned -= 1;
            self.lanes.remove(id);
        } else {
            self.counts.live -= 1;
            self.lanes[id].closed = true;
            self.wake(id, true);
        }
    }

    pub(super) fn is_abandoned(&self, id: usize) -> bool {
        matches!(self.lanes[id].reader, Reader::Gone)
    }

    pub(super) fn is_mostly_abandoned(&self) -> bool {
        self.counts.abandoned > self.counts.live + 32
    }

    /// Ends every open lane, oldest first, and the outer sequence. Only the first call counts.
    pub(super) fn end(&mut self, ending: Ending) {
        if self.ending.is_some() {
            return;
        }
        self.ending = Some(ending);
        let mut lanes: Vec<_> = self
            .lanes
            .iter()
            .map(|(id, lane)| (lane.number, id))
            .collect();
        lanes.sort_unstable();
        lanes.into_iter().for_each(|(_, id)| self.wake(id, true));
        self.to_wake.extend(self.outer.take());
    }

    /// Unless it is `Free`, `cx` is woken when it may have changed.
    pub(super) fn poll_room(&mut self, cx: &mut Context<'_>) -> Room {
        if self.backlog < USUAL_BACKLOG {
            self.allowance = USUAL_BACKLOG;
        }
        let room = self.room();
        if room != Room::Free {
            self.router = Some(cx.waker().clone());
        }
        room
    }

    /// Whether [`poll_room`](Self::poll_room) would say `Free`, and change nothing.
    pub(super) fn has_plenty_of_room(&self) -> bool {
        self.backlog < USUAL_BACKLOG && self.allowance == USUAL_BACKLOG && !self.is_unwanted()
    }

    /// It has been `Stuck` for long enough. The outer reader must show that it is still waiting.
    pub(super) fn allow_more(&mut self) {
        self.allowance = self.backlog * 2;
        self.to_wake.extend(self.outer.take());
    }

    pub(super) fn largest_backlog(&self) -> usize {
        LARGEST_BACKLOG * self.copies
    }

    fn room(&self) -> Room {
        if self.is_unwanted() {
            return Room::Unwanted;
        }
        let Counts {
            unread,
            reading,
            waiting,
            given_up,
            ..
        } = self.counts;
        let inners = self.inners.unwrap_or(1) as usize;
        let outer_starves = self.outer.is_some() && self.fresh.is_empty();
        // A flatten that has a free slot, and asks for no lane, is held up by its own reader.
        let lane_starves = waiting > 0 && reading + given_up >= inners;
        let is_blocked = waiting >= inners || (outer_starves && unread > 0);
        let is_hopeless = unread > 0 && (waiting >= inners || self.inners.is_none());
        match self.backlog {
            backlog if backlog < USUAL_BACKLOG => Room::Free,
            _ if !outer_starves && !lane_starves => Room::Full,
            backlog if backlog >= self.largest_backlog() => {
                Room::Jammed(self.wait(if is_hopeless { SHORT_WAIT } else { LONG_WAIT }))
            }
            backlog if is_blocked || backlog < self.allowance => Room::Free,
            backlog => Room::Stuck(self.wait(LONG_WAIT.min(WAIT_PER_VALUE * backlog as u32))),
        }
    }

    fn is_unwanted(&self) -> bool {
        self.outer_gone && self.counts.live == 0
    }

    fn wait(&self, limit: Duration) -> Wait {
        let progress = self.delivered;
        Wait { limit, progress }
    }

    /// Queues a lane for the outer reader.
    fn announce(&mut self, key: K, id: usize) {
        self.set_reader(id, Reader::Expected);
        self.fresh.push_back((key, id));
        self.backlog += 1;
        self.to_wake.extend(self.outer.take());
    }

    fn wake(&mut self, id: usize, for_ending: bool) {
        if let Reader::Waiting(_) | Reader::Woken { for_ending: false } = self.lanes[id].reader {
            let waker = self.set_reader(id, Reader::Woken { for_ending });
            self.to_wake.extend(waker);
        }
    }

    /// Keeps the counts, and gives the waker that the reader had left.
    fn set_reader(&mut self, id: usize, reader: Reader) -> Option<Waker> {
        self.counts.change(&reader, |count| *count += 1);
        let old = mem::replace(&mut self.lanes[id].reader, reader);
        self.counts.change(&old, |count| *count -= 1);
        match old {
            Reader::Waiting(waker) => Some(waker),
            _ => None,
        }
    }
}

/// The readers' side.
impl<K, T> Table<K, T> {
    /// It fails with a wait if lanes' readers go first, unless the reader `has_waited` that long.
    pub(super) fn poll_outer(
        &mut self,
        has_waited: bool,
        cx: &mut Context<'_>,
    ) -> Result<Poll<Next<(K, usize)>>, Wait> {
        let next = match self.outer_wait().filter(|_| !has_waited) {
            Some(wait) => Err(wait),
            None => Ok(match self.fresh.pop_front() {
                Some(lane) => self.deliver(lane),
                None => self.poll_ending(),
            }),
        };
        let is_pending = !matches!(next, Ok(Poll::Ready(_)));
        self.outer = is_pending.then(|| cx.waker().clone());
        self.rouse_router(is_pending);
        next
    }

    /// A lane has been subscribed to: `by_flatten` if within an inner of the flatten that was expected.
    pub(super) fn enter_lane(&mut self, id: usize, by_flatten: bool) {
        self.set_reader(id, Reader::Busy);
        self.inners = self.inners.filter(|_| by_flatten);
        self.rouse_router(false);
    }

    /// If it says `true`, the outer reader is held until [`end_turn`](Self::end_turn).
    pub(super) fn poll_lane(&mut self, id: usize, cx: &mut Context<'_>) -> (Poll<Next<T>>, bool) {
        let lane = &mut self.lanes[id];
        let has_turn = matches!(lane.reader, Reader::Woken { for_ending: true });
        lane.has_read = true;
        let next = match lane.values.pop_front() {
            Some(value) => self.deliver(value),
            None if lane.closed => Poll::Ready(None),
            None => self.poll_ending(),
        };
        let reader = match next {
            Poll::Pending => Reader::Waiting(cx.waker().clone()),
            Poll::Ready(_) => Reader::Busy,
        };
        self.set_reader(id, reader);
        self.counts.ending += usize::from(has_turn);
        self.rouse_router(next.is_pending());
        self.rouse_outer();
        (next, has_turn)
    }

    pub(super) fn end_turn(&mut self) {
        self.counts.ending -= 1;
        self.rouse_outer();
    }

    /// The outer reader has gone. It gives the keys that were never taken.
    pub(super) fn leave_outer(&mut self) -> Backlog<(K, usize)> {
        (self.outer_gone, self.outer) = (true, None);
        let fresh = mem::take(&mut self.fresh);
        self.backlog -= fresh.len();
        fresh
            .iter()
            .for_each(|&(_, id)| self.leave_lane(id, &mut None));
        self.rouse_router(true);
        fresh
    }

    /// A lane's reader has gone. If there is a `key`, its unread values open it again.
    pub(super) fn leave_lane(&mut self, id: usize, key: &mut Option<K>) {
        self.set_reader(id, Reader::Gone);
        let lane = &mut self.lanes[id];
        self.counts.given_up += usize::from(!lane.closed);
        // Each reader uses up a value, or one that drops the lane unread would get it for ever.
        if !mem::take(&mut lane.has_read)
            && let Some(first) = lane.values.pop_front()
        {
            self.backlog -= 1;
            self.to_drop.push_back(first);
        }
        if let Some(key) = key.take_if(|_| !self.outer_gone && !lane.values.is_empty()) {
            return self.announce(key, id);
        }
        self.backlog -= lane.values.len();
        self.to_drop.append(&mut mem::take(&mut lane.values));
        if lane.closed {
            self.lanes.remove(id);
        } else {
            self.counts.live -= 1;
            self.counts.abandoned += 1;
        }
        self.rouse_router(true);
        self.rouse_outer();
    }

    /// Why the outer reader should not have its next signal yet, if it has one.
    fn outer_wait(&self) -> Option<Wait> {
        if self.fresh.is_empty() && self.ending.is_none() {
            return None;
        }
        let by_flatten = self.inners.is_some();
        let is_last = self.fresh.is_empty() && matches!(self.ending, Some(Ending::Complete));
        let is_expected = by_flatten || self.counts.reading > 0;
        if is_last && self.reopens && self.backlog > 0 && is_expected {
            let is_being_read = by_flatten && self.counts.unread == 0;
            return Some(self.wait(if is_being_read { LONG_WAIT } else { SHORT_WAIT }));
        }
        // Otherwise a later lane, or an error, would overtake what a lane that has ended gives.
        (by_flatten && self.counts.ending > 0).then(|| self.wait(WAIT_FOR_TURN))
    }

    fn deliver<U>(&mut self, value: U) -> Poll<Next<U>> {
        (self.backlog, self.delivered) = (self.backlog - 1, self.delivered + 1);
        Poll::Ready(Some(Ok(value)))
    }

    fn poll_ending<U>(&self) -> Poll<Next<U>> {
        match &self.ending {
            None => Poll::Pending,
            Some(Ending::Complete) => Poll::Ready(None),
            Some(Ending::Failed(error)) => Poll::Ready(Some(Err(error.copy()))),
            Some(Ending::Vanished(error)) => Poll::Ready(Some(Err(error.clone()))),
        }
    }

    /// Wakes an outer reader that was held, if it is held no more.
    fn rouse_outer(&mut self) {
        let has_signal = !self.fresh.is_empty() || self.ending.is_some();
        if has_signal && self.outer_wait().is_none() {
            self.to_wake.extend(self.outer.take());
        }
    }

    /// Unless it is `urgent`, the router sleeps on until there is room for a good many values.
    fn rouse_router(&mut self, urgent: bool) {
        let is_nearly_full = (USUAL_BACKLOG / 2..USUAL_BACKLOG).contains(&self.backlog);
        if self.router.is_some() && self.room() != Room::Full && (urgent || !is_nearly_full) {
            self.to_wake.extend(self.router.take());
        }
    }
}
