//! A queue from any number of writers to any number of readers, each of which gets every value.
//!
//! # Protocol
//!
//! One lock guards the [`Log`]. A reader leaves its waker there only when it has had every value, and
//! whoever adds a value or the ending takes all the wakers. A writer that finds no room begins to
//! listen, and then sets `crowded` under the lock; whoever makes room clears it there and notifies. So
//! no wake-up is lost. Wakers are called, and values dropped, after the lock is released. Values are
//! cloned under it.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures::Stream;

use super::log::{Lag, Log, Offer, Retention};
use crate::Error;
use crate::operator::backlog::Backlog;
use crate::scheduler::Pacer;
use crate::stage::Next;
use crate::sync::{Mutex, Notify};

pub(crate) struct Hub<T> {
    state: Mutex<State<T>>,
    room: Notify,
}

struct State<T> {
    log: Log<T>,
    crowded: bool,
}

impl<T> Hub<T> {
    pub(crate) fn new(retention: Retention) -> Arc<Self> {
        let state = Mutex::new(State {
            log: Log::new(retention),
            crowded: false,
        });
        Arc::new(Self {
            state,
            room: Notify::new(),
        })
    }

    fn with<R>(&self, change: impl FnOnce(&mut Log<T>) -> R) -> R {
        let mut state = self.state.lock();
        let result = change(&mut state.log);
        let has_made_room = state.crowded && state.log.has_room();
        state.crowded &= !has_made_room;
        let (wakers, values) = (
            mem::take(&mut state.log.to_wake),
            mem::take(&mut state.log.to_drop),
        );
        let error = state.log.take_abandoned_error();
        drop((state, values, error));
        wakers.into_iter().for_each(Waker::wake);
        if has_made_room {
            self.room.notify_waiters();
        }
        result
    }

    pub(crate) fn offer(&self, value: T) -> Offer<T> {
        self.with(|log| log.offer(value))
    }

    /// Waits until an offer may not be `Full`.
    pub(crate) async fn room(&self) {
        let room = self.room.notified();
        let is_full = {
            let mut state = self.state.lock();
            state.crowded |= !state.log.has_room();
            state.crowded
        };
        if is_full {
            room.await;
        }
    }

    /// If a reader is starved, makes room for up to `most` values, and says whether there is more.
    pub(super) fn stretch(&self, most: usize) -> Option<bool> {
        self.with(|log| log.has_starved_reader().then(|| log.stretch(most)))
    }

    /// Gives the ending, which follows the values. It is handed back if there has been one.
    pub(crate) fn try_end(&self, ending: Result<(), Error>) -> Result<(), Result<(), Error>> {
        self.with(|log| log.end(ending, true))
    }

    /// Gives a last value together with completion, so that no reader sees one without the other.
    pub(crate) fn finish_with(&self, value: T) {
        let _late = self.with(|log| (log.offer(value), log.end(Ok(()), true)));
    }

    /// Ends it, unless it has ended, with an error that is no news if no reader is left.
    pub(crate) fn cut_short(&self, error: Error) {
        let _ = self.with(|log| log.end(Err(error), false));
    }

    /// No more readers can join.
    pub(super) fn expect_no_reader(&self) {
        self.with(Log::expect_no_reader);
    }

    pub(super) fn is_owed_to_next_reader(&self) -> bool {
        self.state.lock().log.is_owed_to_next_reader()
    }

    pub(crate) fn is_deserted(&self) -> bool {
        self.state.lock().log.is_deserted()
    }

    pub(crate) fn readers(&self) -> usize {
        self.state.lock().log.readers()
    }

    /// Shows `inspect` the ending, if there is one, how long ago it came, and the last value.
    pub(crate) fn ending<R>(
        &self,
        inspect: impl FnOnce(&Result<(), Error>, Duration, Option<&T>) -> R,
    ) -> Option<R> {
        let state = self.state.lock();
        state
            .log
            .ending()
            .map(|(ending, age, last)| inspect(ending, age, last))
    }

    pub(crate) fn join(self: &Arc<Self>, lag: Lag) -> Reader<T> {
        Reader {
            id: self.with(|log| log.join(lag)),
            hub: Arc::clone(self),
            hand: Backlog::default(),
            pacer: Pacer::default(),
        }
    }
}

pub(crate) struct Reader<T> {
    hub: Arc<Hub<T>>,
    id: usize,
    hand: Backlog<T>,
    pacer: Pacer,
}

impl<T> Unpin for Reader<T> {}

impl<T: Clone> Stream for Reader<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let Self {
            hub,
            id,
            hand,
            pacer,
        } = self.get_mut();
        ready!(pacer.poll_step(cx));
        if hand.is_empty() && hub.with(|log| log.poll(*id, hand, cx))?.is_pending() {
            pacer.rest();
            return Poll::Pending;
        }
        Poll::Ready(hand.pop_front().map(Ok))
    }
}

impl<T> Drop for Reader<T> {
    fn drop(&mut self) {
        self.hub.with(|log| log.leave(self.id));
    }
}
