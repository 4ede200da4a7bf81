//! Listening, the limit on connections, and their spread.

use std::io;

use tokio::io::AsyncWriteExt;
use tokio_flux::ErrorKind;
use tokio_flux::net::{RawCodec, Server, ServerBuilder};

use crate::support::*;

#[test]
fn a_limit_of_one_connection_serves_a_thousand_clients_in_turn() {
    for topology in topologies() {
        let server = echo(topology.builder().max_connections(1));
        for request in numbers(1000).0 {
            assert_eq!(Socket::to(&server).ask(&request), request);
        }
        until_open(&server, 0);
    }
}

/// They are more than the 128 of Tokio's own backlog, and the clients connect one by one.
#[test]
fn clients_over_the_limit_wait_in_the_backlog() {
    for topology in topologies() {
        let server = echo(topology.builder().max_connections(2));
        let count = if cfg!(target_os = "linux") { 200 } else { 100 };
        let sockets: Vec<_> = (0..count).map(|_| Socket::to(&server)).collect();
        for mut socket in sockets {
            assert_eq!(socket.ask("hi"), "hi");
            // A closing connection may be counted on its old reactor and its heir on another.
            assert!(server.connections().iter().all(|&open| open <= 2));
        }
    }
}

/// Taken in turn, all that stay open would land on one of the four.
#[test]
fn connections_stay_even_when_every_fourth_stays_open() {
    for topology in topologies() {
        let server = echo(topology.builder());
        let mut kept = Vec::new();
        for index in 0..160 {
            let mut socket = Socket::to(&server);
            assert_eq!(socket.ask("hi"), "hi");
            kept.extend(Some(socket).filter(|_| index % 4 == 0));
            until_open(&server, kept.len());
        }
        let even: &[usize] = if topology.is_multi() { &[10; 4] } else { &[40] };
        assert_eq!(server.connections(), even);
    }
}

#[test]
fn the_default_is_a_sub_reactor_for_each_core() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let server = echo(Server::builder(" localhost:0\r\n"));
    assert_eq!(server.connections(), vec![0; cores]);
    assert_eq!(Socket::to(&server).ask("hi"), "hi");
}

#[test]
fn nodelay_can_be_turned_off() {
    let builder = Topology::Single.builder().nodelay(false);
    let server = builder.serve_tcp(|mut socket, _| async move {
        let line = format!("{}\n", socket.nodelay()?);
        socket.write_all(line.as_bytes()).await
    });
    assert_eq!(Socket::to(&server.block().unwrap()).rest(), ["false"]);
}

fn refusal(builder: ServerBuilder) -> tokio_flux::Error {
    let server = builder.respond(RawCodec::new, |bytes| bytes);
    server.block().unwrap_err()
}

#[test]
fn an_address_that_cannot_be_used_is_named() {
    let taken = echo(Topology::Single.builder());
    let error = refusal(Server::builder(taken.local_addr()));
    let start = format!("cannot listen on \"{}\": ", taken.local_addr());
    assert!(error.to_string().starts_with(&start), "{error}");
    assert_eq!(io::Error::from(error).kind(), io::ErrorKind::AddrInUse);

    let error = refusal(Server::builder("8080")).to_string();
    assert_eq!(error, "cannot listen on \"8080\": invalid socket address");
}

#[test]
fn a_setting_out_of_range_is_named() {
    let builder = || Topology::Multi.builder();
    for (builder, setting) in [
        (builder().sub_reactors(0), "sub_reactors"),
        (builder().sub_reactors(usize::MAX), "sub_reactors"),
        (builder().max_connections(0), "max_connections"),
        (builder().backlog(0), "backlog"),
        (builder().max_frame_size(0), "max_frame_size"),
        (builder().idle_timeout(ms(0)), "idle_timeout"),
        (builder().write_timeout(ms(0)), "write_timeout"),
        (builder().name("a\0b"), "name"),
    ] {
        let error = refusal(builder);
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().starts_with(setting), "{error}");
    }
}

#[test]
fn the_largest_settings_work() {
    let forever = std::time::Duration::MAX;
    let builder = Topology::Workers.builder().max_connections(usize::MAX);
    let builder = builder.backlog(u32::MAX).max_frame_size(usize::MAX);
    let server = echo(builder.idle_timeout(forever).write_timeout(forever));
    assert_eq!(Socket::to(&server).ask("hi"), "hi");
    assert!(futures::executor::block_on(server.shutdown_gracefully(forever)).is_clean());
}
