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

use tokio::runtime::Handle;

use super::pump::pump;
use super::{Connects, Fork, Hub, Retention};
use crate::context::Ambient;
use crate::error::catch;
use crate::operator::time::sleep;
use crate::scheduler::Dispose;
use crate::stage::{Closed, Count, Env, Errand, Home, Source};
use crate::sync::{Mutex, OnceLock};
use crate::{Disposable, Error, ErrorKind};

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
            pump(&connection.hub, source, self.count, &home)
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
