//! Subscribing to a pipeline once, for many.
//!
//! # Protocol
//!
//! A [`Connection`] is one subscription, and lives for as long as anyone holds it: each of its
//! subscribers does, and the [`Connector`] does if it is to go on without them. Dropping it cancels
//! the source. So a subscriber that comes as the last one leaves either upgrades the connector's weak
//! pointer, and keeps the connection alive, or fails to, and makes a new one. None is left with a
//! connection that will never end.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::runtime::Handle;

use super::{Connects, Fork, Hot, Hub, Offer, Retention};
use crate::context::Ambient;
use crate::error::catch;
use crate::operator::time::sleep;
use crate::scheduler::Dispose;
use crate::stage::{Closed, Count, Env, Erased, Errand, Home, Publisher, Source, caught};
use crate::sync::{Mutex, OnceLock};
use crate::{Disposable, Error, ErrorKind, hooks};

type Start<T> = Box<dyn Fn(Env<'_>) -> Closed<T> + Send + Sync>;

/// Whether a subscriber that comes after the ending gets a new connection.
pub(crate) enum Reconnect<T> {
    Always,
    AfterError,
    /// After an error, or when the ending is this old.
    AfterAge(Duration),
    /// After an error, or if the last value is no good any more.
    IfInvalid(Box<dyn Fn(&T) -> bool + Send + Sync>),
}

pub(crate) struct Connector<T> {
    start: Start<T>,
    /// `One` if the value comes with completion.
    count: Count,
    retention: Retention,
    reconnect: Reconnect<T>,
    current: Mutex<Current<T>>,
}

struct Current<T> {
    weak: Weak<Connection<T>>,
    kept: Option<Arc<Connection<T>>>,
}

pub(super) struct Connection<T> {
    pub(super) hub: Arc<Hub<T>>,
    run: OnceLock<Run>,
    /// The task that holds it through its latest grace period.
    grace: Mutex<Option<Errand>>,
}

struct Run {
    runtime: Handle,
    /// It is emptied to disconnect.
    errand: Mutex<Option<Errand>>,
}

impl<T: Clone + Send + 'static> Connector<T> {
    pub(crate) fn new<S>(source: S, retention: Retention, reconnect: Reconnect<T>) -> Arc<Self>
    where
        S: Source<Item = T> + Clone + Sync,
    {
        Arc::new(Self {
            start: Box::new(move |env| source.clone().start(env)),
            count: S::COUNT,
            retention,
            reconnect,
            current: Mutex::new(Current {
                weak: Weak::new(),
                kept: None,
            }),
        })
    }

    pub(super) fn count(&self) -> Count {
        self.count
    }

    /// The connection for a new subscriber, which may not have started.
    pub(super) fn connection_for(&self, connects: Connects) -> Arc<Connection<T>> {
        self.connection(|current| match connects {
            Connects::Auto(_) if matches!(self.reconnect, Reconnect::Always) => false,
            _ if current.is_disconnected() => true,
            _ if current.hub.is_owed_to_next_reader() => false,
            // It cannot try again by itself, and would wait in vain.
            Connects::Never => self.has_expired(current),
            _ => current.has_failed() || self.has_expired(current),
        })
    }

    /// The value of a Mono, if a new subscriber would be given it at once.
    pub(super) fn known(&self) -> Option<T> {
        let limit = match self.reconnect {
            Reconnect::AfterAge(limit) if self.count == Count::One => limit,
            _ => return None,
        };
        let current = self.current.lock();
        let hub = &current.kept.as_ref()?.hub;
        hub.ending(|ending, age, last| last.filter(|_| ending.is_ok() && age < limit).cloned())?
    }

    /// The current connection, or a new one if there is none or it `is_spent`.
    fn connection(&self, is_spent: impl FnOnce(&Connection<T>) -> bool) -> Arc<Connection<T>> {
        let mut current = self.current.lock();
        let old = match current.weak.upgrade() {
            Some(connection) if !is_spent(&connection) => return connection,
            old => (old, current.kept.take()),
        };
        let connection = Arc::new(Connection {
            hub: Hub::new(self.retention),
            run: OnceLock::new(),
            grace: Mutex::default(),
        });
        current.weak = Arc::downgrade(&connection);
        drop((current, old));
        connection
    }

    fn has_expired(&self, connection: &Connection<T>) -> bool {
        let has_expired = connection.hub.ending(|_, age, last| match &self.reconnect {
            Reconnect::Always => true,
            Reconnect::AfterError => false,
            Reconnect::AfterAge(limit) => age >= *limit,
            Reconnect::IfInvalid(is_invalid) => last.is_none_or(is_invalid),
        });
        has_expired == Some(true)
    }

    /// Makes `connection` go on with no subscriber, for as long as it is the current one.
    pub(super) fn keep(&self, connection: &Arc<Connection<T>>) {
        let mut current = self.current.lock();
        if current.weak.as_ptr() == Arc::as_ptr(connection) {
            current.kept.get_or_insert_with(|| Arc::clone(connection));
        }
    }

    /// Subscribes to the source, unless `connection` has. That is not left to the task, which would
    /// miss what a hot source emits before it runs.
    pub(super) fn start(&self, connection: &Connection<T>, home: Home) {
        let home = home.unblocked();
        let start = || {
            let source = Fork::apart(|| catch(|| (self.start)(Env::at(&home))));
            let source = source.unwrap_or_else(Closed::failed);
            feed(&connection.hub, source, self.count, &home)
        };
        let mut is_new = false;
        connection.run.get_or_init(|| {
            is_new = true;
            Run {
                runtime: home.runtime.clone(),
                errand: Mutex::new(Some(Ambient::detached(start))),
            }
        });
        if is_new {
            // Those that came early may have to keep a vigil.
            connection.hub.rouse();
        }
    }

    /// Leaves `connection` to the subscribers that it has. The next one gets another.
    pub(super) fn forget(&self, connection: &Arc<Connection<T>>) {
        let mut current = self.current.lock();
        if current.weak.as_ptr() == Arc::as_ptr(connection) {
            current.weak = Weak::new();
            let kept = current.kept.take();
            drop((current, kept));
        }
    }

    pub(crate) fn connect(&self) -> Disposable {
        let connection = self.connection(|current| {
            current.is_disconnected() || current.has_failed() || self.has_expired(current)
        });
        self.keep(&connection);
        match Home::find_alone() {
            Ok(home) => self.start(&connection, home),
            Err(error) => _ = connection.hub.try_end(Err(error)),
        }
        Disposable::owning(&connection)
    }
}

impl<T: Send + 'static> Connection<T> {
    /// Keeps it alive until `grace` from now.
    pub(super) fn linger(self: &Arc<Self>, grace: Duration, home: &Home) {
        let (connection, wait) = (Arc::clone(self), sleep(home.clone(), grace));
        let hold = async move {
            let _ = wait.await;
            drop(connection);
        };
        let errand = Ambient::detached(|| Errand::start(home, hold));
        let earlier = self.grace.lock().replace(errand);
        drop(earlier);
    }

    /// The runtime of its task, once it has started.
    pub(super) fn runtime(&self) -> Option<&Handle> {
        self.run.get().map(|run| &run.runtime)
    }

    fn has_failed(&self) -> bool {
        self.hub.ending(|ending, _, _| ending.is_err()) == Some(true)
    }

    fn is_disconnected(&self) -> bool {
        self.run
            .get()
            .is_some_and(|run| run.errand.lock().is_none())
    }
}

impl<T: Send> Dispose for Connection<T> {
    fn dispose(self: Arc<Self>) {
        self.hub.cut_short(Error::of(
            ErrorKind::Disposed,
            "the shared source was disconnected",
        ));
        let errand = self.run.get().and_then(|run| run.errand.lock().take());
        drop(errand);
    }

    fn is_disposed(&self) -> bool {
        self.hub.has_ended()
    }
}

/// Ends a hub whose task has vanished.
struct Feeding<T>(Arc<Hub<T>>);

impl<T> Drop for Feeding<T> {
    fn drop(&mut self) {
        self.0.cut_short(Error::of(
            ErrorKind::Disposed,
            "the shared source's runtime has shut down",
        ));
    }
}

/// Writes what `source` emits to `hub`, in a task at `home`.
fn feed<T: Send + 'static>(
    hub: &Arc<Hub<T>>,
    mut source: Closed<T>,
    count: Count,
    home: &Home,
) -> Errand {
    let feeding = Feeding(Arc::clone(hub));
    Errand::start(home, async move {
        let hub = &feeding.0;
        let ending = caught(async move {
            while let Some(value) = source.next().await {
                if count == Count::One {
                    source.cancel();
                    return value.map(|value| hub.finish_with(value));
                }
                let mut offer = hub.offer(value?);
                while let Offer::Full(value) = offer {
                    hub.room().await;
                    offer = hub.offer(value);
                }
            }
            Ok(())
        });
        if let Err(Err(late)) = hub.try_end(ending.await) {
            hooks::error_dropped(late);
        }
    })
}

/// Shares `upstream` among the subscribers that `make` gives it, within this one subscription.
pub(crate) fn publish_with<P, S>(
    upstream: P,
    retention: Retention,
    make: impl FnOnce(Hot<P::Item>) -> S + Send + 'static,
    env: Env<'_>,
) -> Erased<S::Item>
where
    P: Publisher<Item: Clone>,
    S: Source,
{
    let (hub, inner_env) = (Hub::new(retention), env.keep_for_inners());
    // Held to the end, so that values wait when every use has left, and upstream with them.
    let hot = Hot::of(Arc::clone(&hub));
    let stage = env.close(upstream);
    stage.counted(S::COUNT).with_guard(env, |upstream| {
        let (mut waiting, mut result, mut errand) =
            (Some((upstream, make)), Closed::ended(None), None);
        let mut fork = Fork::default();
        stream::poll_fn(move |cx| {
            let upstream = waiting.take().map(|(upstream, make)| {
                result = fork.input(0, || make(hot.clone()).start(inner_env.get()));
                upstream
            });
            let next = result.poll(cx);
            fork.awaits([next.is_pending()]);
            // Its subscribers have joined by the end of its first poll.
            if let Some(upstream) = upstream {
                errand = Some(feed(&hub, upstream, Count::Many, &inner_env.home));
            }
            let _alive = &errand;
            next
        })
    })
}
