//! The client.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use futures::StreamExt;
use tokio_flux::net::codec::LinesCodec;
use tokio_flux::net::{Client, Connection, Peer};
use tokio_flux::{Context, Error, ErrorKind, Flux, Publisher};

use crate::support::*;

fn connect<P: Publisher<Item = String>>(
    client: &Client,
    outbound: Flux<String, P>,
) -> Result<Connection<String>, Error> {
    client.connect(LinesCodec::new(), outbound).block()
}

/// A listener whose clients are connected, but never read from or written to.
fn deaf_listener() -> (TcpListener, Client) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Client::new(listener.local_addr().unwrap());
    (listener, client)
}

/// They are more than the buffers hold, so it has to read while it writes.
#[test]
fn it_writes_and_reads_at_once() {
    let frame = |n: usize| format!("{n:04}").repeat(4000);
    for topology in topologies() {
        let server = echo(topology.builder());
        let client = Client::new(server.local_addr());
        let connection = connect(&client, Flux::range(0, 1000).map(frame)).unwrap();
        assert_eq!(connection.peer_addr(), server.local_addr());
        let in_order = move |n, reply| n + usize::from(reply == frame(n));
        assert_eq!(
            connection.inbound().fold(0, in_order).block().unwrap(),
            1000
        );
    }
}

#[test]
fn the_outbound_flux_runs_in_the_connections_context() {
    let server = echo(Topology::Single.builder());
    let peer = Flux::just(()).map(|()| Context::current().get::<Peer>().unwrap().0.to_string());
    let connection = connect(&Client::new(server.local_addr()), peer).unwrap();
    assert_eq!(connection.context().get(), Some(&Peer(server.local_addr())));
    let replies = connection.inbound().collect_list().block().unwrap();
    assert_eq!(replies, [server.local_addr().to_string()]);
}

#[test]
fn dropping_the_connection_closes_it_and_cancels_the_outbound() {
    let server = echo(Topology::Single.builder());
    let captured = Arc::new(());
    let held = Arc::clone(&captured);
    let outbound = Flux::never().map(move |()| format!("{held:?}"));
    let connection = connect(&Client::new(server.local_addr()), outbound).unwrap();
    until_open(&server, 1);
    drop(connection);
    until_open(&server, 0);
    eventually("the Flux is dropped", || Arc::strong_count(&captured) == 1);
}

#[test]
fn a_server_that_closes_completes_the_inbound() {
    let server = serve(Topology::Single.builder(), |_| Flux::just("bye".to_owned()));
    let connection = connect(&Client::new(server.local_addr()), Flux::never()).unwrap();
    assert_eq!(
        connection.inbound().collect_list().block().unwrap(),
        ["bye"]
    );
}

#[test]
fn a_failure_on_either_side_reaches_the_reader() {
    let (_listener, client) = deaf_listener();
    let failure = |client: Client, outbound: Flux<String>| {
        let connection = connect(&client, outbound).unwrap();
        connection
            .inbound()
            .count()
            .block()
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        failure(client.clone(), Flux::error("no input").boxed()),
        "no input"
    );
    for outbound in [Flux::empty().boxed(), Flux::never().boxed()] {
        assert!(failure(client.clone().idle_timeout(ms(50)), outbound).contains("idle_timeout"));
    }
    let endless = Flux::from_iter(std::iter::repeat("x".repeat(1000))).boxed();
    assert!(failure(client.write_timeout(ms(50)), endless).contains("write_timeout"));

    let server = echo(Topology::Single.builder());
    let client = Client::new(server.local_addr()).max_frame_size(4);
    assert!(failure(client, Flux::just("long".to_owned()).boxed()).contains("max_frame_size"));
}

#[tokio::test]
async fn frames_that_have_arrived_come_before_a_failure() {
    let server = Topology::Single
        .builder()
        .respond(LinesCodec::new, |line| line);
    let server = server.await.unwrap();
    let (requests, outbound) = futures::channel::mpsc::unbounded();
    let client = Client::new(server.local_addr());
    let connection = client.connect(LinesCodec::new(), Flux::from_try_stream(outbound));
    let mut replies = connection.await.unwrap().inbound().into_stream();
    requests.unbounded_send(Ok("a\nb")).unwrap();
    assert_eq!(replies.next().await.unwrap().unwrap(), "a");
    requests.unbounded_send(Err("no input")).unwrap();
    while !requests.is_closed() {
        tokio::task::yield_now().await;
    }
    assert_eq!(replies.next().await.unwrap().unwrap(), "b");
    assert_eq!(
        replies.next().await.unwrap().unwrap_err().to_string(),
        "no input"
    );
}

#[test]
fn a_refusal_names_the_address_and_keeps_its_cause() {
    // Bound and not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let client = Client::new(address);
    let error = connect(&client, Flux::empty()).unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with(&format!("cannot connect to \"{address}\": "))
    );
    assert_eq!(
        io::Error::from(error).kind(),
        io::ErrorKind::ConnectionRefused
    );

    let error = connect(&client.connect_timeout(ms(0)), Flux::empty()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
}

/// Linux does not answer a client when the backlog is full.
#[cfg(target_os = "linux")]
#[test]
fn connecting_has_a_time_limit() {
    let server = echo(Topology::Single.builder().max_connections(1).backlog(1));
    let client = Client::new(server.local_addr()).connect_timeout(ms(200));
    let attempts = (0..10).map(|_| connect(&client, Flux::never()));
    let error = attempts.collect::<Result<Vec<_>, _>>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert!(error.to_string().ends_with("connect_timeout (200ms)"));
}
