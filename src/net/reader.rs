//! Turning a socket's bytes into frames.

use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use futures::Stream;
use tokio::io::ReadBuf;
use tokio_util::codec::Decoder;

use super::limits::IDLE_BUFFER;
use super::link::{End, Link};
use crate::sync::Mutex;
use crate::{BoxError, Error};

/// The most bytes of one read.
const CHUNK: usize = 16 << 10;

/// Unlike `FramedRead`, it limits the frames of any codec, and holds little while it is idle.
pub(super) struct Reader<C> {
    link: Arc<Link>,
    codec: Arc<Mutex<C>>,
    buffer: BytesMut,
    /// The buffer is too large to keep. Once frames are split off, its capacity no longer tells.
    has_grown: bool,
    /// The bytes of the next frame that the codec has taken out of the buffer.
    taken: usize,
    /// The bytes that the last frame took up.
    pub(super) frame_size: usize,
    /// The codec has asked for more than the buffer holds.
    starved: bool,
    end: Option<End>,
    max_frame_size: usize,
}

impl<C: Decoder<Error: Into<BoxError>> + 'static> Reader<C> {
    pub(super) fn new(link: Arc<Link>, codec: Arc<Mutex<C>>, max_frame_size: usize) -> Self {
        Self {
            link,
            codec,
            buffer: BytesMut::new(),
            has_grown: false,
            taken: 0,
            frame_size: 0,
            starved: true,
            end: None,
            max_frame_size,
        }
    }

    fn decode(&mut self) -> Result<Option<C::Item>, Error> {
        let unframed = self.taken + self.buffer.len();
        let frame = match self.end {
            Some(End::Eof) => self.codec.lock().decode_eof(&mut self.buffer),
            _ => self.codec.lock().decode(&mut self.buffer),
        };
        let frame = frame.map_err(Error::new)?;
        let taken = unframed.saturating_sub(self.buffer.len());
        self.starved = frame.is_none();
        self.taken = if self.starved { taken } else { 0 };
        let size = if self.starved { unframed } else { taken };
        if size > self.max_frame_size {
            let limit = self.max_frame_size;
            let message = format_args!("a frame is over max_frame_size ({limit} bytes)");
            return Err(Error::msg(message));
        }
        self.frame_size = size;
        Ok(frame)
    }

    /// Reads on the stack, so that the buffer, which frames may keep alive, is no larger than needed.
    #[inline(never)]
    fn poll_fill(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let mut space = [MaybeUninit::uninit(); CHUNK];
        // With no framing, each read is a frame.
        let mut chunk = ReadBuf::uninit(&mut space[..CHUNK.min(self.max_frame_size)]);
        let read = self.link.poll_read(cx, &mut chunk)?;
        if read.is_pending() && self.has_grown && self.buffer.is_empty() {
            (self.buffer, self.has_grown) = (BytesMut::new(), false);
        }
        self.end = ready!(read);
        self.buffer.extend_from_slice(chunk.filled());
        self.has_grown |= self.buffer.capacity() > IDLE_BUFFER;
        Poll::Ready(Ok(()))
    }
}

impl<C: Decoder<Error: Into<BoxError>> + 'static> Stream for Reader<C> {
    type Item = Result<C::Item, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if self.starved {
                ready!(self.poll_fill(cx))?;
            }
            let frame = self.decode()?;
            if frame.is_some() || self.end.is_some() {
                return Poll::Ready(frame.map(Ok));
            }
        }
    }
}
