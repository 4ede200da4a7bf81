//! The task at home that reads upstream and sends each value down a *lane*: a window or a group.
//!
//! # Protocol
//!
//! One lock guards the [`Table`]. The router, the outer reader and each lane's reader leave their
//! waker there only when they cannot go on, and whoever changes that takes the waker under the same
//! lock, so no wake-up is lost. Wakers are called, and values dropped, after it is released.
//!
//! The table keeps the task while the outer reader or an open lane's is left, so a window outlives
//! the Flux that emitted it.
//!
//! # Jams
//!
//! A full table waits for as long as no reader is waiting for upstream. If one is, the others may be
//! slow, or may be waiting for that one through a lock or a zip. The router then reads on: at once if
//! no reader can go on, and else twice as far each time that nothing has been read for a while. At
//! the largest backlog it fails instead.

use std::future::poll_fn;
use std::mem;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker, ready};

use futures::{Stream, StreamExt, stream};

use super::patience::Patience;
use super::table::{Ending, Room, Table};
use crate::hooks::SharedError;
use crate::scheduler::Pacer;
use crate::stage::{
    BoxedOnce, Closed, Content, Count, Env, Erased, Errand, Feed, Next, Publisher, Stage, caught,
};
use crate::sync::Mutex;
use crate::{Error, ErrorKind};

/// An open lane, or `None` if there was nobody to read it.
pub(super) type LaneId = Option<usize>;

/// Copies a key, for a lane that its unread values open again when it is dropped.
pub(super) type Reopen<K> = Option<fn(&K) -> K>;

struct Shared<K, T>(Mutex<Table<K, T>>);

impl<K, T> Shared<K, T> {
    fn with<R>(&self, change: impl FnOnce(&mut Table<K, T>) -> R) -> R {
        let mut table = self.0.lock();
        let result = change(&mut table);
        if !table.has_chores() {
            return result;
        }
        let (wakers, values) = (mem::take(&mut table.to_wake), mem::take(&mut table.to_drop));
        let released = table.release();
        drop((table, values, released));
        wakers.into_iter().for_each(Waker::wake);
        result
    }
}

/// A lane reader's turn before the outer reader. As a waker, it lasts until it has been woken.
struct Turn<K, T>(Arc<Shared<K, T>>);

impl<K, T> Wake for Turn<K, T> {
    fn wake(self: Arc<Self>) {
        drop(self);
    }
}

impl<K, T> Drop for Turn<K, T> {
    fn drop(&mut self) {
        self.0.with(Table::end_turn);
    }
}

pub(super) struct Router<K, T> {
    shared: Arc<Shared<K, T>>,
    /// Whether its last change left room, which saves taking the lock again to ask.
    left_room: AtomicBool,
}

impl<K, T> Router<K, T> {
    fn change<R>(&self, change: impl FnOnce(&mut Table<K, T>) -> R) -> R {
        self.shared.with(|table| {
            let result = change(table);
            self.left_room.store(table.has_plenty_of_room(), Relaxed);
            result
        })
    }

    pub(super) fn open(&self, key: K) -> LaneId {
        self.change(|table| table.open(key)).ok()
    }

    /// Opens a lane that no reader sees without its `first` value.
    pub(super) fn open_with(&self, key: K, first: T) -> LaneId {
        let opened = self.change(|table| match table.open(key) {
            Ok(id) => Ok((id, table.push(id, first))),
            Err(key) => Err((key, first)),
        });
        opened.ok().map(|(id, _)| id)
    }

    /// It gives `value` back if the lane has no reader.
    pub(super) fn push(&self, lane: LaneId, value: T) -> Result<(), T> {
        match lane {
            Some(id) => self.change(|table| table.push(id, value)),
            None => Err(value),
        }
    }

    pub(super) fn expect_copies(&self, copies: usize) {
        self.shared.0.lock().expect_copies(copies);
    }

    pub(super) fn close(&self, lane: LaneId) {
        lane.into_iter()
            .for_each(|id| self.change(|table| table.close(id)));
    }

    pub(super) fn is_abandoned(&self, lane: LaneId) -> bool {
        lane.is_none_or(|id| self.shared.0.lock().is_abandoned(id))
    }

    pub(super) fn is_mostly_abandoned(&self) -> bool {
        self.shared.0.lock().is_mostly_abandoned()
    }

    /// Waits until another value may be read. It says whether anyone wants one.
    async fn room(&self, patience: &mut Patience) -> Result<bool, Error> {
        patience.rest();
        if self.left_room.load(Relaxed) {
            self.left_room.store(false, Relaxed);
            return Ok(true);
        }
        poll_fn(|cx| {
            loop {
                match self.shared.with(|table| table.poll_room(cx)) {
                    Room::Free => return Poll::Ready(Ok(true)),
                    Room::Unwanted => return Poll::Ready(Ok(false)),
                    Room::Stuck(wait) if patience.has_run_out(wait, cx) => {
                        self.shared.with(Table::allow_more);
                    }
                    Room::Stuck(_) => return Poll::Pending,
                    Room::Jammed(wait) => {
                        ready!(patience.poll(wait, cx))?;
                        return Poll::Ready(Err(jammed(self.shared.0.lock().largest_backlog())));
                    }
                    Room::Full => {
                        patience.rest();
                        return Poll::Pending;
                    }
                }
            }
        })
        .await
    }
}

fn jammed(backlog: usize) -> Error {
    let message = format_args!(
        "{backlog} values are waiting in groups or windows that nobody reads; \
         read them all at once, as flat_map_with(usize::MAX, ..) does, or use flat_map_sequential_by_key"
    );
    Error::of(ErrorKind::Overflow, message)
}

impl<K, T> Drop for Router<K, T> {
    fn drop(&mut self) {
        let error = Error::of(
            ErrorKind::Disposed,
            "the pipeline's home runtime has shut down",
        );
        self.shared.with(|table| table.end(Ending::Vanished(error)));
    }
}

/// Gives each value of the closed `stage` to `route`, and emits the lanes that it opens.
///
/// `route` is first called with `None`, before anything has been read.
pub(super) fn route<E, K, T, W, F>(
    stage: Erased<E>,
    reopen: Reopen<K>,
    env: Env<'_>,
    mut route: F,
) -> Erased<(K, W)>
where
    E: Send + 'static,
    K: Send + 'static,
    T: Send + 'static,
    W: From<BoxedOnce<T>> + Send + 'static,
    F: FnMut(Option<E>, &Router<K, T>) + Send + 'static,
{
    stage
        .counted(Count::Many)
        .with_guard(env, |mut upstream: Closed<E>| {
            let table = Table::new(env.reading.inners, reopen.is_some());
            let shared = Arc::new(Shared(Mutex::new(table)));
            let router = Router {
                shared: Arc::clone(&shared),
                left_room: AtomicBool::new(false),
            };
            let mut patience = Patience::new(env.home());
            let errand = Errand::start(&env.home(), async move {
                let router = &router;
                let outcome = caught(async move {
                    route(None, router);
                    while router.room(&mut patience).await?
                        && let Some(event) = upstream.next().await
                    {
                        route(Some(event?), router);
                    }
                    Ok(())
                });
                let ending = match outcome.await {
                    Ok(()) => Ending::Complete,
                    Err(error) => Ending::Failed(SharedError::new(error)),
                };
                router.shared.with(|table| table.end(ending));
            });
            shared.with(|table| table.keep(errand));
            let mut outer = Outer {
                shared,
                reopen,
                flatten: env.reading.flatten,
                patience: Patience::new(env.home()),
                pacer: Pacer::default(),
            };
            stream::poll_fn(move |cx| {
                let next = outer.poll(cx);
                next.map_ok(|(key, lane)| (key, BoxedOnce::new(lane).into()))
            })
        })
}

/// The reader of the sequence of lanes.
struct Outer<K, T> {
    shared: Arc<Shared<K, T>>,
    reopen: Reopen<K>,
    /// The number of the flatten that the lanes are expected to be inners of.
    flatten: u8,
    patience: Patience,
    pacer: Pacer,
}

impl<K, T> Outer<K, T> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<(K, Reader<K, T>)>> {
        ready!(self.pacer.poll_step(cx));
        let mut has_waited = false;
        loop {
            match self.shared.with(|table| table.poll_outer(has_waited, cx)) {
                Ok(next) => return next.map_ok(|(key, id)| self.lane(key, id)),
                Err(wait) if self.patience.has_run_out(wait, cx) => has_waited = true,
                Err(_) => return Poll::Pending,
            }
        }
    }

    fn lane(&self, key: K, id: usize) -> (K, Reader<K, T>) {
        let mut reader = Reader {
            shared: Arc::clone(&self.shared),
            id,
            key: None,
            flatten: self.flatten,
            pacer: Pacer::default(),
        };
        // The reader comes first, so that the lane is left if this panics.
        reader.key = self.reopen.map(|copy| copy(&key));
        (key, reader)
    }
}

impl<K, T> Drop for Outer<K, T> {
    fn drop(&mut self) {
        drop(self.shared.with(Table::leave_outer));
    }
}

/// The reader of a lane.
struct Reader<K, T> {
    shared: Arc<Shared<K, T>>,
    id: usize,
    key: Option<K>,
    flatten: u8,
    pacer: Pacer,
}

impl<K: Send + 'static, T: Send + 'static> Publisher for Reader<K, T> {
    type Item = T;
    type Stream = Self;

    fn subscribe(self, env: Env<'_>) -> Stage<Self> {
        let by_flatten = env.reading.inner_of == self.flatten;
        self.shared
            .with(|table| table.enter_lane(self.id, by_flatten));
        Stage::source(self, Content::Passive, Count::Many)
    }
}

impl<K, T> Unpin for Reader<K, T> {}

impl<K: Send + 'static, T: Send + 'static> Stream for Reader<K, T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        ready!(self.pacer.poll_step(cx));
        let (next, has_turn) = self.shared.with(|table| table.poll_lane(self.id, cx));
        if has_turn {
            // Tokio holds this wake back until this task has passed on what it makes of the lane.
            let turn = Waker::from(Arc::new(Turn(Arc::clone(&self.shared))));
            let _ = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(&turn));
        }
        if next.is_pending() {
            self.pacer.rest();
        }
        next
    }
}

impl<K: Send + 'static, T: Send + 'static> Feed<T> for Reader<K, T> {}

impl<K, T> Drop for Reader<K, T> {
    fn drop(&mut self) {
        self.shared
            .with(|table| table.leave_lane(self.id, &mut self.key));
    }
}
