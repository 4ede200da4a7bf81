//! The errors that several parts give.

use std::{fmt, io};

use crate::{Error, ErrorKind};

/// Puts `what` before the message of `error`, and keeps its kind.
pub(super) fn explain(what: impl fmt::Display, error: Error) -> Error {
    Error::caused_by(error.kind(), format!("{what}: {error}"), error)
}

pub(super) fn closed_error() -> Error {
    Error::of(ErrorKind::Cancelled, "the connection is closed")
}

/// A peer that goes away is routine, so it is `Cancelled`, which is not logged.
pub(super) fn socket_error(error: io::Error) -> Error {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, NotConnected};
    match error.kind() {
        BrokenPipe | ConnectionAborted | ConnectionReset | NotConnected => {
            let message = format!("the peer has gone: {error}");
            Error::caused_by(ErrorKind::Cancelled, message, error.into())
        }
        _ => error.into(),
    }
}
