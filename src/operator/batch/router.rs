//! Reading upstream, and sending each value down a *lane*: a window or a group.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::{Stream, stream};
use pin_project::pin_project;

use super::pump::Shared;
use super::reader::{Outer, Reopen};
use super::table::Table;
use crate::context::{Ambient, Scoped};
use crate::error::{Error, catch};
use crate::stage::{BoxedOnce, Closed, Consumer, Count, Env, Erased, Feed, Next, Publisher, Typed};

/// An open lane, or `None` if there was nobody to read it.
pub(super) type LaneId = Option<usize>;

/// What an operator does with each `E` of upstream.
pub(super) trait Route<E, K, T> {
    fn route(&mut self, event: E, router: &mut Router<K, T>);

    /// A batch has ended, so nothing may be held back any longer.
    fn flush(&mut self, _: &mut Router<K, T>) {}
}

impl<E, K, T, F: FnMut(E, &mut Router<K, T>)> Route<E, K, T> for F {
    fn route(&mut self, event: E, router: &mut Router<K, T>) {
        self(event, router);
    }
}

pub(super) struct Router<K, T> {
    shared: Arc<Shared<K, T>>,
    /// How many more events fit this batch, which saves taking the lock to ask.
    room: usize,
}

impl<K, T> Router<K, T> {
    pub(super) fn change<R>(&mut self, change: impl FnOnce(&mut Table<K, T>) -> R) -> R {
        self.shared.with(|table| {
            let result = change(table);
            self.room = table.usual_room();
            result
        })
    }

    fn measure_room(&mut self) {
        self.change(|_| ());
    }

    pub(super) fn open(&mut self, key: K) -> LaneId {
        self.change(|table| table.open(key)).ok()
    }

    /// Opens a lane that no reader sees without its `first` value.
    pub(super) fn open_with(&mut self, key: K, first: T) -> LaneId {
        let opened = self.change(|table| match table.open(key) {
            Ok(id) => Ok((id, table.push(id, first))),
            Err(key) => Err((key, first)),
        });
        opened.ok().map(|(id, _)| id)
    }

    /// It gives `value` back if the lane has no reader.
    pub(super) fn push(&mut self, lane: LaneId, value: T) -> Result<(), T> {
        match lane {
            Some(id) => self.change(|table| table.push(id, value)),
            None => Err(value),
        }
    }

    pub(super) fn close(&mut self, lane: LaneId) {
        lane.into_iter()
            .for_each(|id| self.change(|table| table.close(id)));
    }

    pub(super) fn close_if_abandoned(&mut self, id: usize) -> bool {
        let close = |table: &mut Table<K, T>| table.is_abandoned(id).then(|| table.close(id));
        self.change(close).is_some()
    }

    pub(super) fn is_mostly_abandoned(&self) -> bool {
        self.shared.with(|table| table.is_mostly_abandoned())
    }
}

/// See [`pump`](super::pump). A batch has at least one event, however full the table is.
#[pin_project]
struct Pump<S, R, K, T> {
    #[pin]
    upstream: S,
    routing: Routing<R, K, T>,
}

struct Routing<R, K, T> {
    route: R,
    router: Router<K, T>,
}

impl<E, R: Route<E, K, T>, K, T> Consumer<E> for Routing<R, K, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn consume(&mut self, event: E) -> ControlFlow<()> {
        self.router.room = self.router.room.saturating_sub(1);
        self.route.route(event, &mut self.router);
        if self.router.room > 0 {
            Continue(())
        } else {
            Break(())
        }
    }
}

impl<S, E, R, K, T> Stream for Pump<S, R, K, T>
where
    S: Feed<E> + Stream<Item = Result<E, Error>>,
    R: Route<E, K, T>,
{
    type Item = Result<(), Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<()>> {
        let this = self.project();
        let routing = this.routing;
        routing.router.measure_room();
        // Values that the route holds back come before a panic too.
        let fed = catch(|| this.upstream.poll_feed(cx, routing));
        routing.route.flush(&mut routing.router);
        fed?
    }
}

/// Gives each event of `upstream` to `route`, and emits the lanes that it opens.
pub(super) fn route<P, K, T, W>(
    upstream: P,
    reopen: Reopen<K>,
    env: Env<'_>,
    route: impl Route<P::Item, K, T> + Send + 'static,
) -> Erased<(K, W)>
where
    P: Publisher,
    K: Send + 'static,
    T: Send + 'static,
    W: From<BoxedOnce<T>> + Send + 'static,
{
    let stage = Typed::close(upstream, upstream_env(env));
    stage.counted(Count::Many).with_guard(env, |upstream| {
        let shared = Shared::new(Table::new(env.reading.inners, reopen.is_some()), env.home());
        let router = Router {
            shared: Arc::clone(&shared),
            room: 0,
        };
        let routing = Routing { route, router };
        let pump = Pump { upstream, routing };
        shared.park(Closed::new(Scoped::new(pump, Ambient::capture())));
        let mut outer = Outer::new(shared, reopen, env);
        stream::poll_fn(move |cx| {
            let next = outer.poll(cx);
            next.map_ok(|(key, lane)| (key, BoxedOnce::new(lane).into()))
        })
    })
}

/// Upstream may be a lane itself, within an inner. If our lanes leave that inner, the reader after
/// it may be waiting for them, so upstream must not take that reader for one that is only slow.
fn upstream_env(mut env: Env<'_>) -> Env<'_> {
    if env.reading.inners.is_none() {
        env.reading.inner_of = 0;
    }
    env.read_by(None)
}
