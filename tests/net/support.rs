use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tokio_flux::net::codec::LinesCodec;
use tokio_flux::net::{Connection, Server, ServerBuilder};
use tokio_flux::{CancellationToken, Error, Flux, Publisher, schedulers};

/// Only a test that is failing waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topology {
    Single,
    Workers,
    Multi,
    MultiWithWorkers,
}

impl Topology {
    pub(crate) fn builder(self) -> ServerBuilder {
        let builder = Server::builder("127.0.0.1:0");
        let workers = || schedulers::new_bounded_elastic("worker").build().unwrap();
        match self {
            Self::Single => builder.single_reactor(),
            Self::Workers => builder.single_reactor().workers(workers()),
            Self::Multi => builder.sub_reactors(4),
            Self::MultiWithWorkers => builder.sub_reactors(4).workers(workers()),
        }
    }

    pub(crate) fn is_multi(self) -> bool {
        matches!(self, Self::Multi | Self::MultiWithWorkers)
    }

    pub(crate) fn has_workers(self) -> bool {
        matches!(self, Self::Workers | Self::MultiWithWorkers)
    }
}

/// Every topology. A failing test's output ends with the one that it was on.
pub(crate) fn topologies() -> impl Iterator<Item = Topology> {
    use Topology::*;
    let all = [Single, Workers, Multi, MultiWithWorkers].into_iter();
    all.inspect(|topology| println!("{topology:?}"))
}

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn echo(builder: ServerBuilder) -> Server {
    serve(builder, Connection::inbound)
}

pub(crate) fn serve<P: Publisher<Item = String>>(
    builder: ServerBuilder,
    handler: impl Fn(Connection<String>) -> Flux<String, P> + Send + Sync + 'static,
) -> Server {
    builder.serve(LinesCodec::new, handler).block().unwrap()
}

/// Why a server's connections failed.
pub(crate) struct Reasons(mpsc::Receiver<Error>);

impl Reasons {
    pub(crate) fn of(builder: ServerBuilder) -> (ServerBuilder, Self) {
        let (sender, receiver) = mpsc::channel();
        let builder = builder.on_error(move |_, error| _ = sender.send(error));
        (builder, Self(receiver))
    }

    #[track_caller]
    pub(crate) fn next(&self) -> Error {
        self.0.recv_timeout(PATIENCE).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_none(&self) {
        assert_eq!(self.0.try_recv().ok().map(|e| e.to_string()), None);
    }
}

/// A plain blocking client.
pub(crate) struct Socket(pub(crate) BufReader<TcpStream>);

impl Socket {
    pub(crate) fn to(server: &Server) -> Self {
        Self::at(server.local_addr())
    }

    pub(crate) fn at(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::with_capacity(1024, stream))
    }

    pub(crate) fn stream(&self) -> &TcpStream {
        self.0.get_ref()
    }

    pub(crate) fn try_send(&self, text: &str) -> io::Result<()> {
        self.stream().write_all(text.as_bytes())
    }

    #[track_caller]
    pub(crate) fn send(&self, text: &str) {
        self.try_send(text).unwrap();
    }

    pub(crate) fn half_close(&self) {
        self.stream().shutdown(Shutdown::Write).unwrap();
    }

    /// The next whole line, or `None` at a clean end.
    #[track_caller]
    pub(crate) fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.pop().inspect(|end| assert_eq!(*end, '\n'))?;
        Some(line)
    }

    #[track_caller]
    pub(crate) fn ask(&mut self, request: &str) -> String {
        self.send(&format!("{request}\n"));
        self.line().unwrap()
    }

    /// The lines up to a clean end.
    pub(crate) fn rest(mut self) -> Vec<String> {
        std::iter::from_fn(|| self.line()).collect()
    }
}

/// The numbers below `count`, as frames and as the text that carries them.
pub(crate) fn numbers(count: usize) -> (Vec<String>, String) {
    let frames: Vec<_> = (0..count).map(|n| n.to_string()).collect();
    let text = frames.join("\n") + "\n";
    (frames, text)
}

/// Holds up those who pass until it is opened, and tells of each arrival.
#[derive(Clone)]
pub(crate) struct Gate {
    open: CancellationToken,
    arrivals: (flume::Sender<()>, flume::Receiver<()>),
}

impl Gate {
    pub(crate) fn new() -> Self {
        let (open, arrivals) = (CancellationToken::new(), flume::unbounded());
        Self { open, arrivals }
    }

    pub(crate) fn pass<T>(&self, value: T) -> impl Future<Output = T> + use<T> {
        self.arrivals.0.send(()).unwrap();
        let open = self.open.clone().cancelled_owned();
        async { (open.await, value).1 }
    }

    pub(crate) fn pass_blocking(&self) {
        self.arrivals.0.send(()).unwrap();
        eventually("the gate opens", || self.open.is_cancelled());
    }

    #[track_caller]
    pub(crate) fn await_arrival(&self) {
        self.arrivals.1.recv_timeout(PATIENCE).unwrap();
    }

    pub(crate) fn open(&self) {
        self.open.cancel();
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "never true: {what}");
        thread::sleep(ms(1));
    }
}

#[track_caller]
pub(crate) fn until_open(server: &Server, connections: usize) {
    let what = format!("{connections} connections are open");
    eventually(&what, || {
        server.connections().iter().sum::<usize>() == connections
    });
}

pub(crate) fn thread_name() -> String {
    thread::current().name().unwrap().to_owned()
}
