//! Stopping a server.

use std::sync::Arc;
use std::thread;

use futures::executor::block_on;
use tokio_flux::net::Server;
use tokio_flux::net::codec::LinesCodec;
use tokio_flux::{Flux, Mono};

use crate::support::*;

fn gated(topology: Topology, gate: &Gate) -> Server {
    let gate = gate.clone();
    serve(topology.builder(), move |connection| {
        let gate = gate.clone();
        let reply = move |line: String| gate.pass(line.repeat(100_000));
        connection.inbound().map_async(reply)
    })
}

#[test]
fn ten_requests_in_flight_get_ten_whole_replies() {
    for topology in topologies() {
        let gate = Gate::new();
        let server = gated(topology, &gate);
        let (idle, sockets) = (Socket::to(&server), [(); 10].map(|()| Socket::to(&server)));
        for (index, socket) in sockets.iter().enumerate() {
            socket.send(&format!("{index}\n"));
            gate.await_arrival();
        }
        let stopped = server.shutdown_gracefully(PATIENCE);
        assert!(idle.rest().is_empty());
        gate.open();
        for (index, socket) in sockets.into_iter().enumerate() {
            assert!(socket.rest() == [index.to_string().repeat(100_000)]);
        }
        assert!(block_on(stopped).is_clean());
    }
}

/// The reactor or the worker is blocked, so the later requests are unread and may be unaccepted.
#[test]
fn whole_requests_that_have_arrived_are_answered_and_half_a_one_is_not() {
    for topology in topologies() {
        let gate = Gate::new();
        let held = gate.clone();
        let server = topology.builder().respond(LinesCodec::new, move |line| {
            held.pass_blocking();
            line
        });
        let server = server.block().unwrap();
        let first = Socket::to(&server);
        first.send("first\n");
        gate.await_arrival();
        let (frames, text) = numbers(100);
        let later = [(); 10].map(|()| Socket::to(&server));
        later
            .iter()
            .for_each(|socket| socket.send(&format!("{text}half")));

        let stopped = server.shutdown_gracefully(PATIENCE);
        gate.open();
        assert_eq!(first.rest(), ["first"]);
        later
            .into_iter()
            .for_each(|socket| assert_eq!(socket.rest(), frames));
        assert!(block_on(stopped).is_clean());
    }
}

#[test]
fn clients_that_wait_for_a_place_are_answered_in_turn() {
    for topology in topologies() {
        let server = echo(topology.builder().max_connections(1));
        let mut first = Socket::to(&server);
        assert_eq!(first.ask("first"), "first");
        let waiting = [(); 3].map(|()| Socket::to(&server));
        waiting.iter().for_each(|socket| socket.send("waiting\n"));

        let stopped = server.shutdown_gracefully(PATIENCE);
        assert!(first.rest().is_empty());
        for socket in waiting {
            assert_eq!(socket.rest(), ["waiting"]);
        }
        assert!(block_on(stopped).is_clean());
    }
}

#[test]
fn a_client_that_keeps_requests_in_flight_does_not_hold_the_server_up() {
    for topology in topologies() {
        let server = serve(topology.builder(), |connection| {
            let slow = |line| Mono::delay(ms(2)).map(|()| line);
            connection.inbound().concat_map(slow)
        });
        let mut socket = Socket::to(&server);
        assert_eq!(socket.ask("a\na\na\na"), "a");
        let client = thread::spawn(move || {
            while socket.line().is_some() {
                socket.send("a\n");
            }
        });
        assert!(block_on(server.shutdown_gracefully(PATIENCE)).is_clean());
        client.join().unwrap();
    }
}

#[test]
fn at_the_limit_the_rest_are_cancelled_and_counted() {
    for topology in topologies() {
        let gate = Gate::new();
        let server = gated(topology, &gate);
        let sockets = [(); 3].map(|()| Socket::to(&server));
        for socket in &sockets {
            socket.send("stuck\n");
            gate.await_arrival();
        }
        assert_eq!(block_on(server.shutdown_gracefully(ms(50))).cancelled, 3);
        sockets
            .into_iter()
            .for_each(|socket| assert!(socket.rest().is_empty()));
    }
}

#[test]
fn the_limit_holds_while_a_handler_blocks_its_thread() {
    for topology in topologies() {
        let gate = Gate::new();
        let held = gate.clone();
        let server = serve(topology.builder(), move |_| {
            held.pass_blocking();
            Flux::never()
        });
        let socket = Socket::to(&server);
        gate.await_arrival();
        assert_eq!(block_on(server.shutdown_gracefully(ms(50))).cancelled, 1);
        gate.open();
        assert!(socket.rest().is_empty());
    }
}

#[tokio::test]
async fn dropping_a_server_cancels_everything_and_completes_no_inbound() {
    for topology in topologies() {
        let (sender, signals) = flume::unbounded();
        let captured = Arc::new(sender);
        let sender = Arc::clone(&captured);
        let server = topology
            .builder()
            .serve(LinesCodec::new, move |connection| {
                let (on_next, on_end) = (Arc::clone(&sender), Arc::clone(&sender));
                let inbound = connection
                    .inbound()
                    .do_on_next(move |_| _ = on_next.send("frame"));
                inbound
                    .count()
                    .map(move |_| format!("{:?}", on_end.send("end")))
                    .flux()
            });
        let server = server.await.unwrap();
        let socket = Socket::to(&server);
        socket.send("upload\n");
        assert_eq!(signals.recv_timeout(PATIENCE), Ok("frame"));
        drop(server);
        assert!(socket.rest().is_empty());
        eventually("the handler is dropped", || {
            Arc::strong_count(&captured) == 1
        });
        assert!(signals.is_empty());
    }
}
