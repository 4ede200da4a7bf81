//! Clients that are slow, silent or send too much.

use std::io::{self, Read};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use tokio_flux::net::BytesMut;
use tokio_flux::net::codec::{Decoder, Encoder, LinesCodec};
use tokio_flux::{ErrorKind, Flux, Mono};

use crate::support::*;

/// More than the kernel's buffers, both ways, and a connection's own can hold.
const TOO_MUCH: usize = 128 << 20;

#[test]
fn a_client_that_never_reads_is_held_back_and_then_closed() {
    // So large that the 256 of a hop would be too much.
    let request = "x".repeat(1_000_000) + "\n";
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder().write_timeout(ms(500)));
        let server = echo(builder);
        let (deaf, mut other) = (Socket::to(&server), Socket::to(&server));
        thread::scope(|scope| {
            let flood = scope.spawn(|| {
                let mut requests = 0..TOO_MUCH / request.len();
                requests.find_map(|_| deaf.try_send(&request).err())
            });
            while !flood.is_finished() {
                assert_eq!(other.ask("hi"), "hi");
                thread::sleep(ms(1));
            }
            let error = flood
                .join()
                .unwrap()
                .expect("the server read without bound");
            assert_ne!(error.kind(), io::ErrorKind::WouldBlock);
        });
        let reason = reasons.next();
        assert_eq!(reason.kind(), ErrorKind::Timeout);
        assert_eq!(
            reason.to_string(),
            "the peer read nothing within write_timeout (500ms)"
        );
        until_open(&server, 1);
    }
}

#[test]
fn room_in_the_kernels_buffer_does_not_put_the_write_timeout_off() {
    let limit = ms(2400);
    let (builder, reasons) = Reasons::of(Topology::Single.builder().write_timeout(limit));
    let (made, times) = mpsc::channel();
    let server = serve(builder, move |_| {
        let made = made.clone();
        let frames = Flux::from_iter(std::iter::repeat("x".repeat(16 << 10)));
        frames.do_on_next(move |_| _ = made.send(Instant::now()))
    });
    let _deaf = Socket::to(&server);
    assert_eq!(reasons.next().kind(), ErrorKind::Timeout);
    // The writer looks eight times within the limit. A look that finds room has to use all of it.
    let times: Vec<_> = times.try_iter().collect();
    let waits = times
        .windows(2)
        .filter(|pair| pair[1] - pair[0] > limit / 9);
    assert!(waits.count() <= 3);
}

#[test]
fn an_endless_flux_runs_no_further_ahead_than_its_socket_allows() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder().write_timeout(ms(200)));
        let made = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&made);
        let server = serve(builder, move |_| {
            let count = Arc::clone(&count);
            let frames = Flux::from_iter(std::iter::repeat("x".repeat(16 << 10)));
            frames.do_on_next(move |frame| _ = count.fetch_add(frame.len(), Relaxed))
        });
        let _deaf = Socket::to(&server);
        assert_eq!(reasons.next().kind(), ErrorKind::Timeout);
        assert!(made.load(Relaxed) < TOO_MUCH / 4);
        drop(server);
        eventually("the Flux is dropped", || Arc::strong_count(&made) == 1);
    }
}

#[test]
fn a_blocked_worker_holds_its_client_back_by_bytes() {
    let (decoded, gate) = (Arc::new(AtomicUsize::new(0)), Gate::new());
    let (count, held) = (Arc::clone(&decoded), gate.clone());
    let codec = move || Counting(Arc::clone(&count));
    let builder = Topology::Workers.builder();
    let server = builder
        .respond(codec, move |_| held.pass_blocking())
        .block()
        .unwrap();
    let socket = Socket::to(&server);
    socket.stream().set_write_timeout(Some(ms(200))).unwrap();
    let flood = "x".repeat(Counting::FRAME);
    assert!((0..TOO_MUCH / flood.len()).any(|_| socket.try_send(&flood).is_err()));
    gate.await_arrival();
    assert!(decoded.load(Relaxed) <= 2);
    gate.open();
}

/// Counts frames of a fixed size, and writes nothing.
struct Counting(Arc<AtomicUsize>);

impl Counting {
    const FRAME: usize = 100_000;
}

impl Decoder for Counting {
    type Item = BytesMut;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<BytesMut>> {
        let frame = (buffer.len() >= Self::FRAME).then(|| buffer.split_to(Self::FRAME));
        Ok(frame.inspect(|_| _ = self.0.fetch_add(1, Relaxed)))
    }
}

impl Encoder<()> for Counting {
    type Error = io::Error;

    fn encode(&mut self, (): (), _: &mut BytesMut) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn requests_are_read_while_an_endless_flux_keeps_the_socket_full() {
    for topology in topologies() {
        let (sender, counts) = flume::unbounded();
        let server = serve(topology.builder(), move |connection| {
            let sender = sender.clone();
            let requests = connection.inbound().take(200).count();
            requests.subscribe(move |count| _ = sender.send(count));
            Flux::from_iter(std::iter::repeat("x".repeat(16 << 10)))
        });
        let socket = Socket::to(&server);
        numbers(200)
            .0
            .iter()
            .for_each(|n| socket.send(&format!("{n}\n")));
        eventually("all are read", || {
            socket.stream().read_exact(&mut [0; 64 << 10]).unwrap();
            counts.try_recv() == Ok(200)
        });
    }
}

/// It frees too little of the server's buffer for the socket to be called writable in time.
#[test]
fn a_slow_reader_is_not_a_stalled_one() {
    let builder = Topology::Single.builder().write_timeout(ms(1500));
    let (builder, reasons) = Reasons::of(builder.idle_timeout(ms(1500)));
    let server = serve(builder, |_| {
        Flux::from_iter(std::iter::repeat("x".repeat(1000)))
    });
    let socket = Socket::to(&server);
    for _ in 0..150 {
        socket.stream().read_exact(&mut [0; 8 << 10]).unwrap();
        thread::sleep(ms(20));
    }
    reasons.assert_none();
}

#[test]
fn a_client_that_is_silent_or_never_finishes_a_frame_is_closed() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder().idle_timeout(ms(300)));
        let (server, start) = (echo(builder), Instant::now());
        let (silent, dripping) = (Socket::to(&server), Socket::to(&server));
        thread::scope(|scope| {
            // It goes on to the end, so the server has to stop listening to it too.
            scope.spawn(|| eventually("a write fails", || dripping.try_send("x").is_err()));
            assert!(silent.rest().is_empty());
            assert!(start.elapsed() >= ms(300));
        });
        for reason in [reasons.next(), reasons.next()] {
            assert_eq!(reason.kind(), ErrorKind::Timeout);
            let expected = "no whole frame came or went within idle_timeout (300ms)";
            assert_eq!(reason.to_string(), expected);
        }
        until_open(&server, 0);
    }
}

/// Each case lasts twice the limit. They run side by side.
#[test]
fn a_connection_is_not_idle_while_frames_come_or_go_or_its_handler_works() {
    thread::scope(|scope| {
        for topology in topologies() {
            let builder = move || topology.builder().idle_timeout(ms(1000));
            scope.spawn(move || {
                let server = serve(builder(), |connection| {
                    connection.inbound().count().map(|n| n.to_string()).flux()
                });
                let socket = Socket::to(&server);
                for _ in 0..40 {
                    socket.send("\n");
                    thread::sleep(ms(50));
                }
                socket.half_close();
                assert_eq!(socket.rest(), ["40"]);
            });
            scope.spawn(move || {
                let ticks = |_| Flux::interval(ms(50)).take(40).map(|n| n.to_string());
                assert_eq!(Socket::to(&serve(builder(), ticks)).rest(), numbers(40).0);
            });
            scope.spawn(move || {
                let server = serve(builder(), |connection| {
                    let slow = |line| Mono::delay(ms(2000)).map(|()| line);
                    connection.inbound().concat_map(slow)
                });
                assert_eq!(Socket::to(&server).ask("slow"), "slow");
            });
        }
    });
}

#[test]
fn a_handler_that_hangs_is_cancelled_once_its_client_has_left() {
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder().idle_timeout(ms(200)));
        let server = serve(builder, |connection| {
            connection.inbound().map_async(|_| std::future::pending())
        });
        Socket::to(&server).send("hang\nunread\n");
        assert_eq!(reasons.next().kind(), ErrorKind::Timeout);
        until_open(&server, 0);
    }
}

#[test]
fn a_frame_over_the_limit_closes_only_its_connection() {
    let (fits, over) = ("x".repeat(99), "x".repeat(100));
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder().max_frame_size(100));
        let server = echo(builder);
        let mut other = Socket::to(&server);
        for last in [format!("{over}\n"), over.repeat(50)] {
            let socket = Socket::to(&server);
            socket.send(&format!("a\n{fits}\n{fits}\n{last}"));
            assert_eq!(socket.rest(), ["a", &fits, &fits]);
            let reason = reasons.next().to_string();
            assert_eq!(reason, "a frame is over max_frame_size (100 bytes)");
        }
        assert_eq!(other.ask("hi"), "hi");
    }
}

#[test]
fn a_codec_with_no_limit_of_its_own_has_one_by_default() {
    let (builder, reasons) = Reasons::of(Topology::Multi.builder());
    let server = builder
        .respond(LinesCodec::new, |line| line)
        .block()
        .unwrap();
    let socket = Socket::to(&server);
    socket.send(&"x".repeat((1 << 20) + 1));
    assert!(socket.rest().is_empty());
    assert!(reasons.next().to_string().contains("1048576 bytes"));
}
