//! How one connection ends.

use std::io;
use std::sync::mpsc;

use socket2::SockRef;
use tokio_flux::net::codec::LinesCodec;
use tokio_flux::{ErrorKind, Flux, hooks, schedulers};

use crate::process::in_own_process;
use crate::support::*;

#[test]
fn a_client_that_half_closes_gets_every_reply() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder());
        let gate = Gate::new();
        let held = gate.clone();
        let server = serve(builder, move |connection| {
            let held = held.clone();
            connection.inbound().map_async(move |line| held.pass(line))
        });
        let (socket, (frames, text)) = (Socket::to(&server), numbers(1000));
        // The last line is ended only by the close.
        socket.send(text.trim_end());
        socket.half_close();
        gate.await_arrival();
        gate.open();
        assert_eq!(socket.rest(), frames);
        until_open(&server, 0);
        reasons.assert_none();
    }
}

#[test]
fn a_handler_that_panics_or_fails_closes_only_its_connection() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder());
        let server = serve(builder, |connection| {
            connection.inbound().try_map(|line| match line.as_str() {
                "panic" => panic!("on purpose"),
                "fail" => Err("on purpose"),
                _ => Ok(line),
            })
        });
        let mut others = [(); 4].map(|()| Socket::to(&server));
        for (request, kind) in [("panic", ErrorKind::Panicked), ("fail", ErrorKind::Failed)] {
            let socket = Socket::to(&server);
            socket.send(&format!("a\nb\n{request}\nc\n"));
            assert_eq!(socket.rest(), ["a", "b"]);
            assert_eq!(reasons.next().kind(), kind);
        }
        others
            .iter_mut()
            .for_each(|other| assert_eq!(other.ask("hi"), "hi"));
        until_open(&server, 4);
    }
}

#[test]
fn a_panic_while_a_connection_is_set_up_frees_its_place() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder().max_connections(1));
        let no_codec = || -> LinesCodec { panic!("on purpose") };
        let mut servers = vec![
            serve(builder.clone(), |_| -> Flux<String> {
                panic!("on purpose")
            }),
            builder
                .clone()
                .respond(no_codec, |line| line)
                .block()
                .unwrap(),
        ];
        let bare = |_, _| -> std::future::Ready<io::Result<()>> { panic!("on purpose") };
        servers.extend(builder.serve_tcp(bare).block().ok());
        for server in servers.iter().flat_map(|server| [server; 2]) {
            assert!(Socket::to(server).rest().is_empty());
            assert_eq!(reasons.next().kind(), ErrorKind::Panicked);
        }
    }
}

/// Closing on the unread requests would reset the connection, and destroy the replies on their way.
#[test]
fn replies_outlive_a_close_that_leaves_requests_unread() {
    for topology in topologies() {
        let server = serve(topology.builder(), |connection| {
            connection
                .inbound()
                .take(1)
                .map(|line| line.repeat(1 << 20))
        });
        let socket = Socket::to(&server);
        socket.send(&"x\n".repeat(20_000));
        until_open(&server, 1);
        assert!(socket.rest() == ["x".repeat(1 << 20)]);
    }
}

#[test]
fn a_reset_is_cancelled() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder());
        let server = echo(builder);
        let mut socket = Socket::to(&server);
        assert_eq!(socket.ask("hi"), "hi");
        SockRef::from(socket.stream())
            .set_linger(Some(ms(0)))
            .unwrap();
        drop(socket);
        let reason = reasons.next();
        assert_eq!(reason.kind(), ErrorKind::Cancelled);
        assert_eq!(
            io::Error::from(reason).kind(),
            io::ErrorKind::ConnectionReset
        );
        until_open(&server, 0);
    }
}

#[test]
fn an_inbound_that_outlives_its_connection_fails() {
    for topology in topologies() {
        let (gate, (sender, escaped)) = (Gate::new(), mpsc::channel());
        let held = gate.clone();
        let server = serve(topology.builder(), move |connection| {
            sender.send(connection.inbound()).unwrap();
            let held = held.clone();
            Flux::just("bye".to_owned()).map_async(move |line| held.pass(line))
        });
        let socket = Socket::to(&server);
        let inbound = escaped.recv().unwrap();
        let reader = std::thread::spawn(|| inbound.count().block());
        gate.open();
        assert_eq!(socket.rest(), ["bye"]);
        assert_eq!(
            reader.join().unwrap().unwrap_err().kind(),
            ErrorKind::Cancelled
        );
    }
}

#[test]
fn disposed_workers_close_the_connection_with_that_reason() {
    let workers = schedulers::new_parallel("gone").build().unwrap();
    let (builder, reasons) = Reasons::of(Topology::Single.builder().workers(&workers));
    let server = echo(builder);
    let mut socket = Socket::to(&server);
    assert_eq!(socket.ask("hi"), "hi");
    workers.dispose();
    assert!(socket.rest().is_empty());
    assert_eq!(reasons.next().kind(), ErrorKind::Disposed);
}

#[test]
fn a_reason_goes_to_the_hook_by_default() {
    in_own_process("closing::a_reason_goes_to_the_hook_by_default", &[], || {
        let (sender, errors) = mpsc::channel();
        hooks::on_error_dropped(move |error| sender.send(error.to_string()).unwrap());
        let server = serve(Topology::Multi.builder(), |_| Flux::error("no database"));
        let socket = Socket::to(&server);
        let expected = format!(
            "closed {}: no database",
            socket.stream().local_addr().unwrap()
        );
        assert_eq!(errors.recv_timeout(PATIENCE).unwrap(), expected);
    });
}
