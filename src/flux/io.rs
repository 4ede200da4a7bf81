use bytes::Bytes;
use futures::Sink;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::FramedWrite;
use tokio_util::io::ReaderStream;

use super::Flux;
use crate::operator::create::FromStream;
use crate::operator::subscribe::{Verbatim, forward};
use crate::operator::transform::Unwrapped;
use crate::stage::Publisher;
use crate::{BoxError, Error};

/// The most that `from_reader` reads at a time.
const CHUNK_BYTES: usize = 16 * 1024;

/// # Input
impl Flux<Bytes> {
    /// Emits what `reader` gives, in chunks of up to 16 KiB, and reads only as they are asked for.
    ///
    /// For lines or other frames, give a `FramedRead` to [`from_try_stream`](Self::from_try_stream).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let chunks = Flux::from_reader(tokio::fs::File::open("Cargo.toml").await?);
    /// assert_eq!(chunks.collect_list().await?.concat(), std::fs::read("Cargo.toml")?);
    /// # Ok(()) }
    /// ```
    #[doc(alias("AsyncRead", "ReaderStream"))]
    pub fn from_reader<R>(reader: R) -> Flux<Bytes, Unwrapped<FromStream<ReaderStream<R>>>>
    where
        R: AsyncRead + Send + 'static,
    {
        Flux::from_try_stream(ReaderStream::with_capacity(reader, CHUNK_BYTES))
    }
}

/// # Output
///
/// These give a plain future, so the destination may be borrowed. It is written to by whoever awaits
/// that future, and a slow one slows the source.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Sends each value to `sink`, and closes it at completion.
    ///
    /// It flushes whenever it has to wait for a value.
    ///
    /// # Errors
    ///
    /// If the Flux fails, `sink` is flushed and not closed. If `sink` fails, the Flux is cancelled.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future cancels the Flux, and loses the values that `sink` has not yet taken.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, mut receiver) = tokio::sync::mpsc::channel(8);
    /// Flux::just(7).forward(tokio_util::sync::PollSender::new(sender)).await?;
    /// assert_eq!((receiver.recv().await, receiver.recv().await), (Some(7), None));
    /// # Ok(()) }
    /// ```
    #[doc(alias("Sink", "send_all"))]
    pub async fn forward<K>(self, sink: K) -> Result<(), Error>
    where
        K: Sink<T, Error: Into<BoxError> + 'static>,
    {
        forward(self, sink).await
    }

    /// Writes each value to `writer`, shuts it down at completion, and gives the number of bytes.
    ///
    /// Small values that are ready together share a write. Flushing, errors and cancellation are as
    /// for [`forward`](Self::forward).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let mut file = Vec::new();
    /// let bytes = Flux::range(1, 2).map(|n| format!("{n}\n")).write_to(&mut file).await?;
    /// assert_eq!((bytes, &file[..]), (4, &b"1\n2\n"[..]));
    /// # Ok(()) }
    /// ```
    #[doc(alias("AsyncWrite", "copy"))]
    pub async fn write_to<W: AsyncWrite>(self, writer: W) -> Result<u64, Error>
    where
        T: AsRef<[u8]>,
    {
        let mut bytes = 0;
        forward(self, FramedWrite::new(writer, Verbatim(&mut bytes))).await?;
        Ok(bytes)
    }
}
