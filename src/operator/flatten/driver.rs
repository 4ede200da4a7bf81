//! The task at home that keeps a merge's inners moving while its reader is busy elsewhere.
//!
//! Lanes go in and events come out in batches, under one lock. The reader leaves its waker under the
//! lock only if there are no events, and wakes the task after it has added lanes, so no wake-up is
//! lost on either side.

use std::panic::Location;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::{iter, mem};

use tokio::runtime::Handle;

use super::lanes::{Event, Lane, Pulls};
use crate::Error;
use crate::operator::backlog::Backlog;
use crate::scheduler::{Task, Venue, Work};
use crate::stage::Home;
use crate::sync::Mutex;

/// The most events that the task gathers before it shows them to the reader.
const BATCH: usize = 256;

/// The reader's end. Dropping it cancels the inners.
pub(super) struct Driver<T: Send + 'static> {
    home: Handle,
    /// Made for the first lane.
    task: Option<Arc<Task<Board<T>>>>,
    unsent: Vec<Lane<T>>,
    unread: Backlog<Event<T>>,
}

struct Board<T>(Mutex<Exchange<T>>);

struct Exchange<T> {
    lanes: Vec<Lane<T>>,
    events: Backlog<Event<T>>,
    /// Why the task has ended.
    failure: Option<Error>,
    reader: Option<Waker>,
}

impl<T: Send + 'static> Driver<T> {
    pub(super) fn new(home: &Home) -> Self {
        Self {
            home: home.runtime.clone(),
            task: None,
            unsent: Vec::new(),
            unread: Backlog::default(),
        }
    }

    pub(super) fn add(&mut self, lane: Lane<T>) {
        self.unsent.push(lane);
    }

    pub(super) fn flush(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        let task = self.task.get_or_insert_with(|| {
            let board = Board(Mutex::new(Exchange {
                lanes: Vec::new(),
                events: Backlog::default(),
                failure: None,
                reader: None,
            }));
            let venue = Venue::Home(self.home.clone());
            Task::new(
                board,
                (Pulls::new(), Backlog::default()),
                venue,
                Location::caller(),
            )
        });
        let mut exchange = task.work.0.lock();
        let was_empty = exchange.lanes.is_empty();
        exchange.lanes.append(&mut self.unsent);
        drop(exchange);
        if was_empty {
            task.notify();
        }
    }

    /// The next event that is ready. If there is none, `cx` is woken when there is.
    pub(super) fn next(&mut self, cx: &mut Context<'_>) -> Result<Option<Event<T>>, Error> {
        if let Some(task) = self.task.as_ref().filter(|_| self.unread.is_empty()) {
            let mut exchange = task.work.0.lock();
            mem::swap(&mut exchange.events, &mut self.unread);
            if self.unread.is_empty() {
                exchange.failure.take().map_or(Ok(()), Err)?;
                exchange.reader = Some(cx.waker().clone());
            }
        }
        Ok(self.unread.pop_front())
    }
}

impl<T: Send + 'static> Drop for Driver<T> {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.cancel();
            // Stale wakers may keep the task for a long time, so its inners must not wait for that.
            let mut exchange = task.work.0.lock();
            let _left = (
                mem::take(&mut exchange.lanes),
                mem::take(&mut exchange.events),
            );
            drop(exchange);
        }
    }
}

impl<T> Board<T> {
    fn tell_reader(&self, news: impl FnOnce(&mut Exchange<T>)) {
        let mut exchange = self.0.lock();
        news(&mut exchange);
        let reader = exchange.reader.take();
        drop(exchange);
        if let Some(reader) = reader {
            reader.wake();
        }
    }
}

impl<T: Send + 'static> Work for Board<T> {
    type State = (Pulls<T>, Backlog<Event<T>>);
    type Output = ();

    fn poll(
        task: &Task<Self>,
        (pulls, batch): &mut Self::State,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), Error>> {
        let lanes = mem::take(&mut task.work.0.lock().lanes);
        lanes.into_iter().for_each(|lane| pulls.add(lane));
        batch.extend(iter::from_fn(|| pulls.next(cx)).take(BATCH));
        if batch.len() == BATCH {
            cx.waker().wake_by_ref();
        }
        if !batch.is_empty() {
            task.work.tell_reader(|exchange| {
                if !task.is_stopped() {
                    exchange.events.extend(batch.drain(..));
                }
            });
        }
        Poll::Pending
    }

    fn finish(task: &Task<Self>, outcome: Result<(), Error>) {
        task.work
            .tell_reader(|exchange| exchange.failure = outcome.err());
    }
}
