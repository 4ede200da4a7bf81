//! `AsyncRead`, `AsyncWrite` and `Sink`.

use std::io;

use futures::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter, duplex};
use tokio_flux::prelude::*;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};
use tokio_util::io::StreamReader;

use crate::support::{endless, in_time};

#[tokio::test]
async fn a_file_is_copied_through_another_thread() {
    let directory = tempfile::tempdir().unwrap();
    let (from, to) = (directory.path().join("from"), directory.path().join("to"));
    let text: String = (0..50_000).map(|n| format!("line {n}\n")).collect();
    std::fs::write(&from, &text).unwrap();

    let bytes = Flux::from_reader(tokio::fs::File::open(from).await.unwrap())
        .publish_on(schedulers::parallel())
        .do_on_next(|chunk| assert!(chunk.len() <= 16 * 1024))
        .map(|chunk| chunk.to_ascii_uppercase())
        .write_to(tokio::fs::File::create(&to).await.unwrap());
    assert_eq!(bytes.await.unwrap(), text.len() as u64);
    assert_eq!(std::fs::read_to_string(to).unwrap(), text.to_uppercase());
}

#[tokio::test]
async fn an_io_error_keeps_its_kind_through_a_flux_and_a_reader() {
    let reset = io::Error::from(io::ErrorKind::ConnectionReset);
    let source = Flux::just(&b"start"[..]).concat_with(Flux::error(reset));
    let reader = StreamReader::new(source.into_stream_with(io::Error::from));
    let mut chunks = Flux::from_reader(reader).into_stream_with(io::Error::from);
    assert_eq!(chunks.next().await.unwrap().unwrap(), "start");
    let error = chunks.next().await.unwrap().unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    assert!(chunks.next().await.is_none());
}

#[tokio::test]
async fn a_writer_is_flushed_while_the_flux_waits_and_shut_down_at_its_end() {
    let (sender, receiver) = tokio::sync::mpsc::channel(1);
    let (near, mut far) = duplex(64);
    // Borrowed, so that only a shutdown can end the far side.
    let mut near = BufWriter::new(near);
    let read = async {
        sender.send("hello").await.unwrap();
        far.read_exact(&mut [0; 5]).await.unwrap();
        drop(sender);
        far.read_to_end(&mut Vec::new()).await.unwrap()
    };
    let write = Flux::from_receiver(receiver).write_to(&mut near);
    let (written, rest) = in_time(async { tokio::join!(write, read) }).await;
    assert_eq!((written.unwrap(), rest), (5, 0));
}

#[tokio::test]
async fn a_flux_that_fails_writes_what_came_before_and_leaves_the_writer_open() {
    let (mut near, mut far) = duplex(64);
    let words = Flux::just("before, ").concat_with(Flux::error("lost"));
    let error = words.write_to(&mut near).await.unwrap_err();
    assert_eq!(error.to_string(), "lost");
    near.write_all(b"after").await.unwrap();
    drop(near);
    let mut text = String::new();
    far.read_to_string(&mut text).await.unwrap();
    assert_eq!(text, "before, after");
}

#[tokio::test]
async fn a_writer_that_fails_cancels_the_flux() {
    let (numbers, stopped) = endless();
    let (near, _) = duplex(64);
    let written = numbers.map(u64::to_be_bytes).write_to(near).await;
    let error = io::Error::from(written.unwrap_err());
    assert_eq!(error.kind(), io::ErrorKind::BrokenPipe);
    in_time(stopped.cancelled()).await;
}

#[tokio::test(start_paused = true)]
async fn a_stalled_writer_stops_the_source() {
    let (near, _far) = duplex(1024);
    let chunks = Flux::range(0, 1_000).map(|n| {
        assert!(n < 16, "the source ran ahead");
        [0_u8; 1024]
    });
    let hour = std::time::Duration::from_secs(3600);
    let stalled = tokio::time::timeout(hour, chunks.write_to(near));
    assert!(stalled.await.is_err());
}

#[tokio::test]
async fn frames_go_to_a_sink_and_come_from_a_stream() {
    let (near, far) = duplex(4);
    // Spawned, since a `&str` in a future is what can keep it from being `Send`.
    let write = tokio::spawn(async {
        let words = Flux::from_iter(["one", "two", "three"]).map(|word| word.trim());
        let sink = FramedWrite::new(near, LinesCodec::new());
        words.forward(sink).await?;
        let words = Flux::just("four").map(|word| word.trim());
        words.write_to(tokio::io::sink()).await
    });
    let lines = FramedRead::new(far, LinesCodec::new()).try_into_flux();
    assert_eq!(lines.collect_list().await.unwrap(), ["one", "two", "three"]);
    assert_eq!(write.await.unwrap().unwrap(), 4);
}
