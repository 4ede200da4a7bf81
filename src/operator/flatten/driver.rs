//! The task at home that keeps a merge's inners moving while its reader is busy elsewhere.
//!
//! Lanes go in as [`pulls`](super::pulls) describes. Events come out in batches, under a lock. The
//! reader leaves its waker under the lock only if there are no events, so no wake-up is lost.

use std::mem;
use std::panic::Location;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::runtime::Handle;

use super::lane::Event;
use super::pulls::{Inlet, Pulls, pulls};
use crate::Error;
use crate::operator::backlog::Backlog;
use crate::scheduler::{Task, Venue, Waits, Work};
use crate::stage::{Home, is_winding_down};
use crate::sync::Mutex;

/// The most events that the task gathers before it shows them to the reader.
const BATCH: usize = 256;

/// The reader's end. Dropping it cancels the inners.
pub(super) struct Driver<T: Send + 'static> {
    pub(super) inlet: Inlet<T>,
    /// What the task is made from, for the first lane.
    unstarted: Option<(Pulls<T>, Handle)>,
    task: Option<Arc<Task<Board<T>>>>,
    pub(super) unread: Backlog<Event<T>>,
}

struct Board<T>(Mutex<Exchange<T>>);

struct Exchange<T> {
    events: Backlog<Event<T>>,
    /// Why the task has ended.
    failure: Option<Error>,
    reader: Option<Waker>,
}

impl<T: Send + 'static> Driver<T> {
    pub(super) fn new(home: &Home) -> Self {
        let (inlet, pulls) = pulls();
        Self {
            inlet,
            unstarted: Some((pulls, home.runtime.clone())),
            task: None,
            unread: Backlog::default(),
        }
    }

    /// Starts the task, unless it has been.
    #[inline]
    pub(super) fn start(&mut self) {
        if let Some((pulls, home)) = self.unstarted.take() {
            let board = Board(Mutex::new(Exchange {
                events: Backlog::default(),
                failure: None,
                reader: None,
            }));
            let state = (pulls, Backlog::default());
            let task = Task::new(board, state, Venue::Home(home), Location::caller());
            // With no lane yet, this only leaves its waker.
            task.run_here();
            self.task = Some(task);
        }
    }

    /// Puts `event` behind those that the task has had so far.
    pub(super) fn queue(&mut self, event: Event<T>) {
        if let Some(task) = &self.task {
            self.unread.append(&mut task.work.0.lock().events);
        }
        self.unread.push_back(event);
    }

    /// The next event that is ready. If there is none, `cx` is woken when there is.
    pub(super) fn next(&mut self, cx: &mut Context<'_>) -> Result<Option<Event<T>>, Error> {
        if let Some(task) = self.task.as_ref().filter(|_| self.unread.is_empty()) {
            let mut exchange = task.work.0.lock();
            mem::swap(&mut exchange.events, &mut self.unread);
            if self.unread.is_empty() {
                exchange.failure.take().map_or(Ok(()), Err)?;
                exchange.reader = Some(cx.waker().clone());
                if is_winding_down() && self.inlet.is_in_use() {
                    Waits::note_stage();
                }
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
            let _unread = mem::take(&mut task.work.0.lock().events);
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
        while batch.len() < BATCH
            && let Some(event) = pulls.next(cx)
        {
            batch.push_back(event);
        }
        if batch.len() == BATCH {
            cx.waker().wake_by_ref();
        }
        if !batch.is_empty() {
            task.work.tell_reader(|exchange| {
                if !task.is_stopped() {
                    exchange.events.append(batch);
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
