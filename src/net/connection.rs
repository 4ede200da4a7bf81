use std::net::SocketAddr;
use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use tokio::net::TcpStream;
use tokio_util::codec::Decoder;

use super::limits::Limits;
use super::link::Link;
use super::reader::Reader;
use super::writer::{Side, Writer};
use crate::sync::Mutex;
use crate::{BoxError, Context, Error, Flux, FluxOnce};

/// One end of a TCP connection that reads frames of type `T`: a handler's, or a client's.
///
/// ```
/// use tokio_flux::Flux;
/// use tokio_flux::net::codec::LinesCodec;
/// use tokio_flux::net::{Client, Connection, Server};
///
/// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
/// let tell = |connection: Connection<String>| Flux::just(connection.peer_addr().to_string());
/// let server = Server::builder("127.0.0.1:0").serve(LinesCodec::new, tell).await?;
///
/// let client = Client::new(server.local_addr());
/// let connection = client.connect(LinesCodec::new(), Flux::<String>::empty()).await?;
/// let me = connection.local_addr().to_string();
/// assert_eq!(connection.inbound().collect_list().await?, [me]);
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use = "dropping a client's connection closes it"]
pub struct Connection<T> {
    peer: SocketAddr,
    local: SocketAddr,
    context: Context,
    inbound: FluxOnce<T>,
}

/// The address of a connection's other end, as a value in its [`Context`].
///
/// ```
/// use tokio_flux::net::codec::LinesCodec;
/// use tokio_flux::net::{Client, Peer, Server};
/// use tokio_flux::{Context, Flux};
///
/// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
/// let who = |_| Context::current().get::<Peer>().unwrap().0.ip().to_string();
/// let server = Server::builder("127.0.0.1:0").respond(LinesCodec::new, who).await?;
/// let connection = Client::new(server.local_addr()).connect(LinesCodec::new(), Flux::just("?")).await?;
/// assert_eq!(connection.inbound().collect_list().await?, ["127.0.0.1"]);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Peer(pub SocketAddr);

impl<T: Send + 'static> Connection<T> {
    /// The address of the other end.
    pub fn peer_addr(&self) -> SocketAddr {
        self.peer
    }

    /// The address of this end.
    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// The context in which the server started or the client connected, with the [`Peer`] added.
    ///
    /// It is current in a handler and in the Flux that is being written.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The frames that the other end sends. The socket is read only as fast as they are taken.
    ///
    /// It completes when the peer closes its sending side, or this end's server stops gracefully. It
    /// fails on a frame that is malformed or too large, and with `Cancelled` if the peer has gone.
    pub fn inbound(self) -> FluxOnce<T> {
        self.inbound
    }

    pub(super) fn new(
        peer: SocketAddr,
        local: SocketAddr,
        link: Arc<Link>,
        mut frames: impl Stream<Item = Result<T, Error>> + Send + Unpin + 'static,
    ) -> Self {
        let frames = stream::poll_fn(move |cx| {
            let next = frames.poll_next_unpin(cx);
            link.set_busy(next.is_ready());
            next
        });
        Self {
            peer,
            local,
            context: Context::current().with(Peer(peer)),
            inbound: Flux::from_try_stream(frames).boxed_once(),
        }
    }
}

/// The halves share one codec, since what it has decoded may decide how it encodes.
pub(super) fn split<C: Decoder<Error: Into<BoxError>> + 'static>(
    socket: TcpStream,
    codec: C,
    limits: Limits,
    side: Side,
) -> (Reader<C>, Writer<C>) {
    let (read, write) = socket.into_split();
    let (link, codec) = (Arc::new(Link::new(read)), Arc::new(Mutex::new(codec)));
    let reader = Reader::new(Arc::clone(&link), Arc::clone(&codec), limits.max_frame_size);
    (reader, Writer::new(write, link, codec, limits, side))
}
