//! Setting a server up, and starting it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_util::codec::{Decoder, Encoder};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::accept::{Acceptor, OnError, Reactor, Shared, Visit};
use super::limits::Limits;
use super::listen::listen;
use super::session::Service;
use super::{Connection, Server};
use crate::error::{from_one_to, nonzero};
use crate::{BoxError, Context, Error, Flux, Mono, MonoOnce, Publisher, Scheduler, schedulers};

const MAX_SUB_REACTORS: usize = 4096;

/// The settings of a new [`Server`].
///
/// [`serve`](Self::serve), [`respond`](Self::respond) and [`serve_tcp`](Self::serve_tcp) each give a
/// Mono that starts it. That fails with `Invalid`, naming the setting, if one is out of range.
///
/// ```
/// use std::time::Duration;
/// use tokio_flux::net::{RawCodec, Server};
/// use tokio_flux::schedulers;
///
/// let server = Server::builder("127.0.0.1:0")
///     .single_reactor()
///     .workers(schedulers::bounded_elastic())
///     .max_connections(100)
///     .idle_timeout(Duration::from_secs(5))
///     .on_error(|peer, error| eprintln!("{peer}: {error}"))
///     .respond(RawCodec::new, |bytes| bytes)
///     .block()?;
/// assert_eq!(server.connections(), [0]);
///
/// let refused = Server::builder("127.0.0.1:0").backlog(0).respond(RawCodec::new, |bytes| bytes);
/// assert_eq!(refused.block().unwrap_err().to_string(), "backlog must be above zero");
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `serve`, `respond` or `serve_tcp` to make the server"]
pub struct ServerBuilder {
    address: String,
    name: String,
    /// `None` if the reactor that accepts does the I/O too.
    sub_reactors: Option<usize>,
    workers: Option<Scheduler>,
    max_connections: usize,
    backlog: u32,
    limits: Limits,
    on_error: OnError,
}

impl ServerBuilder {
    pub(super) fn new(address: String) -> Self {
        Self {
            address,
            name: "net".to_owned(),
            sub_reactors: Some(thread::available_parallelism().map_or(1, usize::from)),
            workers: None,
            max_connections: 25_000,
            backlog: 4096,
            limits: Limits::default(),
            on_error: OnError::default(),
        }
    }

    /// Names the reactors' schedulers `name-main`, `name-sub1` and so on. The default is `net`.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Makes one thread accept, read and write.
    pub fn single_reactor(mut self) -> Self {
        self.sub_reactors = None;
        self
    }

    /// Makes one thread accept, and from 1 to 4,096 others read and write. The default is one a core.
    ///
    /// A connection goes to the sub-reactor that has the fewest, and stays there.
    pub fn sub_reactors(mut self, count: usize) -> Self {
        self.sub_reactors = Some(count);
        self
    }

    /// Runs handlers, with their sources and value closures, on `scheduler` instead of the reactor.
    ///
    /// Each connection is one stage there, so its replies keep their order, and it holds no thread
    /// while it waits. The reactor reads about 32 frames or 32 KiB ahead of it, and stops while the
    /// socket is full. Up to about 256 replies wait to be written.
    pub fn workers(mut self, scheduler: impl Into<Scheduler>) -> Self {
        self.workers = Some(scheduler.into());
        self
    }

    /// The most open connections. More clients wait in the backlog. The default is 25,000.
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.max_connections = connections;
        self
    }

    /// How many clients may wait to be accepted, if the OS allows as many. The default is 4,096.
    pub fn backlog(mut self, clients: u32) -> Self {
        self.backlog = clients;
        self
    }

    /// The most bytes of an inbound frame, with its header or delimiter. The default is 1 MiB.
    pub fn max_frame_size(mut self, bytes: usize) -> Self {
        self.limits.max_frame_size = bytes;
        self
    }

    /// Closes a connection on which no whole frame comes or goes for this long. The default is 60 s.
    ///
    /// It does not count while a handler has taken a frame and has not asked for the next, unless the
    /// client has closed its side. A handler that reads ahead, as `flat_map` does, has to emit within
    /// the limit. `Duration::MAX` turns it off.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.limits.idle_timeout = limit;
        self
    }

    /// Closes a connection whose socket takes no byte of a write for this long. The default is 30 s.
    pub fn write_timeout(mut self, limit: Duration) -> Self {
        self.limits.write_timeout = limit;
        self
    }

    /// Whether to set `TCP_NODELAY`, as is the default.
    pub fn nodelay(mut self, nodelay: bool) -> Self {
        self.limits.nodelay = nodelay;
        self
    }

    /// Tells `callback`, on the reactor, the peer and the reason of each connection that fails.
    ///
    /// By default they go to [`on_error_dropped`](crate::hooks::on_error_dropped), which logs all but
    /// `Cancelled`: a peer that has gone.
    pub fn on_error(
        mut self,
        callback: impl Fn(SocketAddr, Error) + Send + Sync + 'static,
    ) -> Self {
        self.on_error = OnError(Arc::new(callback));
        self
    }

    /// Calls `codec` and `handler` for each connection, and writes the Flux that `handler` returns.
    ///
    /// Frames are flushed when that Flux has to wait, and it is not polled while the socket is full.
    /// The connection closes when it completes, fails or panics, after the frames before that.
    ///
    /// ```
    /// use tokio_flux::Flux;
    /// use tokio_flux::net::codec::LinesCodec;
    /// use tokio_flux::net::{Client, Server};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
    /// let server = Server::builder("127.0.0.1:0")
    ///     .serve(LinesCodec::new, |connection| {
    ///         let counts = connection.inbound().try_map(|line| line.parse::<u32>());
    ///         counts.concat_map(|count| Flux::range(1, count)).map(|n| n.to_string())
    ///     })
    ///     .await?;
    ///
    /// let connection = Client::new(server.local_addr()).connect(LinesCodec::new(), Flux::just("3")).await?;
    /// assert_eq!(connection.inbound().collect_list().await?, ["1", "2", "3"]);
    /// # Ok(()) }
    /// ```
    pub fn serve<C, Out, P>(
        self,
        codec: impl Fn() -> C + Send + Sync + 'static,
        handler: impl Fn(Connection<C::Item>) -> Flux<Out, P> + Send + Sync + 'static,
    ) -> MonoOnce<Server>
    where
        C: Decoder<Item: Send, Error: Into<BoxError>> + Send + 'static,
        C: Encoder<Out, Error: Into<BoxError>>,
        Out: Send + 'static,
        P: Publisher<Item = Out>,
    {
        let service = Arc::new(Service {
            codec: Box::new(codec),
            handler: Arc::new(move |connection| handler(connection).boxed_once()),
            workers: self.workers.clone(),
            is_multi_reactor: self.sub_reactors.is_some(),
            limits: self.limits,
        });
        let run = move |socket, visit| Arc::clone(&service).run(socket, visit);
        Mono::from_future(self.start(run)).boxed_once()
    }

    /// The short form of [`serve`](Self::serve), for one reply to each request.
    ///
    /// For a reply that has to wait or may fail, give `serve` a `map_async` or a `try_map`.
    ///
    /// ```
    /// use tokio_flux::Flux;
    /// use tokio_flux::net::codec::LinesCodec;
    /// use tokio_flux::net::{Client, Server};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
    /// let server = Server::builder("127.0.0.1:0")
    ///     .respond(LinesCodec::new, |name| format!("hello, {name}"))
    ///     .await?;
    ///
    /// let connection = Client::new(server.local_addr()).connect(LinesCodec::new(), Flux::just("Ada")).await?;
    /// assert_eq!(connection.inbound().collect_list().await?, ["hello, Ada"]);
    /// # Ok(()) }
    /// ```
    pub fn respond<C, Out>(
        self,
        codec: impl Fn() -> C + Send + Sync + 'static,
        reply: impl Fn(C::Item) -> Out + Send + Sync + 'static,
    ) -> MonoOnce<Server>
    where
        C: Decoder<Item: Send, Error: Into<BoxError>> + Send + 'static,
        C: Encoder<Out, Error: Into<BoxError>>,
        Out: Send + 'static,
    {
        let reply = Arc::new(reply);
        self.serve(codec, move |connection| {
            let reply = Arc::clone(&reply);
            connection.inbound().map(move |request| reply(request))
        })
    }

    /// Runs `handler` on the reactor with each bare socket, for a library that does its own I/O.
    ///
    /// The token is cancelled when a graceful shutdown begins. Frame sizes and timeouts are then the
    /// handler's to limit, and [`workers`](Self::workers) is `Invalid`.
    ///
    /// ```
    /// use tokio::io::{AsyncReadExt, AsyncWriteExt};
    /// use tokio_flux::net::Server;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
    /// let server = Server::builder("127.0.0.1:0")
    ///     .serve_tcp(|mut socket, _stopping| async move { socket.write_u32(7).await })
    ///     .await?;
    ///
    /// let mut socket = tokio::net::TcpStream::connect(server.local_addr()).await?;
    /// assert_eq!(socket.read_u32().await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn serve_tcp<F, E>(
        self,
        handler: impl Fn(TcpStream, CancellationToken) -> F + Send + Sync + 'static,
    ) -> MonoOnce<Server>
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        if self.workers.is_some() {
            let why = "workers cannot be set for serve_tcp, whose handler runs on the reactor";
            return Mono::error(Error::invalid(why)).boxed_once();
        }
        let handler = Arc::new(handler);
        let run = move |socket, visit: Visit| {
            let (handler, stopping) = (Arc::clone(&handler), visit.stopping.clone());
            let served = Mono::from_async(move || handler(socket, stopping));
            async move { visit.finish(served.await) }
        };
        Mono::from_future(self.start(run)).boxed_once()
    }

    async fn start<S, F>(self, service: S) -> Result<Server, Error>
    where
        S: Fn(TcpStream, Visit) -> F + Send + Sync + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        self.check()?;
        let schedulers = self.start_reactors()?;
        let runtimes: Vec<_> = schedulers.iter().filter_map(Scheduler::runtime).collect();
        let (main, first_with_io) = (runtimes[0], usize::from(self.sub_reactors.is_some()));
        let reactors = runtimes[first_with_io..].iter().map(|&runtime| Reactor {
            runtime: runtime.clone(),
            connections: TaskTracker::new(),
        });
        let shared = Arc::new(Shared {
            reactors: reactors.collect(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            unfinished: TaskTracker::new(),
            on_error: self.on_error.clone(),
        });
        let listener = listen(&self.address, self.backlog, main).await?;
        let local_addr = listener.local_addr()?;
        let room = Semaphore::new(self.max_connections.min(Semaphore::MAX_PERMITS));
        let acceptor = Acceptor {
            shared: Arc::clone(&shared),
            service: Arc::new(service),
            context: Context::current(),
            room: Arc::new(room),
            backlog: self.backlog,
            nodelay: self.limits.nodelay,
            last: 0,
        };
        shared.tasks.spawn_on(acceptor.run(listener), main);
        Ok(Server {
            local_addr,
            shared,
            _schedulers: schedulers,
        })
    }

    fn check(&self) -> Result<(), Error> {
        let sub_reactors = self.sub_reactors.unwrap_or(1);
        from_one_to(MAX_SUB_REACTORS, "sub_reactors", sub_reactors)?;
        nonzero("max_connections", self.max_connections)?;
        nonzero("backlog", self.backlog)?;
        self.limits.check()
    }

    /// The main reactor comes first.
    fn start_reactors(&self) -> Result<Vec<Scheduler>, Error> {
        let subs = (1..=self.sub_reactors.unwrap_or(0)).map(|n| format!("{}-sub{n}", self.name));
        let names = [format!("{}-main", self.name)].into_iter().chain(subs);
        names
            .map(|name| schedulers::new_single(name).build())
            .collect()
    }
}
