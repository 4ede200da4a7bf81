//! The Redis protocol as a server sees it: commands in, frames out.
//!
//! `redis-protocol` reads each string and writes each reply. It has no inline commands, and follows
//! nested arrays until the stack overflows, so a command's outline is read here.

use std::mem;

use redis_protocol::resp2::decode::decode_bytes_mut;
use redis_protocol::resp2::encode::extend_encode;
use redis_protocol::resp2::types::BytesFrame;
use tokio_flux::BoxError;
use tokio_flux::net::codec::{Decoder, Encoder};
use tokio_flux::net::{Bytes, BytesMut};

#[derive(Default)]
pub(crate) struct Resp {
    /// The words so far of an array, and how many it lacks.
    words: Vec<Bytes>,
    missing: usize,
}

impl Decoder for Resp {
    type Item = Vec<Bytes>;
    type Error = BoxError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Vec<Bytes>>, BoxError> {
        if self.missing == 0 {
            let Some(end) = buffer.iter().position(|&byte| byte == b'\n') else {
                return Ok(None);
            };
            let line = buffer.split_to(end + 1);
            let Some(length) = line.strip_prefix(b"*") else {
                return inline(&line).map(Some);
            };
            let length = String::from_utf8_lossy(length.trim_ascii()).parse();
            self.missing = length.map_err(|_| "invalid array length")?;
        }
        while self.missing > 0 {
            if buffer.first().is_some_and(|&kind| kind != b'$') {
                return Err("expected '$'".into());
            }
            match decode_bytes_mut(buffer) {
                Ok(Some((BytesFrame::BulkString(word), ..))) => self.words.push(word),
                Ok(None) => return Ok(None),
                _ => return Err("invalid string length".into()),
            }
            self.missing -= 1;
        }
        Ok(Some(mem::take(&mut self.words)))
    }
}

/// Splits a line at spaces. A word that begins with a quote runs to the next such quote.
fn inline(line: &[u8]) -> Result<Vec<Bytes>, BoxError> {
    let (mut words, mut rest) = (Vec::new(), line.trim_ascii());
    while let Some((&first, others)) = rest.split_first() {
        let (word, after) = if matches!(first, b'"' | b'\'') {
            let end = others.iter().position(|&byte| byte == first);
            let (word, after) = others.split_at(end.ok_or("unbalanced quotes")?);
            if first == b'"' && word.contains(&b'\\') {
                return Err("escapes are not supported in inline commands".into());
            }
            (word, &after[1..])
        } else {
            let end = rest.iter().position(u8::is_ascii_whitespace);
            rest.split_at(end.unwrap_or(rest.len()))
        };
        words.push(Bytes::copy_from_slice(word));
        rest = after.trim_ascii_start();
    }
    Ok(words)
}

impl Encoder<BytesFrame> for Resp {
    type Error = BoxError;

    fn encode(&mut self, reply: BytesFrame, buffer: &mut BytesMut) -> Result<(), BoxError> {
        extend_encode(buffer, &reply, false)?;
        Ok(())
    }
}
