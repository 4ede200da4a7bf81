//! The data, and the commands on it.

use std::collections::HashMap;
use std::sync::Mutex;

use redis_protocol::resp2::types::BytesFrame as Frame;
use tokio_flux::net::Bytes;

#[derive(Default)]
pub(crate) struct Store(Mutex<HashMap<Vec<u8>, Bytes>>);

impl Store {
    /// Runs a command: a name and its arguments.
    pub(crate) fn run(&self, command: &[Bytes]) -> Result<Frame, String> {
        let (name, arguments) = command.split_first().ok_or("empty command")?;
        let lower_case = name.to_ascii_lowercase();
        let mut map = self.0.lock().unwrap();
        Ok(match (&lower_case[..], arguments) {
            (b"ping", []) => Frame::SimpleString("PONG".into()),
            (b"ping", [message]) => Frame::BulkString(message.clone()),
            (b"get", [key]) => map
                .get(&key[..])
                .cloned()
                .map_or(Frame::Null, Frame::BulkString),
            (b"set", [key, value]) => {
                // Copied, since a slice would keep the whole read buffer alive.
                map.insert(key.to_vec(), Bytes::copy_from_slice(value));
                Frame::SimpleString("OK".into())
            }
            (b"set", [_, _, ..]) => return Err("SET takes no options here".into()),
            (b"del", keys @ [_, ..]) => {
                let removed = keys.iter().filter_map(|key| map.remove(&key[..]));
                Frame::Integer(removed.count() as i64)
            }
            (b"incr", [key]) => {
                let old = map.get(&key[..]).map_or(Some(0), |value| integer(value));
                let old = old.ok_or("value is not an integer or out of range")?;
                let new = old.checked_add(1).ok_or("increment would overflow")?;
                map.insert(key.to_vec(), new.to_string().into());
                Frame::Integer(new)
            }
            (known @ (b"ping" | b"get" | b"set" | b"del" | b"incr"), _) => {
                let name = known.escape_ascii();
                return Err(format!("wrong number of arguments for '{name}' command"));
            }
            // Escaped, so that a line break in it cannot forge a reply.
            _ => return Err(format!("unknown command '{}'", name.escape_ascii())),
        })
    }
}

/// Only a number's plain spelling counts: not `+1` or `01`.
fn integer(value: &[u8]) -> Option<i64> {
    let number: i64 = str::from_utf8(value).ok()?.parse().ok()?;
    (number.to_string().as_bytes() == value).then_some(number)
}
