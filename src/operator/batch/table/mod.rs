//! The queues between a [router](super::router) and the readers of its windows or groups.

mod lane;
mod read;
mod room;

use std::mem;
use std::task::Waker;
use std::time::Duration;

use slab::Slab;

use self::lane::{Counts, Lane, Reader};
pub(super) use self::read::Taken;
pub(super) use self::room::Room;
use super::patience::Wait;
use crate::Error;
use crate::hooks::SharedError;
use crate::operator::backlog::Backlog;
use crate::stage::{Closed, Errand};

/// How many values and new lanes are queued in all, while every reader can go on.
const USUAL_BACKLOG: usize = 256;

/// Its methods call no waker and drop no value: they leave those in `to_wake` and `to_drop`.
pub(super) struct Table<K, T> {
    lanes: Slab<Lane<T>>,
    /// Lanes that the outer reader has yet to take.
    fresh: Backlog<(K, usize)>,
    outer: Option<Waker>,
    outer_gone: bool,
    router: Option<Waker>,
    /// The [pump](super::pump), while nobody is running it.
    idle_pump: Option<Closed<()>>,
    /// The task that it has moved to.
    errand: Option<Errand>,
    ending: Option<Ending>,
    /// Whether a lane that is dropped with unread values is emitted again.
    reopens: bool,
    backlog: usize,
    /// How large the backlog may be while a reader starves, and others may only be slow.
    allowance: usize,
    /// The most lanes that one value has gone to.
    copies: usize,
    /// How many lanes have been opened.
    opened: u64,
    /// It changes whenever something is seen to have been read.
    progress: u64,
    counts: Counts,
    /// If a flatten reads the lanes: how many must be waiting for it to come to a stop.
    inners: Option<u32>,
    pub(super) to_wake: Vec<Waker>,
    pub(super) to_drop: Backlog<T>,
}

pub(super) enum Ending {
    Complete,
    Failed(SharedError),
    /// The pump's task has vanished, which is no news if no reader is left.
    Vanished(Error),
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
            idle_pump: None,
            errand: None,
            ending: None,
            reopens,
            backlog: 0,
            allowance: USUAL_BACKLOG,
            copies: 1,
            opened: 0,
            progress: 0,
            counts: Counts::default(),
            inners,
            to_wake: Vec::new(),
            to_drop: Backlog::default(),
        }
    }

    /// Keeps the pump for the next reader that starves. It gives it back if one is waiting already.
    pub(super) fn park(&mut self, pump: Closed<()>) -> Option<Closed<()>> {
        self.idle_pump = Some(pump);
        let is_awaited = self.outer.is_some() || self.counts.waiting > 0;
        self.idle_pump.take_if(|_| is_awaited)
    }

    /// Gives the pump, if it is idle, to a reader that `starves`.
    #[inline]
    pub(super) fn take_pump(&mut self, starves: impl FnOnce(&Self) -> bool) -> Option<Closed<()>> {
        if self.idle_pump.is_some() && self.ending.is_none() && starves(self) {
            return self.idle_pump.take();
        }
        None
    }

    /// Keeps the pump's task, for as long as anyone could get another value.
    pub(super) fn keep(&mut self, errand: Errand) {
        self.errand = Some(errand);
    }

    /// Whether there is anything to wake, to drop or to [`release`](Self::release).
    pub(super) fn has_chores(&self) -> bool {
        !self.to_wake.is_empty() || !self.to_drop.is_empty() || self.is_unwanted()
    }

    /// Gives up the pump and its ending, if nobody has any more use for them.
    pub(super) fn release(&mut self) -> Option<impl Sized + use<K, T>> {
        self.is_unwanted().then(|| {
            (
                self.idle_pump.take(),
                self.errand.take(),
                self.ending.take(),
            )
        })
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
            lent: 0,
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

    /// Moves all of `values` to a lane, or drops them if its reader has gone.
    pub(super) fn pour(&mut self, id: Option<usize>, values: &mut Vec<T>) {
        match id.filter(|&id| !values.is_empty() && !self.is_abandoned(id)) {
            Some(id) => {
                self.backlog += values.len();
                self.lanes[id].values.extend(values.drain(..));
                self.wake(id, false);
            }
            None => self.to_drop.extend(values.drain(..)),
        }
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

    fn is_unwanted(&self) -> bool {
        self.outer_gone && self.counts.live == 0
    }

    fn wait(&self, limit: Duration) -> Wait {
        let progress = self.progress;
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
