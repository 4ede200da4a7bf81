//! The recipe of a hot source's subscribers.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::Stream;
use futures::future::BoxFuture;

use super::connector::{Connection, Connector};
use super::hub::Reader;
use super::{Hub, Lag, vigil};
use crate::error::{Error, catch};
use crate::stage::{
    Closed, Consumer, Content, Count, Env, Erased, Fed, Feed, Home, Next, Publisher, Stage,
};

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
    const IS_BARE: bool = true;
    const KNOWN: Option<fn(&Self) -> Option<T>> = Some(|hot| match &hot.origin {
        Origin::Connector(connector, _) => connector.known(),
        Origin::Hub(_) => None,
    });

    fn subscribe(self, env: Env<'_>) -> Erased<T> {
        let (stream, count) = match self.origin {
            Origin::Hub(entrance) => {
                let reader = entrance.0.join(self.lag, env.home().party);
                (Closed::feeding(reader), Count::Many)
            }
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
    let reader = Some(connection.hub.join(lag, home.party));
    if let Connects::Auto(enough) | Connects::Counted(enough, _) = connects
        && connection.hub.readers() >= enough
    {
        if matches!(connects, Connects::Auto(_)) {
            connector.keep(&connection);
        }
        connector.start(&connection, home.clone());
    }
    Closed::feeding(Member {
        reader,
        connection,
        connector,
        connects,
        home,
        vigil: None,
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
    vigil: Option<BoxFuture<'static, Error>>,
}

impl<T: Clone + Send + 'static> Member<T> {
    #[inline]
    fn read<U>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut Reader<T>>, &mut Context<'_>) -> Poll<Next<U>>,
    ) -> Poll<Next<U>> {
        let reader = self.reader.as_mut().map(Pin::new);
        match reader.map_or(Poll::Ready(None), |reader| poll(reader, cx)) {
            Poll::Pending => self.poll_vigil(cx).map(|error| Some(Err(error))),
            next => next,
        }
    }

    /// Ready if nobody drives the run that it is waiting for.
    #[inline(never)]
    fn poll_vigil(&mut self, cx: &mut Context<'_>) -> Poll<Error> {
        let run = self.connection.runtime();
        let Some(run) = run.filter(|run| vigil::is_needed(run, &self.home.runtime)) else {
            return Poll::Pending;
        };
        // It has only given way, and needs nothing more from the run.
        if self.connection.hub.has_ended() {
            return Poll::Pending;
        }
        let begin = || Box::pin(vigil::keep(run.clone())) as _;
        let error = ready!(self.vigil.get_or_insert_with(begin).as_mut().poll(cx));
        // A run that `connect` made is for its caller to replace.
        if !matches!(self.connects, Connects::Never) {
            self.connector.forget(&self.connection);
        }
        Poll::Ready(error)
    }
}

impl<T: Clone + Send + 'static> Stream for Member<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.read(cx, Stream::poll_next)
    }
}

impl<T: Clone + Send + 'static> Feed<T> for Member<T> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        self.read(cx, |reader, cx| reader.poll_feed(cx, consumer))
    }
}

impl<T: Clone + Send + 'static> Drop for Member<T> {
    fn drop(&mut self) {
        self.reader = None;
        let Connects::Counted(_, grace) = self.connects else {
            return;
        };
        let hub = &self.connection.hub;
        if self.connector.count() == Count::One && hub.has_ended() {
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
