//! Reading on the reactor for a handler that is on another thread.
//!
//! `publish_on` would do it, but counts only frames: with 256 on their way to the worker and 256 on
//! their way back, a client that sends large ones and never reads would hold hundreds of megabytes.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use tokio::sync::mpsc;
use tokio_util::codec::Decoder;
use tokio_util::task::AbortOnDropHandle;

use super::errors::closed_error;
use super::give_way::give_way;
use super::link::Link;
use super::reader::Reader;
use crate::{BoxError, Error, Flux};

/// How far the reactor reads before it looks whether the handler and the peer are keeping up.
const WINDOW_FRAMES: usize = 32;
const WINDOW_BYTES: usize = 32 << 10;
/// About what it costs a reactor to go to sleep and be woken.
const PATIENCE: Duration = Duration::from_micros(20);

/// Completion is sent too, so that a reactor that has vanished is not taken for it.
type Signal<T> = Option<Result<T, Error>>;

/// Reads in a task of the current runtime, for as long as the returned stream lives.
pub(super) fn relay<C>(
    mut reader: Reader<C>,
    link: Arc<Link>,
) -> impl Stream<Item = Result<C::Item, Error>> + Send + Unpin
where
    C: Decoder<Item: Send, Error: Into<BoxError>> + Send + 'static,
{
    let sized = stream::poll_fn(move |cx| {
        let next = reader.poll_next_unpin(cx);
        next.map_ok(|frame| (frame, reader.frame_size))
    });
    // As a Flux it shares the thread, and a panic in the codec is its error.
    let sized = Flux::from_try_stream(sized).context_capture();
    let (sender, mut receiver) = mpsc::channel(WINDOW_FRAMES);
    let task = AbortOnDropHandle::new(tokio::spawn(forward(sized, sender, link)));
    stream::poll_fn(move |cx| {
        let _reading = &task;
        let signal = receiver.poll_recv(cx);
        signal.map(|signal| signal.unwrap_or_else(|| Some(Err(closed_error()))))
    })
}

/// A send fails only when this task is being aborted.
async fn forward<T>(
    sized: impl Stream<Item = Result<(T, usize), Error>>,
    sender: mpsc::Sender<Signal<T>>,
    link: Arc<Link>,
) {
    let (mut sized, mut frames, mut bytes) = (pin!(sized), 0, 0);
    let ending = loop {
        let (frame, size) = match sized.next().await.transpose() {
            Ok(Some(next)) => next,
            ending => break ending.err().map(Err),
        };
        // A connection whose frame is waiting for a worker is not idle.
        link.set_busy(true);
        let _ = sender.send(Some(Ok(frame))).await;
        // Short handlers then answer a whole batch, and need not wake the reactor for each reply.
        let handler = Arc::clone(&link);
        give_way(PATIENCE, move || !handler.is_busy());
        (frames, bytes) = (frames + 1, bytes + size);
        if bytes >= WINDOW_BYTES {
            // Waits for the handler to take them all.
            let _ = sender.reserve_many(WINDOW_FRAMES).await;
        }
        if bytes >= WINDOW_BYTES || frames == WINDOW_FRAMES {
            link.wait_out_stall().await;
            (frames, bytes) = (0, 0);
        }
    };
    let _ = sender.send(ending).await;
}
