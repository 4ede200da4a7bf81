//! Which threads accept, do I/O and run handlers.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::AsyncWriteExt;
use tokio_flux::net::codec::{Decoder, Encoder, LinesCodec, LinesCodecError};
use tokio_flux::net::{BytesMut, Peer};
use tokio_flux::{Context, ErrorKind, Flux};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, layer};

use crate::process::in_own_process;
use crate::support::*;

/// Lines, to which it adds the threads that read and write them.
#[derive(Default)]
struct Stamping(LinesCodec);

impl Decoder for Stamping {
    type Item = String;
    type Error = LinesCodecError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<String>, Self::Error> {
        Ok(self.0.decode(buffer)?.map(|_| thread_name()))
    }
}

impl Encoder<String> for Stamping {
    type Error = LinesCodecError;

    fn encode(&mut self, line: String, buffer: &mut BytesMut) -> Result<(), Self::Error> {
        self.0.encode(format!("{line} {}", thread_name()), buffer)
    }
}

fn io_threads(topology: Topology) -> BTreeSet<String> {
    match topology.is_multi() {
        true => (1..=4).map(|n| format!("net-sub{n}-1")).collect(),
        false => ["net-main-1".to_owned()].into(),
    }
}

#[test]
fn io_stays_on_one_reactor_and_handlers_run_there_or_on_the_workers() {
    for topology in topologies() {
        let server = topology.builder().serve(Stamping::default, |connection| {
            let (called, inbound) = (thread_name(), connection.inbound());
            inbound.map(move |read| format!("{read} {called} {}", thread_name()))
        });
        let server = server.block().unwrap();
        let mut sockets: Vec<_> = (0..8).map(|_| Socket::to(&server)).collect();
        let mut reactors = BTreeSet::new();
        for socket in &mut sockets {
            let mut own = BTreeSet::new();
            for _ in 0..20 {
                let reply = socket.ask("");
                let names: Vec<_> = reply.split(' ').collect();
                let [read, called, mapped, written] = names[..] else {
                    panic!("{reply}")
                };
                own.extend([read.to_owned(), written.to_owned()]);
                let handlers = if topology.has_workers() {
                    "worker-"
                } else {
                    read
                };
                assert!(
                    called.starts_with(handlers) && mapped.starts_with(handlers),
                    "{reply}"
                );
            }
            assert_eq!(own.len(), 1);
            reactors.extend(own);
        }
        assert_eq!(reactors, io_threads(topology));
    }
}

/// Calls its closure on the thread that has accepted a connection.
struct OnAccept<F>(F);

impl<S: tracing::Subscriber, F: Fn() + 'static> Layer<S> for OnAccept<F> {
    fn on_event(&self, event: &tracing::Event<'_>, _: layer::Context<'_, S>) {
        if event.metadata().target() == "tokio_flux::net::accept" {
            self.0();
        }
    }
}

#[test]
fn the_main_reactor_accepts() {
    in_own_process("threads::the_main_reactor_accepts", &[], || {
        let (sender, accepted) = flume::unbounded();
        let note = OnAccept(move || sender.send(thread_name()).unwrap());
        tracing_subscriber::registry().with(note).init();
        for topology in topologies() {
            let server = echo(topology.builder().name("kv"));
            for _ in 0..8 {
                assert_eq!(Socket::to(&server).ask("hi"), "hi");
                assert_eq!(accepted.try_recv().unwrap(), "kv-main-1");
            }
        }
    });
}

#[test]
fn a_sub_reactor_has_its_own_driver() {
    in_own_process("threads::a_sub_reactor_has_its_own_driver", &[], || {
        let server = echo(Topology::Multi.builder());
        let mut served = Socket::to(&server);
        assert_eq!(served.ask("before"), "before");

        let gate = Gate::new();
        let held = gate.clone();
        let block = OnAccept(move || held.pass_blocking());
        tracing_subscriber::registry().with(block).init();
        let mut waiting = Socket::to(&server);
        gate.await_arrival();
        assert_eq!(served.ask("meanwhile"), "meanwhile");
        gate.open();
        assert_eq!(waiting.ask("after"), "after");
    });
}

#[test]
fn a_blocked_handler_holds_up_nobody_unless_it_shares_their_reactor() {
    for topology in topologies().filter(|topology| *topology != Topology::Single) {
        let gate = Gate::new();
        let held = gate.clone();
        let server = topology.builder().respond(LinesCodec::new, move |line| {
            if line == "block" {
                held.pass_blocking();
            }
            line
        });
        let server = server.block().unwrap();
        let mut blocked = Socket::to(&server);
        blocked.send("block\nnext\n");
        gate.await_arrival();
        assert_eq!(Socket::to(&server).ask("other"), "other");
        gate.open();
        assert_eq!(
            [blocked.line().unwrap(), blocked.line().unwrap()],
            ["block", "next"]
        );
    }
}

#[test]
fn a_source_that_is_not_the_inbound_runs_on_the_workers_too() {
    let server = serve(Topology::Workers.builder(), |_| {
        Flux::from_iter(std::iter::once_with(thread_name))
    });
    assert!(Socket::to(&server).rest()[0].starts_with("worker-"));
}

#[test]
fn a_bare_socket_is_served_on_its_reactor() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder());
        let server = builder.serve_tcp(|mut socket, stopping| async move {
            assert!(socket.nodelay()?);
            socket
                .write_all(format!("{}\n", thread_name()).as_bytes())
                .await?;
            stopping.cancelled().await;
            Err::<(), _>(io::Error::other("stopped"))
        });
        if topology.has_workers() {
            assert_eq!(server.block().unwrap_err().kind(), ErrorKind::Invalid);
            continue;
        }
        let server = server.block().unwrap();
        let threads = (0..4).map(|_| Socket::to(&server).line().unwrap());
        assert_eq!(threads.collect::<BTreeSet<_>>(), io_threads(topology));
        assert!(futures::executor::block_on(server.shutdown_gracefully(PATIENCE)).is_clean());
        assert_eq!(reasons.next().to_string(), "stopped");
    }
}

#[test]
fn each_handler_sees_the_servers_context_and_its_own_peer() {
    let describe = |context: &Context| {
        let (tenant, peer) = (context.get::<&str>(), context.get::<Peer>());
        format!("{} {}", tenant.unwrap(), peer.unwrap().0)
    };
    for topology in topologies() {
        let server = Context::new().with("acme").sync_scope(|| {
            serve(topology.builder(), move |connection| {
                assert_eq!(
                    describe(connection.context()),
                    describe(&Context::current())
                );
                let peer = connection.peer_addr();
                let inbound = connection.inbound();
                inbound.map(move |_| format!("{} {peer}", describe(&Context::current())))
            })
        });
        let mut sockets = [(); 5].map(|()| Socket::to(&server));
        for socket in &mut sockets {
            let me = socket.stream().local_addr().unwrap();
            assert_eq!(socket.ask(""), format!("acme {me} {me}"));
        }
    }
}

#[test]
fn a_handler_may_choose_its_own_threads() {
    for topology in topologies() {
        let seen = Arc::new(Mutex::new(BTreeSet::new()));
        let note = Arc::clone(&seen);
        let server = serve(topology.builder(), move |connection| {
            let note = Arc::clone(&note);
            let pool = tokio_flux::schedulers::bounded_elastic();
            connection.inbound().map_on(pool, 8, move |line| {
                note.lock().unwrap().insert(thread_name());
                line
            })
        });
        let (socket, (frames, text)) = (Socket::to(&server), numbers(1000));
        socket.send(&text);
        socket.half_close();
        assert_eq!(socket.rest(), frames);
        assert!(
            seen.lock()
                .unwrap()
                .iter()
                .all(|name| name.starts_with("bounded_elastic-"))
        );
    }
}
