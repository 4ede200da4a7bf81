use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_util::codec::{Decoder, Encoder};
use tokio_util::task::AbortOnDropHandle;

use super::connection::split;
use super::errors::explain;
use super::limits::Limits;
use super::writer::{Side, Writer};
use super::{Connection, Peer};
use crate::error::nonzero;
use crate::scheduler::timer;
use crate::{BoxError, Context, Error, ErrorKind, Flux, FluxOnce, Mono, MonoOnce, Publisher};

/// Opens connections to one address, with the same limits as a server has.
#[derive(Clone, Debug)]
#[must_use = "call `connect` to open a connection"]
pub struct Client {
    address: String,
    connect_timeout: Duration,
    limits: Limits,
}

impl Client {
    /// A client of `address`: a `SocketAddr`, or text such as `"localhost:8080"`.
    pub fn new(address: impl ToString) -> Self {
        Self {
            address: address.to_string(),
            connect_timeout: Duration::from_secs(10),
            limits: Limits::default(),
        }
    }

    /// How long it may take to look the name up and connect. The default is 10 s.
    pub fn connect_timeout(mut self, limit: Duration) -> Self {
        self.connect_timeout = limit;
        self
    }

    /// The most bytes of an inbound frame, with its header or delimiter. The default is 1 MiB.
    pub fn max_frame_size(mut self, bytes: usize) -> Self {
        self.limits.max_frame_size = bytes;
        self
    }

    /// Fails a reader that waits this long while no whole frame comes or goes. The default is 60 s.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.limits.idle_timeout = limit;
        self
    }

    /// Fails a connection whose socket takes no byte of a write for this long. The default is 30 s.
    pub fn write_timeout(mut self, limit: Duration) -> Self {
        self.limits.write_timeout = limit;
        self
    }

    /// Whether to set `TCP_NODELAY`, as is the default.
    pub fn nodelay(mut self, nodelay: bool) -> Self {
        self.limits.nodelay = nodelay;
        self
    }

    /// Connects, and writes `outbound` from a task at home while you read the [`Connection`].
    ///
    /// When `outbound` completes, the sending side is closed. If it or a write fails, the inbound Flux
    /// fails, after the frames that have arrived. The connection closes, and `outbound` is cancelled,
    /// when the inbound Flux ends or is dropped.
    ///
    /// ```
    /// use futures::StreamExt;
    /// use tokio_flux::Flux;
    /// use tokio_flux::net::codec::LinesCodec;
    /// use tokio_flux::net::{Client, Server};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let echo = Server::builder("127.0.0.1:0").respond(LinesCodec::new, |line| line).await?;
    ///
    /// // A channel lets each request depend on the last reply.
    /// let (mut requests, outbound) = futures::channel::mpsc::channel(1);
    /// let client = Client::new(echo.local_addr()).max_frame_size(1024);
    /// let connection = client.connect(LinesCodec::new(), Flux::from_stream(outbound)).await?;
    /// let mut replies = connection.inbound().into_stream();
    /// requests.try_send("ping")?;
    /// assert_eq!(replies.next().await.unwrap()?, "ping");
    /// # Ok(()) }
    /// ```
    pub fn connect<C, Out, P>(
        &self,
        codec: C,
        outbound: Flux<Out, P>,
    ) -> MonoOnce<Connection<C::Item>>
    where
        C: Decoder<Item: Send, Error: Into<BoxError>> + Send + 'static,
        C: Encoder<Out, Error: Into<BoxError>>,
        Out: Send + 'static,
        P: Publisher<Item = Out>,
    {
        let client = self.clone();
        let connect = async move {
            let socket = client.open().await?;
            let (peer, local) = (socket.peer_addr()?, socket.local_addr()?);
            let (mut reader, writer) = split(socket, codec, client.limits, Side::Client);
            let link = Arc::clone(&writer.link);
            // Nobody is waiting for a frame yet.
            link.set_busy(true);
            let context = Context::current().with(Peer(peer));
            let outbound = context.sync_scope(|| outbound.boxed_once().context_capture());
            let task = AbortOnDropHandle::new(tokio::spawn(write(writer, outbound)));
            let frames = stream::poll_fn(move |cx| {
                let _writing = &task;
                reader.poll_next_unpin(cx)
            });
            Ok::<_, Error>(Connection::new(peer, local, link, frames))
        };
        Mono::from_future(connect).boxed_once()
    }

    async fn open(&self) -> Result<TcpStream, Error> {
        self.limits.check()?;
        let limit = nonzero("connect_timeout", self.connect_timeout)?;
        let failed = |error| explain(format_args!("cannot connect to {:?}", self.address), error);
        let connect = || timeout(limit, TcpStream::connect(self.address.trim()));
        let Ok(socket) = timer::make(&Handle::current(), connect)?.await else {
            let message = format!("no answer within connect_timeout ({limit:?})");
            return Err(failed(Error::of(ErrorKind::Timeout, message)));
        };
        let socket = socket.map_err(|error| failed(error.into()))?;
        socket.set_nodelay(self.limits.nodelay)?;
        Ok(socket)
    }
}

/// Runs until the connection fails, and tells its reader why.
async fn write<C, T>(mut writer: Writer<C>, outbound: FluxOnce<T>)
where
    C: Encoder<T, Error: Into<BoxError> + 'static>,
{
    let error = match writer.send(outbound).await {
        Ok(()) => {
            // If the peer has gone, the reader finds that out for itself.
            let _ = writer.half_close().await;
            poll_fn(|cx| writer.poll_idle(cx)).await
        }
        Err(error) => error,
    };
    writer.link.stop(Err(error));
}
