//! Starting the server, and stopping it within a limit.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use tokio_flux::CancellationToken;
use tokio_flux::schedulers::{self, DisposeReport};

use crate::db::Db;

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    db: Arc<Db>,
    stopping: CancellationToken,
    serving: JoinHandle<io::Result<()>>,
}

impl Server {
    pub(crate) fn start(listener: TcpListener, db: Arc<Db>, router: Router) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let stopping = CancellationToken::new();
        let serve = axum::serve(listener, router)
            .with_graceful_shutdown(stopping.clone().cancelled_owned());
        Ok(Self {
            address,
            db,
            stopping,
            serving: tokio::spawn(serve.into_future()),
        })
    }

    /// Refuses new connections, and gives accepted work `limit` in all to finish.
    pub(crate) async fn stop(self, limit: Duration) -> StopReport {
        let deadline = Instant::now() + limit;
        let left = || deadline.saturating_duration_since(Instant::now());

        // Requests go first, since they need the pools. Alone, axum would wait for a stalled
        // client for ever; a connection that outlasts the limit ends with the runtime.
        self.stopping.cancel();
        StopReport {
            drained: timeout_at(deadline, self.serving).await.is_ok(),
            reads: self.db.reads.dispose_gracefully(left()).await,
            exports: self.db.exports.dispose_gracefully(left()).await,
            shared: schedulers::shutdown_gracefully(left()).await,
        }
    }
}

/// What a stop cut short.
pub(crate) struct StopReport {
    /// Whether every connection closed in time.
    pub(crate) drained: bool,
    pub(crate) reads: DisposeReport,
    pub(crate) exports: DisposeReport,
    pub(crate) shared: DisposeReport,
}

impl StopReport {
    pub(crate) fn is_clean(&self) -> bool {
        self.drained && self.reads.is_clean() && self.exports.is_clean() && self.shared.is_clean()
    }
}

impl fmt::Display for StopReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return f.write_str("all work finished");
        }
        let connections = if self.drained { "closed" } else { "cut" };
        write!(
            f,
            "connections {connections}; db: {}; export: {}; shared: {}",
            self.reads, self.exports, self.shared
        )
    }
}
