//! Accepting sockets, and handing each to a reactor.

use std::net::{self, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Peer;
use super::errors::{explain, socket_error};
use crate::{Context, Error, hooks};

/// How long accepting rests when the process is out of descriptors or memory.
const BACKOFF: Duration = Duration::from_millis(50);

/// What a server's handle shares with its tasks.
#[derive(Debug)]
pub(super) struct Shared {
    pub(super) reactors: Vec<Reactor>,
    pub(super) stopping: CancellationToken,
    /// The acceptor, and each connection until its socket is closed.
    pub(super) tasks: TaskTracker,
    /// The connections whose handlers have not finished.
    pub(super) unfinished: TaskTracker,
    pub(super) on_error: OnError,
}

#[derive(Debug)]
pub(super) struct Reactor {
    pub(super) runtime: Handle,
    pub(super) connections: TaskTracker,
}

/// Hears why a connection failed.
#[derive(Clone)]
pub(super) struct OnError(pub(super) Arc<dyn Fn(SocketAddr, Error) + Send + Sync>);

impl Default for OnError {
    fn default() -> Self {
        Self(Arc::new(|peer, error| {
            hooks::error_dropped(explain(format_args!("closed {peer}"), error));
        }))
    }
}

impl fmt::Debug for OnError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnError")
    }
}

/// An accepted connection's standing with its server.
pub(super) struct Visit {
    pub(super) peer: SocketAddr,
    pub(super) stopping: CancellationToken,
    on_error: OnError,
    _unfinished: TaskTrackerToken,
}

impl Visit {
    /// The handler has finished, though the socket may take a moment to close.
    pub(super) fn finish(self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            hooks::contain(|| (self.on_error.0)(self.peer, error));
        }
    }
}

/// A client that has no place yet. It counts as unfinished.
type Waiting = (net::TcpStream, SocketAddr, TaskTrackerToken);

pub(super) struct Acceptor<S> {
    pub(super) shared: Arc<Shared>,
    /// Serves a socket, on its reactor.
    pub(super) service: Arc<S>,
    pub(super) context: Context,
    /// A permit for each connection that may still be opened.
    pub(super) room: Arc<Semaphore>,
    pub(super) backlog: u32,
    pub(super) nodelay: bool,
    /// The reactor that was chosen last.
    pub(super) last: usize,
}

impl<S, F> Acceptor<S>
where
    S: Fn(TcpStream, Visit) -> F + Send + Sync + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    pub(super) async fn run(mut self, listener: TcpListener) {
        let stopping = self.shared.stopping.clone();
        stopping.run_until_cancelled(self.accept(&listener)).await;
        for (socket, peer, _unfinished) in self.take_backlog(listener) {
            if let Ok(permit) = Arc::clone(&self.room).acquire_owned().await {
                self.hand_over(socket, peer, permit);
            }
        }
    }

    async fn accept(&mut self, listener: &TcpListener) {
        use io::ErrorKind::{ConnectionAborted, ConnectionReset, Interrupted};
        let mut is_failing = false;
        while let Ok(permit) = Arc::clone(&self.room).acquire_owned().await {
            // A socket stays on the driver that it was registered with, so it travels without one.
            let accepted = listener.accept().await;
            match accepted.and_then(|(socket, peer)| Ok((socket.into_std()?, peer))) {
                Ok((socket, peer)) => {
                    is_failing = false;
                    self.hand_over(socket, peer, permit);
                }
                Err(e) if matches!(e.kind(), ConnectionAborted | ConnectionReset | Interrupted) => {
                }
                Err(error) => {
                    if !is_failing {
                        hooks::error_dropped(explain("cannot accept for now", error.into()));
                    }
                    is_failing = true;
                    time::sleep(BACKOFF).await;
                }
            }
        }
    }

    /// Closes the listener, and gives the clients that had connected. They may have sent requests.
    fn take_backlog(&self, listener: TcpListener) -> Vec<Waiting> {
        let Ok(listener) = listener.into_std() else {
            return Vec::new();
        };
        (0..=self.backlog)
            .map_while(|_| listener.accept().ok())
            .filter(|(socket, _)| socket.set_nonblocking(true).is_ok())
            .map(|(socket, peer)| (socket, peer, self.shared.unfinished.token()))
            .collect()
    }

    fn hand_over(
        &mut self,
        socket: net::TcpStream,
        peer: SocketAddr,
        permit: OwnedSemaphorePermit,
    ) {
        self.last = self.least_loaded();
        tracing::trace!(%peer, reactor = self.last, "accepted");
        let (shared, reactor) = (&self.shared, &self.shared.reactors[self.last]);
        let visit = Visit {
            peer,
            stopping: shared.stopping.child_token(),
            on_error: shared.on_error.clone(),
            _unfinished: shared.unfinished.token(),
        };
        let (service, nodelay) = (Arc::clone(&self.service), self.nodelay);
        let seat = (reactor.connections.token(), permit);
        let serve = async move {
            let _seat = seat;
            let configured = socket.set_nodelay(nodelay);
            match configured.and_then(|()| TcpStream::from_std(socket)) {
                // Boxed, so that the wrappers around this future do not each hold room for it.
                Ok(socket) => Box::pin(service(socket, visit)).await,
                Err(error) => visit.finish(Err(socket_error(error))),
            }
        };
        let serve = self.context.clone().with(Peer(peer)).scope(serve);
        shared.tasks.spawn_on(serve, &reactor.runtime);
    }

    /// The reactor with the fewest connections. Equals take turns.
    fn least_loaded(&self) -> usize {
        let reactors = &self.shared.reactors;
        let in_turn = (1..=reactors.len()).map(|step| (self.last + step) % reactors.len());
        let least = in_turn.min_by_key(|&index| reactors[index].connections.len());
        least.expect("a server has a reactor")
    }
}
