use std::io;

use bytes::{Bytes, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

/// No framing: it reads [`Bytes`] as they arrive, and writes any bytes as they are.
///
/// ```
/// use tokio_flux::Flux;
/// use tokio_flux::net::{Client, RawCodec, Server};
///
/// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
/// let echo = Server::builder("127.0.0.1:0").respond(RawCodec::new, |bytes| bytes).await?;
/// let connection = Client::new(echo.local_addr()).connect(RawCodec::new(), Flux::just(b"hi")).await?;
/// assert_eq!(connection.inbound().collect_list().await?.concat(), b"hi");
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct RawCodec(());

impl RawCodec {
    /// Makes the codec.
    pub fn new() -> Self {
        Self(())
    }
}

impl Decoder for RawCodec {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        Ok((!buffer.is_empty()).then(|| buffer.split().freeze()))
    }
}

impl<B: AsRef<[u8]>> Encoder<B> for RawCodec {
    type Error = io::Error;

    fn encode(&mut self, bytes: B, buffer: &mut BytesMut) -> io::Result<()> {
        buffer.extend_from_slice(bytes.as_ref());
        Ok(())
    }
}
