use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use super::ServerBuilder;
use super::accept::Shared;
use crate::Scheduler;
use crate::scheduler::DisposeReport;
use crate::scheduler::timer::real_timeout;

/// A running TCP server, on threads of its own.
///
/// Dropping it closes the listener and cancels every connection, without waiting for either.
#[derive(Debug)]
#[must_use = "dropping a server stops it"]
pub struct Server {
    pub(super) local_addr: SocketAddr,
    pub(super) shared: Arc<Shared>,
    /// The only handles, so the reactors and all their tasks end with the server.
    pub(super) _schedulers: Vec<Scheduler>,
}

impl Server {
    /// Begins a server for `address`: a `SocketAddr`, or text such as `"localhost:8080"`.
    ///
    /// With port 0 the OS picks a free port.
    pub fn builder(address: impl ToString) -> ServerBuilder {
        ServerBuilder::new(address.to_string())
    }

    /// The address that it listens on.
    pub fn local_addr(&self) -> SocketAddr {
        self.local_addr
    }

    /// The number of open connections on each reactor that does I/O.
    ///
    /// ```
    /// use tokio_flux::net::{RawCodec, Server};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
    /// let builder = Server::builder("127.0.0.1:0").sub_reactors(3);
    /// let server = builder.respond(RawCodec::new, |bytes| bytes).await?;
    /// assert_eq!(server.connections(), [0, 0, 0]);
    /// # Ok(()) }
    /// ```
    pub fn connections(&self) -> Vec<usize> {
        let reactors = self.shared.reactors.iter();
        reactors.map(|reactor| reactor.connections.len()).collect()
    }

    /// Stops listening, waits up to `limit` for the handlers to finish, and then cancels the rest.
    ///
    /// Each inbound Flux completes after the whole frames that have arrived by now. The report's
    /// `cancelled` is the number of connections that were cut short. The limit is in real time, and
    /// the workers' scheduler is left running.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tokio_flux::net::{RawCodec, Server};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
    /// let server = Server::builder("127.0.0.1:0").respond(RawCodec::new, |bytes| bytes).await?;
    /// assert!(server.shutdown_gracefully(Duration::from_secs(5)).await.is_clean());
    /// # Ok(()) }
    /// ```
    pub fn shutdown_gracefully(
        self,
        limit: Duration,
    ) -> impl Future<Output = DisposeReport> + Send {
        self.shared.stopping.cancel();
        self.shared.tasks.close();
        async move {
            if let Ok(closed) = real_timeout(limit, self.shared.tasks.wait()) {
                let _ = closed.await;
            }
            let cancelled = self.shared.unfinished.len();
            drop(self);
            DisposeReport {
                cancelled,
                ..DisposeReport::default()
            }
        }
    }
}
