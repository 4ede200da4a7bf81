//! A queue from any number of writers to any number of readers, each of which gets every value.
//!
//! # Protocol
//!
//! One lock guards the [`Log`]. A reader leaves its waker there only when it has had every value, and
//! whoever adds a value or the ending takes all the wakers. A writer that waits for [`Room`] sets
//! `crowded` under the lock; whoever makes room clears it there and notifies. So no wake-up is lost.
//! Wakers are called, and values dropped, after the lock is released. Values are cloned under it.
//!
//! A reader looks for a [jam](super::jam) as it leaves its waker. It is woken by whatever could put it
//! in one: a new value, kin that join at the far end, a leader that leaves, and a writer that finds
//! that a value has expired unread.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures::Stream;

use super::jam::{Destination, JamTimer};
use super::log::{Log, Offer, Read};
use super::{Lag, Retention};
use crate::Error;
use crate::operator::backlog::Backlog;
use crate::operator::create::feed_from;
use crate::operator::room::Room;
use crate::scheduler::Pacer;
use crate::stage::{Consumer, Fed, Feed, Local, Next, PAUSED, Party};
use crate::sync::{Mutex, MutexGuard};

pub(crate) struct Hub<T> {
    state: Mutex<State<T>>,
    room: Room,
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
            room: Room::new(),
        })
    }

    fn with<R>(&self, change: impl FnOnce(&mut Log<T>) -> R) -> R {
        self.change(self.state.lock(), change)
    }

    #[inline(never)]
    fn change<R>(
        &self,
        mut state: MutexGuard<'_, State<T>>,
        change: impl FnOnce(&mut Log<T>) -> R,
    ) -> R {
        let result = change(&mut state.log);
        let has_made_room = state.crowded && state.log.has_room();
        state.crowded &= !has_made_room;
        let wakers = mem::take(&mut state.log.to_wake);
        let values = mem::take(&mut state.log.to_drop);
        let error = state.log.take_abandoned_error();
        drop((state, values, error));
        wakers.into_iter().for_each(Waker::wake);
        if has_made_room {
            self.room.notify();
        }
        result
    }

    #[inline]
    pub(crate) fn offer(&self, value: T) -> Offer<T> {
        let mut state = self.state.lock();
        if !state.log.takes_quietly() {
            return self.change(state, |log| log.offer(value));
        }
        state.log.push(value);
        Offer::Taken
    }

    /// Waits until an offer may not be `Full`.
    pub(crate) async fn room(&self) {
        let has_room = || {
            let mut state = self.state.lock();
            state.crowded |= !state.log.ask_for_room();
            let has_room = !state.crowded;
            self.change(state, |_| has_room)
        };
        self.room.wait(has_room).await;
    }

    /// Has the readers that are asleep polled again.
    pub(super) fn rouse(&self) {
        self.with(Log::wake_all);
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

    pub(super) fn has_ended(&self) -> bool {
        self.state.lock().log.ending().is_some()
    }

    /// Shows `inspect` the ending, if there is one, how long ago it came, and the last value.
    pub(crate) fn ending<R>(
        &self,
        inspect: impl FnOnce(&Result<(), Error>, Duration, Option<&T>) -> R,
    ) -> Option<R> {
        let state = self.state.lock();
        let (ending, age, last) = state.log.ending()?;
        Some(inspect(ending, age, last))
    }

    /// Adds a reader, for a pipeline that `root` has subscribed to.
    pub(super) fn join(self: &Arc<Self>, lag: Lag, root: Party) -> Reader<T> {
        let destination = Destination::new(root);
        Reader {
            id: self.with(|log| log.join(lag, destination)),
            hub: Arc::clone(self),
            hand: Backlog::default(),
            pacer: Pacer::default(),
            jam_timer: JamTimer::default(),
        }
    }
}

pub(super) struct Reader<T> {
    hub: Arc<Hub<T>>,
    id: usize,
    hand: Backlog<T>,
    pacer: Pacer,
    jam_timer: JamTimer,
}

impl<T: Clone> Reader<T> {
    /// If it is ready and the hand is still empty, that is completion.
    #[inline(never)]
    fn refill(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let (id, hand) = (self.id, &mut self.hand);
        let jam = match self.hub.with(|log| log.read(id, hand, cx.waker())) {
            Read::Values => return Poll::Ready(Ok(())),
            Read::Ending(ending) => return Poll::Ready(ending),
            Read::Nothing(jam) => jam,
        };
        self.pacer.rest();
        if let Some(jam) = jam {
            let most = ready!(self.jam_timer.poll(jam, cx))?;
            self.hub.with(|log| log.stretch(id, most));
        }
        Poll::Pending
    }
}

impl<T> Unpin for Reader<T> {}

impl<T: Clone> Stream for Reader<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        ready!(self.pacer.poll_step(cx));
        if self.hand.is_empty() {
            ready!(self.refill(cx))?;
        }
        Poll::Ready(self.hand.pop_front().map(Ok))
    }
}

impl<T: Clone> Feed<T> for Reader<T> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let this = &mut *self;
        loop {
            let mut hand = Local::new(&mut this.hand);
            if ready!(feed_from(&mut hand.value, &mut this.pacer, cx, consumer)).is_some() {
                return PAUSED;
            }
            drop(hand);
            ready!(this.refill(cx))?;
            if this.hand.is_empty() {
                return Poll::Ready(None);
            }
        }
    }
}

impl<T> Drop for Reader<T> {
    fn drop(&mut self) {
        self.hub.with(|log| log.leave(self.id, &mut self.hand));
    }
}
