//! Writing a Flux of frames to a socket, within the connection's time limits.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::BytesMut;
use futures::{FutureExt, Stream};
use socket2::SockRef;
use tokio::io::{AsyncWrite, Interest};
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::time::timeout;
use tokio_util::codec::Encoder;

use super::errors::socket_error;
use super::limits::{IDLE_BUFFER, Limits};
use super::link::Link;
use super::watch::Watch;
use crate::error::catch;
use crate::sync::Mutex;
use crate::{BoxError, Error, ErrorKind, FluxOnce};

/// With this much to write, no more frames are taken until the socket has it all.
const HIGH_WATER: usize = 32 << 10;
/// How long a closing connection waits for a silent peer to close too, and for one that sends on.
const LINGER_SILENT: Duration = Duration::from_millis(500);
const LINGER_MOST: Duration = Duration::from_secs(2);

/// Which end of a connection this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Server,
    Client,
}

/// Dropping it closes the connection.
pub(super) struct Writer<C> {
    socket: OwnedWriteHalf,
    pub(super) link: Arc<Link>,
    codec: Arc<Mutex<C>>,
    buffer: BytesMut,
    /// How much of the buffer the socket has taken.
    written: usize,
    idle: Watch,
    /// Set while the socket takes nothing.
    stall: Option<Watch>,
    /// The socket took the last write that it was given while it was not called writable.
    has_room: bool,
    limits: Limits,
    side: Side,
}

impl<C> Writer<C> {
    pub(super) fn new(
        socket: OwnedWriteHalf,
        link: Arc<Link>,
        codec: Arc<Mutex<C>>,
        limits: Limits,
        side: Side,
    ) -> Self {
        Self {
            socket,
            link,
            codec,
            buffer: BytesMut::new(),
            written: 0,
            idle: Watch::new(limits.idle_timeout),
            stall: None,
            has_room: false,
            limits,
            side,
        }
    }

    /// Writes `frames`, and flushes when they have to wait. An error follows the frames before it.
    pub(super) async fn send<T>(&mut self, frames: FluxOnce<T>) -> Result<(), Error>
    where
        C: Encoder<T, Error: Into<BoxError> + 'static>,
    {
        let (mut frames, mut ending) = (pin!(frames), None);
        poll_fn(|cx| {
            loop {
                ready!(self.poll_flush(cx))?;
                if let Some(ending) = ending.take() {
                    return Poll::Ready(ending);
                }
                match self.poll_fill(frames.as_mut(), cx) {
                    Poll::Ready(ended) => ending = ended,
                    Poll::Pending => break,
                }
            }
            ready!(self.poll_flush(cx))?;
            if self.buffer.capacity() > IDLE_BUFFER {
                self.buffer = BytesMut::new();
            }
            self.poll_idle(cx).map(Err)
        })
        .await
    }

    /// Encodes frames until the buffer is full, which gives `None`, or they end.
    fn poll_fill<T>(
        &mut self,
        mut frames: Pin<&mut FluxOnce<T>>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(), Error>>>
    where
        C: Encoder<T, Error: Into<BoxError> + 'static>,
    {
        while self.buffer.len() < HIGH_WATER {
            let Some(frame) = ready!(frames.as_mut().poll_next(cx)?) else {
                return Poll::Ready(Some(Ok(())));
            };
            let whole_frames = self.buffer.len();
            catch(|| self.codec.lock().encode(frame, &mut self.buffer))
                .and_then(|encoded| encoded.map_err(Error::new))
                .inspect_err(|_| self.buffer.truncate(whole_frames))?;
        }
        Poll::Ready(None)
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        while self.written < self.buffer.len() {
            let rest = &self.buffer[self.written..];
            self.written += match Pin::new(&mut self.socket).poll_write(cx, rest) {
                Poll::Ready(written) => written.map_err(socket_error)?,
                Poll::Pending => ready!(self.poll_stalled(cx))?,
            };
            self.stall = None;
            self.link.note_progress();
        }
        self.buffer.clear();
        self.written = 0;
        self.link.note_flush();
        Poll::Ready(Ok(()))
    }

    /// A socket is called writable only once a good part of its buffer is free, which may take a slow
    /// reader longer than the limit. So each look tries a write all the same, and writes go on until
    /// one fails: room that was left for later looks would pass for a peer that reads.
    #[cold]
    fn poll_stalled(&mut self, cx: &mut Context<'_>) -> Poll<Result<usize, Error>> {
        self.link.note_stall();
        let (socket, limit) = (self.socket.as_ref(), self.limits.write_timeout);
        let mut written = 0;
        let mut try_write = || {
            let rest = &self.buffer[self.written + written..];
            written += SockRef::from(socket).send(rest).unwrap_or(0);
            written > 0
        };
        let expired = if self.has_room && try_write() {
            Poll::Pending
        } else {
            let stall = self.stall.get_or_insert_with(|| Watch::new(limit));
            stall.poll_expired(cx, try_write)
        };
        self.has_room = written > 0;
        if self.has_room {
            return Poll::Ready(Ok(written));
        }
        ready!(expired);
        // Otherwise the kernel would go on holding what the peer does not read.
        let _ = socket.set_zero_linger();
        let message = format_args!("the peer read nothing within write_timeout ({limit:?})");
        Poll::Ready(Err(Error::of(ErrorKind::Timeout, message)))
    }

    /// Ready once the connection has been idle for too long.
    pub(super) fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<Error> {
        ready!(self.idle.poll_expired(cx, || {
            // A handler that hangs must not keep its connection for ever after the client has left.
            let is_abandoned = || self.side == Side::Server && has_left(self.socket.as_ref());
            self.link.take_progress() || (self.link.is_busy() && !is_abandoned())
        }));
        let limit = self.limits.idle_timeout;
        let message = format_args!("no whole frame came or went within idle_timeout ({limit:?})");
        Poll::Ready(Error::of(ErrorKind::Timeout, message))
    }

    /// Tells the peer that no more will be written.
    pub(super) async fn half_close(&mut self) -> Result<(), Error> {
        let closed = poll_fn(|cx| Pin::new(&mut self.socket).poll_shutdown(cx));
        closed.await.map_err(socket_error)
    }

    /// Closes both ways. It first discards what the peer still sends: closing on unread bytes resets
    /// the connection, which destroys the frames that the peer has yet to receive.
    pub(super) async fn close(&mut self) {
        self.link.close();
        if self.stall.is_some() || self.half_close().await.is_err() {
            return;
        }
        let discard = || poll_fn(|cx| poll_discard(self.socket.as_ref(), cx));
        let linger = async { while let Ok(Ok(1..)) = timeout(LINGER_SILENT, discard()).await {} };
        let _ = timeout(LINGER_MOST, linger).await;
    }
}

impl<C> Drop for Writer<C> {
    fn drop(&mut self) {
        // A client's writer has told its reader any other reason, or has outlived it.
        if self.side == Side::Client {
            let why = "the connection's runtime has shut down";
            self.link.fail(Error::of(ErrorKind::Disposed, why));
        }
        self.link.close();
    }
}

fn has_left(socket: &TcpStream) -> bool {
    let ready = socket.ready(Interest::READABLE).now_or_never();
    ready.is_some_and(|ready| ready.is_ok_and(|ready| ready.is_read_closed()))
}

fn poll_discard(socket: &TcpStream, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
    loop {
        ready!(socket.poll_read_ready(cx))?;
        match socket.try_read(&mut [0; 8 << 10]) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            read => return Poll::Ready(read),
        }
    }
}
