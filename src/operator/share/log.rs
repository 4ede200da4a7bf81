//! The values of a [hub](super::Hub), and each reader's place among them.

use std::collections::VecDeque;
use std::mem;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use slab::Slab;
use tokio::time::Instant;

use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::{Error, ErrorKind};

/// What becomes of a subscriber of a hot Flux that falls a whole queue behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lag {
    /// The producer waits for it, and so do the other subscribers. It loses nothing.
    #[default]
    Pace,
    /// It misses the oldest values, and goes on.
    Skip,
    /// It fails with `Overflow`.
    Fail,
}

/// Which values a hub keeps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retention {
    /// How far a reader may fall behind.
    pub(crate) capacity: usize,
    /// How many of the latest a new reader is given, and how old they may be.
    pub(crate) history: usize,
    pub(crate) max_age: Option<Duration>,
    /// Whether values wait, up to `capacity`, while there is no reader.
    pub(crate) awaits_reader: bool,
}

impl Retention {
    pub(crate) fn live(capacity: usize, awaits_reader: bool) -> Self {
        Self {
            capacity,
            history: 0,
            max_age: None,
            awaits_reader,
        }
    }

    pub(crate) fn replay(history: usize, max_age: Option<Duration>) -> Self {
        Self {
            history,
            max_age,
            ..Self::live(256, false)
        }
    }
}

/// What became of a value that was offered.
pub(crate) enum Offer<T> {
    Taken,
    Full(T),
    NoReader(T),
    Closed(T),
}

/// Its methods call no waker and drop no value: they leave those in `to_wake` and `to_drop`.
pub(super) struct Log<T> {
    retention: Retention,
    entries: VecDeque<Entry<T>>,
    /// The position in the whole sequence of the first entry.
    first: u64,
    cursors: Slab<Cursor>,
    has_had_reader: bool,
    may_be_joined: bool,
    is_stretched: bool,
    /// How many of the cursors are `Pace`.
    pacers: usize,
    /// The cursors that may have a waker.
    asleep: Vec<usize>,
    ending: Option<(Result<(), Error>, Instant)>,
    /// The ending's error, until any reader has had it.
    unseen: Undelivered,
    pub(super) to_wake: Vec<Waker>,
    pub(super) to_drop: Backlog<T>,
}

struct Entry<T> {
    value: T,
    /// Set if there is a `max_age`.
    added: Option<Instant>,
    /// How many cursors, and how many `Pace` ones, have yet to pass it.
    unread: usize,
    paced: usize,
}

struct Cursor {
    next: u64,
    lag: Lag,
    waker: Option<Waker>,
}

/// The writer's side.
impl<T> Log<T> {
    pub(super) fn new(retention: Retention) -> Self {
        Self {
            retention,
            entries: VecDeque::new(),
            first: 0,
            cursors: Slab::new(),
            has_had_reader: false,
            may_be_joined: true,
            is_stretched: false,
            pacers: 0,
            asleep: Vec::new(),
            ending: None,
            unseen: Undelivered::default(),
            to_wake: Vec::new(),
            to_drop: Backlog::default(),
        }
    }

    pub(super) fn offer(&mut self, value: T) -> Offer<T> {
        if self.ending.is_some() || self.is_deserted() {
            return Offer::Closed(value);
        }
        if self.cursors.is_empty() && self.retention.history == 0 && !self.retention.awaits_reader {
            return Offer::NoReader(value);
        }
        if !self.has_room() {
            return Offer::Full(value);
        }
        self.entries.push_back(Entry {
            value,
            added: self.retention.max_age.map(|_| Instant::now()),
            unread: self.cursors.len(),
            paced: self.pacers,
        });
        self.trim();
        self.wake_all();
        Offer::Taken
    }

    /// Whether a value can be added without taking one from a reader that paces the writer.
    pub(super) fn has_room(&self) -> bool {
        let held = self.entries.len();
        held < self.retention.capacity
            || self.ending.is_some()
            || self
                .entries
                .front()
                .is_none_or(|oldest| !self.is_awaited(oldest))
            || (held < self.retention.history && self.history() == held)
    }

    /// Whether a reader has had every value, and waits for more.
    pub(super) fn has_starved_reader(&self) -> bool {
        let mut cursors = self.cursors.iter();
        cursors.any(|(_, cursor)| cursor.waker.is_some())
    }

    /// Doubles its capacity, up to `most`. It says whether that has grown.
    pub(super) fn stretch(&mut self, most: usize) -> bool {
        let capacity = (self.retention.capacity * 2).min(most);
        self.is_stretched = true;
        capacity > mem::replace(&mut self.retention.capacity, capacity)
    }

    /// It hands the ending back if there has been one.
    pub(super) fn end(
        &mut self,
        ending: Result<(), Error>,
        is_news: bool,
    ) -> Result<(), Result<(), Error>> {
        if self.ending.is_some() {
            return Err(ending);
        }
        self.unseen = Undelivered::new(ending.clone().err().filter(|_| is_news));
        self.ending = Some((ending, Instant::now()));
        self.wake_all();
        Ok(())
    }

    pub(super) fn readers(&self) -> usize {
        self.cursors.len()
    }

    /// The ending, how long ago it came, and the last value.
    pub(super) fn ending(&self) -> Option<(&Result<(), Error>, Duration, Option<&T>)> {
        let (ending, time) = self.ending.as_ref()?;
        Some((
            ending,
            time.elapsed(),
            self.entries.back().map(|entry| &entry.value),
        ))
    }

    pub(super) fn expect_no_reader(&mut self) {
        (self.may_be_joined, self.retention.awaits_reader) = (false, false);
        self.trim();
    }

    /// Whether it has no reader, and never will.
    pub(super) fn is_deserted(&self) -> bool {
        !self.may_be_joined && self.cursors.is_empty()
    }

    /// Whether it holds values for the next reader, or has yet to have its first.
    pub(super) fn is_owed_to_next_reader(&self) -> bool {
        self.is_awaiting_reader() && !(self.entries.is_empty() && self.has_had_reader)
    }

    /// The ending's error, if its readers have all left without it. There may never be another.
    pub(super) fn take_abandoned_error(&mut self) -> Option<Undelivered> {
        let is_abandoned =
            self.cursors.is_empty() && self.has_had_reader && !self.is_owed_to_next_reader();
        is_abandoned.then(|| mem::take(&mut self.unseen))
    }

    fn is_awaiting_reader(&self) -> bool {
        self.retention.awaits_reader && self.cursors.is_empty()
    }

    fn is_awaited(&self, entry: &Entry<T>) -> bool {
        entry.paced > 0 || self.is_awaiting_reader()
    }

    /// How many of the latest entries a new reader would be given.
    fn history(&self) -> usize {
        let expired = self.retention.max_age.map_or(0, |max_age| {
            let now = Instant::now();
            self.entries
                .partition_point(|entry| entry.added.is_some_and(|added| now - added >= max_age))
        });
        self.retention.history.min(self.entries.len() - expired)
    }

    fn trim(&mut self) {
        let history = self.history();
        while self.entries.len() > history
            && let Some(oldest) = self.entries.front()
            && !self.is_awaited(oldest)
            && (oldest.unread == 0 || self.entries.len() > self.retention.capacity)
        {
            self.to_drop
                .extend(self.entries.pop_front().map(|entry| entry.value));
            self.first += 1;
        }
    }

    fn wake_all(&mut self) {
        let wakers = self
            .asleep
            .drain(..)
            .filter_map(|id| self.cursors.get_mut(id)?.waker.take());
        self.to_wake.extend(wakers);
    }
}

/// The readers' side.
impl<T> Log<T> {
    pub(super) fn join(&mut self, lag: Lag) -> usize {
        self.has_had_reader = true;
        let start = if self.is_awaiting_reader() {
            0
        } else {
            self.entries.len() - self.history()
        };
        let paces = usize::from(lag == Lag::Pace);
        for entry in self.entries.range_mut(start..) {
            (entry.unread, entry.paced) = (entry.unread + 1, entry.paced + paces);
        }
        self.pacers += paces;
        self.cursors.insert(Cursor {
            next: self.first + start as u64,
            lag,
            waker: None,
        })
    }

    pub(super) fn leave(&mut self, id: usize) {
        self.pass(id, usize::MAX);
        let cursor = self.cursors.remove(id);
        self.pacers -= usize::from(cursor.lag == Lag::Pace);
        // Readers that come and go while nothing is written must leave nothing behind.
        if self.asleep.len() > 2 * self.cursors.len() {
            self.asleep.retain(|&id| self.cursors.contains(id));
            self.asleep.sort_unstable();
            self.asleep.dedup();
        }
        self.trim();
    }

    /// Clones some values into `hand`. If it is ready with none, that is completion.
    pub(super) fn poll(
        &mut self,
        id: usize,
        hand: &mut Backlog<T>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), Error>>
    where
        T: Clone,
    {
        let leaves_rest_to_next = self.retention.awaits_reader && self.cursors.len() == 1;
        let cursor = &mut self.cursors[id];
        if cursor.next < self.first && cursor.lag == Lag::Fail {
            let why = "this subscriber fell too far behind the others";
            return Poll::Ready(Err(Error::of(ErrorKind::Overflow, why)));
        }
        let start = cursor.next.saturating_sub(self.first) as usize;
        // A reader that may miss values takes one at a time, so that it is never given a stale one.
        // So does one whose unread values would be the next reader's, or whose progress is watched.
        let most = if cursor.lag == Lag::Pace && !leaves_rest_to_next && !self.is_stretched {
            (self.retention.capacity / 8).clamp(1, 64)
        } else {
            1
        };
        hand.extend(
            self.entries
                .range(start..)
                .take(most)
                .map(|entry| entry.value.clone()),
        );
        if !hand.is_empty() {
            self.pass(id, hand.len());
            self.trim();
            return Poll::Ready(Ok(()));
        }
        if let Some((ending, _)) = &self.ending {
            self.unseen.take();
            return Poll::Ready(ending.clone());
        }
        if cursor.waker.replace(cx.waker().clone()).is_none() {
            self.asleep.push(id);
        }
        Poll::Pending
    }

    /// Moves a cursor past up to `count` entries.
    fn pass(&mut self, id: usize, count: usize) {
        let cursor = &mut self.cursors[id];
        cursor.next = cursor.next.max(self.first);
        let paces = usize::from(cursor.lag == Lag::Pace);
        for entry in self
            .entries
            .range_mut((cursor.next - self.first) as usize..)
            .take(count)
        {
            (entry.unread, entry.paced) = (entry.unread - 1, entry.paced - paces);
            cursor.next += 1;
        }
    }
}

impl<T> Drop for Log<T> {
    fn drop(&mut self) {
        self.to_drop.extend(
            mem::take(&mut self.entries)
                .into_iter()
                .map(|entry| entry.value),
        );
    }
}
