//! The values of a [hub](super::Hub), and each reader's place among them.

use std::collections::VecDeque;
use std::mem;
use std::task::Waker;
use std::time::Duration;

use slab::Slab;
use tokio::time::Instant;

use super::jam::{Destination, Jam};
use super::places::Places;
use super::{Lag, Retention};
use crate::hooks::SharedError;
use crate::operator::backlog::Backlog;
use crate::{Error, ErrorKind};

/// The most values that a reader takes at a time.
const LARGEST_HAND: usize = 64;

/// What became of a value that was offered.
pub(crate) enum Offer<T> {
    Taken,
    Full(T),
    NoReader(T),
    Closed(T),
}

/// What a reader found.
pub(super) enum Read {
    Values,
    Ending(Result<(), Error>),
    /// Its waker has been kept.
    Nothing(Option<Jam>),
}

/// Its methods call no waker and drop no value: they leave those in `to_wake` and `to_drop`.
pub(super) struct Log<T> {
    retention: Retention,
    values: Backlog<T>,
    /// When each value came, if there is a `max_age`.
    added: VecDeque<Instant>,
    /// The position in the whole sequence of the first value.
    first: u64,
    cursors: Slab<Cursor>,
    /// Where the cursors stand that are `Pace`, and where the others do.
    pacers: Places,
    laggers: Places,
    /// The cursors that may have a waker.
    asleep: Vec<usize>,
    /// The pacers that stood at this `first`. It spares each starved reader a look at all the others.
    stragglers: Option<(u64, Vec<usize>)>,
    /// The cursors that may draw values beyond the capacity, and how many the log may hold for each.
    leaders: Vec<(usize, usize)>,
    /// Where its values began and ended when a writer last found no room.
    last_full: Option<(u64, u64)>,
    has_had_reader: bool,
    may_be_joined: bool,
    ending: Option<(Result<(), Error>, Instant)>,
    /// The ending's error, if it is to be reported should no reader receive it.
    news: Option<SharedError>,
    pub(super) to_wake: Vec<Waker>,
    pub(super) to_drop: Backlog<T>,
}

struct Cursor {
    next: u64,
    lag: Lag,
    waker: Option<Waker>,
    /// Its last hand was taken out of the log, and not cloned.
    has_originals: bool,
    destination: Destination,
}

/// The writer's side.
impl<T> Log<T> {
    pub(super) fn new(retention: Retention) -> Self {
        Self {
            retention,
            values: Backlog::default(),
            added: VecDeque::new(),
            first: 0,
            cursors: Slab::new(),
            pacers: Places::default(),
            laggers: Places::default(),
            asleep: Vec::new(),
            stragglers: None,
            leaders: Vec::new(),
            last_full: None,
            has_had_reader: false,
            may_be_joined: true,
            ending: None,
            news: None,
            to_wake: Vec::new(),
            to_drop: Backlog::default(),
        }
    }

    /// Whether an offer would do nothing but [`push`](Self::push).
    #[inline]
    pub(super) fn takes_quietly(&self) -> bool {
        let (held, retention) = (self.values.len(), &self.retention);
        let limit = match retention.history {
            0 => retention.capacity,
            history => history,
        };
        held < limit
            && self.asleep.is_empty()
            && !self.cursors.is_empty()
            && self.ending.is_none()
            && retention.max_age.is_none()
    }

    #[inline]
    pub(super) fn push(&mut self, value: T) {
        self.values.push_back(value);
    }

    pub(super) fn offer(&mut self, value: T) -> Offer<T> {
        if self.ending.is_some() || self.is_deserted() {
            return Offer::Closed(value);
        }
        if self.cursors.is_empty() && self.retention.history == 0 && !self.retention.awaits_reader {
            return Offer::NoReader(value);
        }
        if !self.ask_for_room() {
            return Offer::Full(value);
        }
        self.push(value);
        let now = self.retention.max_age.map(|_| Instant::now());
        self.added.extend(now);
        self.trim();
        self.wake_all();
        Offer::Taken
    }

    /// As [`has_room`](Self::has_room), for a writer. Time alone may have taken the room, in which
    /// case the readers that are asleep have yet to look for a jam.
    pub(super) fn ask_for_room(&mut self) -> bool {
        if self.has_room() {
            return true;
        }
        let span = (self.first, self.written());
        if self.retention.max_age.is_some() && self.last_full.replace(span) != Some(span) {
            self.wake_all();
        }
        false
    }

    /// Whether a value can be added without taking one from a reader that paces the writer.
    pub(super) fn has_room(&self) -> bool {
        let held = self.values.len();
        let is_drawing =
            |&(id, most): &(usize, usize)| held < most && self.cursors[id].next == self.written();
        held < self.retention.capacity
            || self.ending.is_some()
            || self.first_awaited() > self.first
            || (held < self.retention.history && self.history() == held)
            || self.leaders.iter().any(is_drawing)
    }

    /// It hands the ending back if there has been one. An error that `is_news` is reported if no
    /// reader gets it.
    pub(super) fn end(
        &mut self,
        ending: Result<(), Error>,
        is_news: bool,
    ) -> Result<(), Result<(), Error>> {
        if self.ending.is_some() {
            return Err(ending);
        }
        let news = ending.clone().err().filter(|_| is_news);
        self.news = news.map(SharedError::new);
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
        Some((ending, time.elapsed(), self.values.back()))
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
        self.is_awaiting_reader() && !(self.values.is_empty() && self.has_had_reader)
    }

    /// The ending's error, if its readers have all left. There may never be another.
    pub(super) fn take_abandoned_error(&mut self) -> Option<SharedError> {
        let is_abandoned =
            self.cursors.is_empty() && self.has_had_reader && !self.is_owed_to_next_reader();
        self.news.take_if(|_| is_abandoned)
    }

    pub(super) fn wake_all(&mut self) {
        let wakers = self
            .asleep
            .drain(..)
            .filter_map(|id| self.cursors.get_mut(id)?.waker.take());
        self.to_wake.extend(wakers);
    }

    fn written(&self) -> u64 {
        self.first + self.values.len() as u64
    }

    fn is_awaiting_reader(&self) -> bool {
        self.retention.awaits_reader && self.cursors.is_empty()
    }

    /// The position from which values must be kept, whatever the capacity.
    fn first_awaited(&self) -> u64 {
        if self.is_awaiting_reader() {
            self.first
        } else {
            self.pacers.hindmost()
        }
    }

    /// How many of the latest values a new reader would be given.
    fn history(&self) -> usize {
        let expired = self.retention.max_age.map_or(0, |max_age| {
            let now = Instant::now();
            self.added.partition_point(|&added| now - added >= max_age)
        });
        self.retention.history.min(self.values.len() - expired)
    }

    fn trim(&mut self) {
        let latest = |count: usize| self.written().saturating_sub(count as u64);
        let for_laggers = self.laggers.hindmost().max(latest(self.retention.capacity));
        let kept = self.first_awaited().min(for_laggers);
        let spent = kept.min(latest(self.history())).saturating_sub(self.first);
        self.first += spent;
        self.added.drain(..self.added.len().min(spent as usize));
        let values = self.values.drain(..spent as usize);
        if mem::needs_drop::<T>() {
            self.to_drop.extend(values);
        }
    }
}

/// The readers' side.
impl<T> Log<T> {
    pub(super) fn join(&mut self, lag: Lag, destination: Destination) -> usize {
        self.has_had_reader = true;
        let next = if self.is_awaiting_reader() {
            self.first
        } else {
            self.written() - self.history() as u64
        };
        self.places(lag).add(next);
        if next == self.first {
            self.note_straggler(&destination);
        }
        self.cursors.insert(Cursor {
            next,
            lag,
            waker: None,
            has_originals: false,
            destination,
        })
    }

    /// What is left in its `hand` goes back, if values wait for the next reader.
    pub(super) fn leave(&mut self, id: usize, hand: &mut Backlog<T>) {
        let cursor = self.cursors.remove(id);
        self.places(cursor.lag).remove(cursor.next);
        if self.is_awaiting_reader() && cursor.has_originals && cursor.next == self.first {
            self.first -= hand.len() as u64;
            hand.append(&mut self.values);
            mem::swap(hand, &mut self.values);
        }
        if let Some(at) = self.leaders.iter().position(|&(leader, _)| leader == id) {
            self.leaders.swap_remove(at);
            // The jam may be another's now.
            self.wake_all();
        }
        // Readers that come and go while nothing is written must leave nothing behind.
        if self.asleep.len() > 2 * self.cursors.len() {
            self.asleep.retain(|&id| self.cursors.contains(id));
            self.asleep.sort_unstable();
            self.asleep.dedup();
        }
        self.trim();
    }

    /// Puts some values in `hand`, which is empty.
    pub(super) fn read(&mut self, id: usize, hand: &mut Backlog<T>, waker: &Waker) -> Read
    where
        T: Clone,
    {
        let written = self.written();
        let cursor = &mut self.cursors[id];
        cursor.destination.note_poll();
        if cursor.next < self.first && cursor.lag == Lag::Fail {
            let why = "this subscriber fell too far behind the others";
            return Read::Ending(Err(Error::of(ErrorKind::Overflow, why)));
        }
        if cursor.next.max(self.first) < written {
            self.deal(id, hand);
            return Read::Values;
        }
        if let Some((ending, _)) = &self.ending {
            let news = self.news.as_ref().map(SharedError::copy);
            return Read::Ending(news.map_or_else(|| ending.clone(), Err));
        }
        if cursor.waker.replace(waker.clone()).is_none() {
            self.asleep.push(id);
        }
        Read::Nothing(self.jam(id))
    }

    fn deal(&mut self, id: usize, hand: &mut Backlog<T>)
    where
        T: Clone,
    {
        let is_only_taker = self.cursors.len() == 1 && self.retention.history == 0;
        let cursor = &mut self.cursors[id];
        let (lag, start) = (cursor.lag, cursor.next.saturating_sub(self.first) as usize);
        // A reader that may miss values takes one at a time, so that it is never given a stale one.
        let most = match lag {
            Lag::Pace => (self.retention.capacity / 4).clamp(1, LARGEST_HAND),
            Lag::Skip | Lag::Fail => 1,
        };
        let end = self.values.len().min(start + most);
        let next = self.first + end as u64;
        cursor.has_originals = is_only_taker && start == 0;
        if cursor.has_originals {
            hand.extend(self.values.drain(..end));
            self.added.drain(..self.added.len().min(end));
            self.first = next;
        } else {
            hand.extend(self.values.range(start..end).cloned());
        }
        let last = mem::replace(&mut cursor.next, next);
        self.places(lag).remove(last);
        self.places(lag).add(next);
        self.trim();
    }

    fn places(&mut self, lag: Lag) -> &mut Places {
        match lag {
            Lag::Pace => &mut self.pacers,
            Lag::Skip | Lag::Fail => &mut self.laggers,
        }
    }
}

/// [Jams](super::jam).
impl<T> Log<T> {
    /// Makes room for a value whenever this reader has had them all, while there are fewer than `most`.
    pub(super) fn stretch(&mut self, id: usize, most: usize) {
        self.leaders.retain(|&(leader, _)| leader != id);
        self.leaders.push((id, most));
    }

    /// The jam, if any, that a starved reader is in.
    fn jam(&mut self, id: usize) -> Option<Jam> {
        if self.has_room() {
            return None;
        }
        let (first, written, cursors) = (self.first, self.written(), &self.cursors);
        let straggles = |cursor: &Cursor| cursor.next == first && cursor.lag == Lag::Pace;
        self.stragglers.take_if(|(at, _)| *at != first);
        let (_, stragglers) = self.stragglers.get_or_insert_with(|| {
            let stragglers = cursors.iter().filter(|(_, cursor)| straggles(cursor));
            (first, stragglers.map(|(id, _)| id).collect())
        });
        let own = &cursors[id].destination;
        let mut kin = stragglers
            .iter()
            .filter_map(|&id| cursors.get(id).filter(|cursor| straggles(cursor)))
            .map(|cursor| &cursor.destination)
            .filter(|other| other.is_kin_of(own))
            .peekable();
        kin.peek()?;
        Some(Jam {
            written,
            held: self.values.len(),
            is_awaited: own.is_awaited(),
            is_in_step: kin.any(|other| other.is_held_for(own)),
        })
    }

    /// A reader has joined at the far end. If the log is full, its kin that are asleep must look again.
    fn note_straggler(&mut self, destination: &Destination) {
        self.stragglers = None;
        if self.has_room() {
            return;
        }
        self.asleep.retain(|&id| {
            let cursor = self.cursors.get_mut(id);
            let kin = cursor.filter(|cursor| cursor.destination.is_kin_of(destination));
            let Some(kin) = kin else { return true };
            self.to_wake.extend(kin.waker.take());
            false
        });
    }
}
