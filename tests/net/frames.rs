//! Codecs, order and flushing.

use std::io::{self, Read};
use std::thread;

use tokio_flux::net::codec::{Decoder, Encoder, LengthDelimitedCodec, LinesCodec};
use tokio_flux::net::{Bytes, BytesMut, Client, RawCodec};
use tokio_flux::{ErrorKind, Flux};

use crate::support::*;

#[test]
fn pipelined_replies_keep_their_order_on_each_connection() {
    let (frames, text) = numbers(20_000);
    for topology in topologies() {
        let server = echo(topology.builder());
        thread::scope(|scope| {
            for _ in 0..4 {
                let socket = Socket::to(&server);
                let writer = Socket(io::BufReader::new(socket.stream().try_clone().unwrap()));
                let (frames, text) = (&frames, &text);
                scope.spawn(move || (writer.send(text), writer.half_close()));
                scope.spawn(move || assert!(socket.rest() == *frames));
            }
        });
    }
}

/// The handler looks at the client's socket between its frames.
#[test]
fn frames_are_flushed_when_the_pipeline_waits_and_not_before() {
    for topology in topologies().filter(|topology| !topology.has_workers()) {
        let gate = Gate::new();
        let held = gate.clone();
        let server = topology.builder().respond(LinesCodec::new, move |line| {
            if line == "last" {
                held.pass_blocking();
            }
            line
        });
        let server = server.block().unwrap();
        let socket = Socket::to(&server);
        socket.send("a\nb\nlast\n");
        gate.await_arrival();
        let (mut stream, mut replies) = (socket.stream(), [0; 64]);
        stream.set_nonblocking(true).unwrap();
        let early = stream.read(&mut replies).unwrap_err();
        assert_eq!(early.kind(), io::ErrorKind::WouldBlock);

        gate.open();
        stream.set_nonblocking(false).unwrap();
        let read = stream.read(&mut replies).unwrap();
        assert_eq!(&replies[..read], b"a\nb\nlast\n");
    }
}

#[test]
fn a_reply_does_not_wait_for_the_next_request_to_be_handled() {
    for topology in topologies() {
        let gate = Gate::new();
        let server = serve(topology.builder(), move |connection| {
            let gate = gate.clone();
            connection.inbound().map_async(move |line| {
                let gate = gate.clone();
                async move {
                    if line == "slow" {
                        gate.pass(line).await
                    } else {
                        line
                    }
                }
            })
        });
        assert_eq!(Socket::to(&server).ask("quick\nslow"), "quick");
    }
}

#[tokio::test]
async fn binary_frames_of_every_size_arrive_whole() {
    let frame = |size| (0..size).map(|_| fastrand::u8(..)).collect::<Bytes>();
    let frames = [0, 1, 16 << 10, 7, (1 << 20) - 4, 100_000].map(frame);
    for topology in topologies() {
        let server = topology
            .builder()
            .respond(LengthDelimitedCodec::new, BytesMut::freeze);
        let server = server.await.unwrap();
        let client = Client::new(server.local_addr());
        let connection =
            client.connect(LengthDelimitedCodec::new(), Flux::from_iter(frames.clone()));
        let replies = connection.await.unwrap().inbound().collect_list().await;
        assert!(replies.unwrap() == frames);
    }
}

#[tokio::test]
async fn raw_bytes_are_never_over_the_frame_limit() {
    let (_, text) = numbers(10_000);
    for topology in topologies() {
        let builder = topology.builder().max_frame_size(100);
        let server = builder.respond(RawCodec::new, |bytes| bytes).await.unwrap();
        let client = Client::new(server.local_addr());
        let connection = client.connect(RawCodec::new(), Flux::just(text.clone()));
        let replies = connection.await.unwrap().inbound().collect_list().await;
        assert!(replies.unwrap().concat() == text.as_bytes());
    }
}

/// Keeps the start of a line to itself, and ends each reply as the last request ended.
#[derive(Default)]
struct Mimic {
    line: Vec<u8>,
    has_return: bool,
}

impl Decoder for Mimic {
    type Item = String;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<String>> {
        while !buffer.is_empty() {
            match buffer.split_to(1)[0] {
                b'\n' => {
                    self.has_return = self.line.pop_if(|last| *last == b'\r').is_some();
                    return Ok(Some(self.line.drain(..).map(char::from).collect()));
                }
                b'!' => panic!("in decode"),
                byte => self.line.push(byte),
            }
        }
        Ok(None)
    }
}

impl Encoder<String> for Mimic {
    type Error = io::Error;

    fn encode(&mut self, line: String, buffer: &mut BytesMut) -> io::Result<()> {
        buffer.extend_from_slice(line.as_bytes());
        assert!(line != "panic", "in encode");
        if line == "fail" {
            return Err(io::Error::other("in encode"));
        }
        buffer.extend_from_slice(if self.has_return { b"\r\n" } else { b"\n" });
        Ok(())
    }
}

#[test]
fn one_codec_reads_and_writes() {
    for topology in topologies() {
        let server = topology.builder().respond(Mimic::default, |line| line);
        let server = server.block().unwrap();
        let mut socket = Socket::to(&server);
        assert_eq!([socket.ask("a\r"), socket.ask("b")], ["a\r", "b"]);
    }
}

#[test]
fn a_codec_that_fails_loses_no_earlier_reply_and_writes_no_half_frame() {
    let hoarded = "x".repeat(200);
    for topology in topologies() {
        let (builder, reasons) = Reasons::of(topology.builder().max_frame_size(100));
        let server = builder
            .respond(Mimic::default, |line| line)
            .block()
            .unwrap();
        for (request, kind, why) in [
            ("!", ErrorKind::Panicked, "in decode"),
            ("panic", ErrorKind::Panicked, "in encode"),
            ("fail", ErrorKind::Failed, "in encode"),
            (&hoarded, ErrorKind::Failed, "max_frame_size"),
        ] {
            let socket = Socket::to(&server);
            socket.send(&format!("a\n{request}\nb\n"));
            assert_eq!(socket.rest(), ["a"]);
            let reason = reasons.next();
            assert_eq!(reason.kind(), kind);
            assert!(reason.to_string().contains(why), "{reason}");
        }
    }
}
