//! The readers' side of a table.

use std::mem;
use std::task::{Context, Poll};
use std::time::Duration;

use super::lane::Reader;
use super::room::{LONG_WAIT, SHORT_WAIT};
use super::{Ending, Room, Table, USUAL_BACKLOG};
use crate::operator::backlog::Backlog;
use crate::operator::batch::patience::Wait;
use crate::stage::Next;

/// The most values that a lane's reader takes away at a time.
const LOAN: usize = USUAL_BACKLOG / 2;
/// How long a reader that has been woken for a lane's ending may take to come for it.
const WAIT_FOR_TURN: Duration = Duration::from_millis(100);

/// A lane, as the outer reader gets it.
pub(crate) enum Taken<T> {
    Open(usize),
    /// It is closed and no larger than a loan, so it has left the table.
    Whole(Backlog<T>),
}

type NextLane<K, T> = Next<(K, Taken<T>)>;

impl<K, T> Table<K, T> {
    pub(crate) fn outer_starves(&self) -> bool {
        self.fresh.is_empty()
    }

    pub(crate) fn lane_starves(&self, id: usize) -> bool {
        let lane = &self.lanes[id];
        lane.values.is_empty() && !lane.closed
    }

    /// It fails with a wait if lanes' readers go first, unless the reader `has_waited` that long.
    pub(crate) fn poll_outer(
        &mut self,
        has_waited: bool,
        cx: &mut Context<'_>,
    ) -> Result<Poll<NextLane<K, T>>, Wait> {
        let next = match self.outer_wait().filter(|_| !has_waited) {
            Some(wait) => Err(wait),
            None => Ok(match self.fresh.pop_front() {
                Some((key, id)) => Poll::Ready(Some(Ok((key, self.take(id))))),
                None => self.poll_ending(),
            }),
        };
        let is_pending = !matches!(next, Ok(Poll::Ready(_)));
        self.outer = is_pending.then(|| cx.waker().clone());
        self.rouse_router(is_pending);
        next
    }

    /// A lane has been subscribed to: `by_flatten` if within an inner of the flatten that was expected.
    pub(crate) fn enter_lane(&mut self, id: usize, by_flatten: bool) {
        self.set_reader(id, Reader::Busy);
        self.inners = self.inners.filter(|_| by_flatten);
        self.rouse_router(false);
    }

    /// Settles the `loan`, which has at most one value left, and renews it.
    ///
    /// If it says `true`, the outer reader is held until [`end_turn`](Self::end_turn).
    pub(crate) fn poll_lane(
        &mut self,
        id: usize,
        loan: &mut Backlog<T>,
        cx: &mut Context<'_>,
    ) -> (Poll<Next<T>>, bool) {
        let lane = &mut self.lanes[id];
        let has_turn = matches!(lane.reader, Reader::Woken { for_ending: true });
        lane.has_read = true;
        let next = match loan.pop_front().or_else(|| lane.values.pop_front()) {
            Some(value) => {
                let read = lane.lend(loan, LOAN).max(1);
                self.count_as_read(read);
                Poll::Ready(Some(Ok(value)))
            }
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

    pub(crate) fn end_turn(&mut self) {
        self.counts.ending -= 1;
        self.rouse_outer();
    }

    /// The outer reader has gone. It gives the keys that were never taken.
    pub(crate) fn leave_outer(&mut self) -> Backlog<(K, usize)> {
        (self.outer_gone, self.outer) = (true, None);
        let fresh = mem::take(&mut self.fresh);
        self.backlog -= fresh.len();
        fresh
            .iter()
            .for_each(|&(_, id)| self.leave_lane(id, &mut Backlog::default(), &mut None));
        self.rouse_router(true);
        fresh
    }

    /// A lane's reader has gone. If there is a `key`, its unread values open it again.
    pub(crate) fn leave_lane(&mut self, id: usize, loan: &mut Backlog<T>, key: &mut Option<K>) {
        self.set_reader(id, Reader::Gone);
        let lane = &mut self.lanes[id];
        self.backlog -= lane.take_back(loan);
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

    fn take(&mut self, id: usize) -> Taken<T> {
        self.counts.emitted += 1;
        let lane = &self.lanes[id];
        if !lane.closed || lane.values.len() > LOAN {
            self.count_as_read(1);
            return Taken::Open(id);
        }
        self.set_reader(id, Reader::Gone);
        let values = self.lanes.remove(id).values;
        self.count_as_read(1 + values.len());
        Taken::Whole(values)
    }

    fn count_as_read(&mut self, count: usize) {
        self.backlog -= count;
        self.progress += 1;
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
