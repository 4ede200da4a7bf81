//! The recipes of a hot source's subscribers.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, iter};

use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::connector::{Connection, Connector};
use super::hub::Reader;
use super::{Hub, Lag};
use crate::error::{Error, catch};
use crate::stage::{Closed, Content, Count, Env, Erased, Home, Next, Place, Publisher, Stage};
use crate::sync::Mutex;

/// When a subscriber starts the connection, and when that stops.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Connects {
    Never,
    /// When there are this many. It goes on without them.
    Auto(usize),
    /// When there are this many. It stops this long after the last has left.
    Counted(usize, Duration),
}

/// The recipe of a hot Flux: each subscription joins a sequence that is shared.
pub struct Hot<T> {
    origin: Origin<T>,
    pub(crate) lag: Lag,
}

enum Origin<T> {
    Hub(Arc<Entrance<T>>),
    Connector(Arc<Connector<T>>, Connects),
}

/// Tells a hub when no more readers can come, so that its writers do not wait for one.
struct Entrance<T>(Arc<Hub<T>>);

impl<T> Drop for Entrance<T> {
    fn drop(&mut self) {
        self.0.expect_no_reader();
    }
}

impl<T> Hot<T> {
    pub(crate) fn of(hub: Arc<Hub<T>>) -> Self {
        Self {
            origin: Origin::Hub(Arc::new(Entrance(hub))),
            lag: Lag::Pace,
        }
    }

    pub(crate) fn through(connector: Arc<Connector<T>>, connects: Connects) -> Self {
        Self {
            origin: Origin::Connector(connector, connects),
            lag: Lag::Pace,
        }
    }
}

impl<T: Clone + Send + 'static> Publisher for Hot<T> {
    type Item = T;
    type Stream = Closed<T>;
    const KNOWN: Option<fn(&Self) -> Option<T>> = Some(|hot| match &hot.origin {
        Origin::Connector(connector, _) => connector.known(),
        Origin::Hub(_) => None,
    });

    fn subscribe(self, env: Env<'_>) -> Erased<T> {
        let (stream, count) = match self.origin {
            Origin::Hub(entrance) => (Closed::new(entrance.0.join(self.lag)), Count::Many),
            Origin::Connector(connector, connects) => {
                let count = connector.count();
                // It may call a predicate of the user's.
                let joined = catch(|| join(connector, connects, self.lag, env.home()));
                (joined.unwrap_or_else(Closed::failed), count)
            }
        };
        Stage::source(stream, Content::Passive, count)
    }
}

fn join<T: Clone + Send + 'static>(
    connector: Arc<Connector<T>>,
    connects: Connects,
    lag: Lag,
    home: Home,
) -> Closed<T> {
    let connection = connector.connection_for(connects);
    let reader = Some(connection.hub.join(lag));
    if let Connects::Auto(enough) | Connects::Counted(enough, _) = connects
        && connection.hub.readers() >= enough
    {
        if matches!(connects, Connects::Auto(_)) {
            connector.keep(&connection);
        }
        connector.start(&connection, home.clone());
    }
    Closed::new(Member {
        reader,
        connection,
        connector,
        connects,
        home,
    })
}

/// A subscriber, which keeps its connection alive.
struct Member<T: Clone + Send + 'static> {
    /// `None` only while it is being dropped.
    reader: Option<Reader<T>>,
    connection: Arc<Connection<T>>,
    connector: Arc<Connector<T>>,
    connects: Connects,
    home: Home,
}

impl<T: Clone + Send + 'static> Stream for Member<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.reader
            .as_mut()
            .map_or(Poll::Ready(None), |reader| reader.poll_next_unpin(cx))
    }
}

impl<T: Clone + Send + 'static> Drop for Member<T> {
    fn drop(&mut self) {
        self.reader = None;
        let Connects::Counted(_, grace) = self.connects else {
            return;
        };
        let hub = &self.connection.hub;
        if self.connector.count() == Count::One && hub.ending(|_, _, _| ()).is_some() {
            // A shared Mono keeps its outcome for those that come later.
            self.connector.keep(&self.connection);
        } else if !grace.is_zero() && hub.readers() == 0 {
            self.connection.linger(grace, &self.home);
        }
    }
}

impl<T> Clone for Hot<T> {
    fn clone(&self) -> Self {
        let origin = match &self.origin {
            Origin::Hub(entrance) => Origin::Hub(Arc::clone(entrance)),
            Origin::Connector(connector, connects) => {
                Origin::Connector(Arc::clone(connector), *connects)
            }
        };
        Self { origin, ..*self }
    }
}

impl<T> fmt::Debug for Hot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hot")
            .field("lag", &self.lag)
            .finish_non_exhaustive()
    }
}

/// The recipe of a Mono whose value, once it has one, is kept for good.
pub struct Cached<T>(Arc<(OnceLock<T>, Hot<T>)>);

impl<T> Cached<T> {
    pub(crate) fn new(source: Hot<T>) -> Self {
        Self(Arc::new((OnceLock::new(), source)))
    }
}

impl<T: Clone + Send + Sync + 'static> Publisher for Cached<T> {
    type Item = T;
    type Stream = Closed<T>;
    const KNOWN: Option<fn(&Self) -> Option<T>> = Some(|cached| cached.0.0.get().cloned());

    fn subscribe(self, env: Env<'_>) -> Erased<T> {
        let stream = match self.0.0.get() {
            Some(_) => Closed::new(stream::iter(
                iter::once_with(move || self.0.0.get().cloned())
                    .flatten()
                    .map(Ok),
            )),
            None => {
                let first = self.0.1.clone().subscribe(env).into_stream();
                Closed::new(
                    first.inspect_ok(move |value| _ = self.0.0.get_or_init(|| value.clone())),
                )
            }
        };
        Stage::source(stream, Content::Passive, Count::One)
    }
}

impl<T> Clone for Cached<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for Cached<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cached")
    }
}

/// The recipe whose clones share one that can run only once.
#[derive(Debug)]
pub struct SingleUse<P>(Arc<Mutex<Option<P>>>);

impl<P> SingleUse<P> {
    pub(crate) fn new(recipe: P) -> Self {
        Self(Arc::new(Mutex::new(Some(recipe))))
    }
}

impl<P> Clone for SingleUse<P> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<P: Publisher> Publisher for SingleUse<P> {
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Erased<P::Item> {
        let recipe = self.0.lock().take();
        let Some(recipe) = recipe else {
            let used =
                Error::invalid("this source can run only once, and has already been subscribed to");
            return Stage::guard(Closed::failed(used), Place::Unplaced, Count::One, env);
        };
        recipe.subscribe(env).erase()
    }
}
