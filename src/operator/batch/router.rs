//! The task at home that reads upstream and sends each value down a *lane*: a window or a group.
//!
//! # Protocol
//!
//! One lock guards the [`Table`]. The router, the outer reader and each lane's reader leave their
//! waker there only when they cannot go on, and whoever changes that takes the waker under the same
//! lock, so no wake-up is lost. Wakers are called, and values dropped, after it is released.
//!
//! The readers own the task between them, so a window outlives the Flux that emitted it.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures::{Stream, StreamExt, stream};

use super::table::{LARGEST_BACKLOG, Room, Table};
use crate::operator::time::{Timer, later};
use crate::scheduler::Pacer;
use crate::stage::{
    BoxedOnce, Closed, Content, Count, Env, Erased, Errand, Next, Publisher, Stage, caught,
};
use crate::sync::Mutex;
use crate::{Error, ErrorKind};

/// How long a jam lasts before it is taken for a deadlock.
const LONGEST_JAM: Duration = Duration::from_secs(5);

/// An open lane, or `None` if there was nobody to read it.
pub(super) type LaneId = Option<usize>;

struct Shared<K, T>(Mutex<Table<K, T>>);

impl<K, T> Shared<K, T> {
    fn with<R>(&self, change: impl FnOnce(&mut Table<K, T>) -> R) -> R {
        let mut table = self.0.lock();
        let result = change(&mut table);
        let (wakers, values) = (mem::take(&mut table.to_wake), mem::take(&mut table.to_drop));
        drop((table, values));
        wakers.into_iter().for_each(Waker::wake);
        result
    }
}

pub(super) struct Router<K, T>(Arc<Shared<K, T>>);

impl<K, T> Router<K, T> {
    pub(super) fn open(&self, key: K) -> LaneId {
        self.0.with(|table| table.open(key)).ok()
    }

    /// Opens a lane that no reader sees without its `first` value.
    pub(super) fn open_with(&self, key: K, first: T) -> LaneId {
        let opened = self.0.with(|table| match table.open(key) {
            Ok(id) => Ok((id, table.push(id, first))),
            Err(key) => Err((key, first)),
        });
        opened.ok().map(|(id, _)| id)
    }

    /// It gives `value` back if the lane has no reader.
    pub(super) fn push(&self, lane: LaneId, value: T) -> Result<(), T> {
        match lane {
            Some(id) => self.0.with(|table| table.push(id, value)),
            None => Err(value),
        }
    }

    pub(super) fn close(&self, lane: LaneId) {
        lane.into_iter()
            .for_each(|id| self.0.with(|table| table.close(id)));
    }

    pub(super) fn is_abandoned(&self, lane: LaneId) -> bool {
        lane.is_none_or(|id| self.0.0.lock().is_abandoned(id))
    }

    pub(super) fn is_mostly_abandoned(&self) -> bool {
        self.0.0.lock().is_mostly_abandoned()
    }

    /// Waits until another value may be read. It says whether anyone wants one.
    async fn room(&self, timer: &mut Timer) -> Result<bool, Error> {
        let mut jam_ends = None;
        poll_fn(|cx| match self.0.with(|table| table.poll_room(cx)) {
            Room::Free => Poll::Ready(Ok(true)),
            Room::Unwanted => Poll::Ready(Ok(false)),
            Room::Full => {
                jam_ends = None;
                Poll::Pending
            }
            Room::Jammed => {
                let deadline = *jam_ends.get_or_insert_with(|| later(timer.now(), LONGEST_JAM));
                ready!(timer.poll_until(deadline, cx))?;
                Poll::Ready(Err(jammed()))
            }
        })
        .await
    }
}

fn jammed() -> Error {
    let message = format_args!(
        "{LARGEST_BACKLOG} values are waiting in groups or windows that nobody reads; \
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
        self.0.with(|table| table.cut_short(Err(error)));
    }
}

/// Gives each value of the closed `stage` to `route`, and emits the lanes that it opens.
///
/// `route` is first called with `None`, before anything has been read.
pub(super) fn route<E, K, T, W, F>(stage: Erased<E>, env: Env<'_>, mut route: F) -> Erased<(K, W)>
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
            let shared = Arc::new(Shared(Mutex::new(Table::new(env.reading.inners))));
            let (router, mut timer) = (Router(Arc::clone(&shared)), Timer::new(env.home()));
            let errand = Arc::new(Errand::start(&env.home(), async move {
                let router = &router;
                let ending = caught(async move {
                    route(None, router);
                    while router.room(&mut timer).await?
                        && let Some(event) = upstream.next().await
                    {
                        route(Some(event?), router);
                    }
                    Ok(())
                });
                let ending = ending.await;
                router.0.with(|table| table.end(ending));
            }));
            let mut outer = Reader {
                shared,
                id: None,
                pacer: Pacer::default(),
                errand,
            };
            stream::poll_fn(move |cx| {
                ready!(outer.pacer.poll_step(cx));
                outer
                    .shared
                    .with(|table| table.poll_outer(cx))
                    .map_ok(|(key, id)| (key, BoxedOnce::new(outer.lane(id)).into()))
            })
        })
}

/// The reader of the lane `id`, or of the outer sequence.
struct Reader<K, T> {
    shared: Arc<Shared<K, T>>,
    id: Option<usize>,
    pacer: Pacer,
    errand: Arc<Errand>,
}

impl<K, T> Reader<K, T> {
    fn lane(&self, id: usize) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            id: Some(id),
            pacer: Pacer::default(),
            errand: Arc::clone(&self.errand),
        }
    }
}

impl<K: Send + 'static, T: Send + 'static> Publisher for Reader<K, T> {
    type Item = T;
    type Stream = Self;

    fn subscribe(self, _: Env<'_>) -> Stage<Self> {
        Stage::source(self, Content::Passive, Count::Many)
    }
}

impl<K, T> Stream for Reader<K, T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        ready!(self.pacer.poll_step(cx));
        let id = self.id.expect("only a lane is subscribed to");
        let next = self.shared.with(|table| table.poll_lane(id, cx));
        if next.is_pending() {
            self.pacer.rest();
        }
        next
    }
}

impl<K, T> Drop for Reader<K, T> {
    fn drop(&mut self) {
        match self.id {
            Some(id) => self.shared.with(|table| table.leave_lane(id)),
            None => drop(self.shared.with(Table::leave_outer)),
        }
    }
}
