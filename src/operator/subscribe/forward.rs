//! Reading a pipeline into a `Sink` or an `AsyncWrite`.

use std::io;
use std::pin::pin;

use bytes::BytesMut;
use futures::{Sink, SinkExt, Stream, stream};
use tokio_util::codec::Encoder;

use crate::error::unwind;
use crate::hooks::{self, Undelivered};
use crate::{BoxError, Error};

/// Unlike `StreamExt::forward`, it flushes the values that came before an error.
pub(crate) async fn forward<T, S, K>(source: S, sink: K) -> Result<(), Error>
where
    S: Stream<Item = Result<T, Error>>,
    K: Sink<T, Error: Into<BoxError> + 'static>,
{
    let (mut source, mut held) = (pin!(source), pin!(Some(sink)));
    let mut sink = held
        .as_mut()
        .as_pin_mut()
        .expect("it has just been put there");
    let mut failure = Undelivered::default();
    let mut values = stream::poll_fn(|cx| {
        let next = source.as_mut().poll_next(cx);
        next.map(|next| next?.map_err(|error| failure.add(error)).ok().map(Ok))
    });
    if let Err(error) = sink.send_all(&mut values).await {
        failure.add(Error::new(error));
    }
    match failure.take() {
        Some(error) => {
            // So that a sink of ours does not take the drop for completion.
            unwind(|| hooks::contain(|| held.set(None)));
            Err(error)
        }
        None => sink.close().await.map_err(Error::new),
    }
}

/// Encodes bytes as themselves, and adds their number to a count.
pub(crate) struct Verbatim<'a>(pub(crate) &'a mut u64);

impl<T: AsRef<[u8]>> Encoder<T> for Verbatim<'_> {
    type Error = io::Error;

    fn encode(&mut self, chunk: T, output: &mut BytesMut) -> io::Result<()> {
        let chunk = chunk.as_ref();
        *self.0 += chunk.len() as u64;
        output.extend_from_slice(chunk);
        Ok(())
    }
}
