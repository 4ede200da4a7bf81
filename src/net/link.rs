//! What a connection's reader and writer share. They may be in different tasks.
//!
//! # Protocol
//!
//! The input is `Open` until it is stopped or closed, once. That takes the socket from the reader,
//! so an inbound Flux that outlives its connection holds no descriptor.
//!
//! No wake-up is lost: the reader leaves its waker under the same lock that ends the input. The
//! relay listens for a flush before it reads `stalled`, which the writer clears before it notifies.
//! Those two are on one thread.

use std::io::{self, Read};
use std::mem;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use socket2::SockRef;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::OwnedReadHalf;

use super::errors::{closed_error, socket_error};
use crate::Error;
use crate::sync::{AtomicBool, Mutex, Notify};

pub(super) struct Link {
    input: Mutex<Input>,
    /// The handler has been given a frame, and has not asked in vain for another since.
    busy: AtomicBool,
    /// A frame has gone one way or the other since the idle watch last looked.
    moved: AtomicBool,
    /// The writer has found the socket full, and has not finished that flush.
    stalled: AtomicBool,
    flushed: Notify,
}

enum Input {
    Open(OwnedReadHalf, Waker),
    /// The bytes that had arrived, and what follows them.
    Ended(Bytes, Result<End, Error>),
}

/// Why no more bytes will be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// The peer has sent all that it had.
    Eof,
    /// The server is stopping, perhaps in the middle of a frame.
    Stopped,
}

impl Link {
    pub(super) fn new(socket: OwnedReadHalf) -> Self {
        Self {
            input: Mutex::new(Input::Open(socket, Waker::noop().clone())),
            busy: AtomicBool::new(false),
            moved: AtomicBool::new(false),
            stalled: AtomicBool::new(false),
            flushed: Notify::new(),
        }
    }

    /// Puts some bytes in `chunk`, or else says why there will be none.
    pub(super) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        chunk: &mut ReadBuf<'_>,
    ) -> Poll<Result<Option<End>, Error>> {
        match &mut *self.input.lock() {
            Input::Open(socket, reader) => {
                let read = Pin::new(socket).poll_read(cx, chunk);
                if read.is_pending() {
                    reader.clone_from(cx.waker());
                }
                read.map_ok(|()| chunk.filled().is_empty().then_some(End::Eof))
                    .map_err(socket_error)
            }
            Input::Ended(rest, end) if rest.is_empty() => Poll::Ready(end.clone().map(Some)),
            Input::Ended(rest, _) => {
                chunk.put_slice(&rest.split_to(rest.len().min(chunk.remaining())));
                Poll::Ready(Ok(None))
            }
        }
    }

    /// Ends the input with `outcome`, after the bytes that have arrived by now.
    pub(super) fn stop(&self, outcome: Result<(), Error>) {
        self.end(|socket| {
            // Asked directly, since Tokio may not have heard yet that the socket is readable.
            let socket = SockRef::from(socket.as_ref());
            let most = socket.recv_buffer_size().unwrap_or(0);
            let mut rest = Vec::new();
            let end = match (&*socket).take(most as u64).read_to_end(&mut rest) {
                Ok(read) if read < most => Ok(End::Eof),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(socket_error(error)),
                _ => Ok(End::Stopped),
            };
            Input::Ended(rest.into(), outcome.and(end))
        });
    }

    /// Fails the input at once, if it is still open.
    pub(super) fn close(&self) {
        self.fail(closed_error());
    }

    /// As [`close`](Self::close), with a reason.
    pub(super) fn fail(&self, error: Error) {
        self.end(|_| Input::Ended(Bytes::new(), Err(error)));
    }

    fn end(&self, ended: impl FnOnce(&OwnedReadHalf) -> Input) {
        let mut input = self.input.lock();
        if let Input::Open(socket, reader) = &mut *input {
            let reader = mem::replace(reader, Waker::noop().clone());
            *input = ended(socket);
            drop(input);
            reader.wake();
        }
    }

    /// Records whether the handler has something to do.
    #[inline]
    pub(super) fn set_busy(&self, busy: bool) {
        if busy || self.is_busy() {
            self.note_progress();
            self.busy.store(busy, Relaxed);
        }
    }

    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.busy.load(Relaxed)
    }

    #[inline]
    pub(super) fn note_progress(&self) {
        self.moved.store(true, Relaxed);
    }

    pub(super) fn take_progress(&self) -> bool {
        self.moved.swap(false, Relaxed)
    }

    pub(super) fn note_stall(&self) {
        self.stalled.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn note_flush(&self) {
        if self.stalled.load(Relaxed) {
            self.stalled.store(false, Relaxed);
            self.flushed.notify_waiters();
        }
    }

    /// If the socket is full, waits for the present flush to finish.
    pub(super) async fn wait_out_stall(&self) {
        let flushed = self.flushed.notified();
        if self.stalled.load(Relaxed) {
            flushed.await;
        }
    }
}
