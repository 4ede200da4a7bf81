use std::fmt;

use crate::{Error, ErrorKind};

/// Why a sink did not take a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// Its queue is full.
    Full,
    /// It is a multicast sink, and has no subscriber just now.
    NoSubscriber,
    /// Its Flux, with every clone and subscriber, has gone.
    Cancelled,
    /// It has been given its ending.
    Terminated,
    /// `blocking_send` was called on a Tokio worker.
    CannotBlock,
    /// The job that was waiting in `blocking_send` was cancelled, or its scheduler disposed.
    Interrupted,
    /// `blocking_send` would keep the last free place in its pool. Other jobs are queued, and for
    /// five seconds none of those that wait has gone on.
    WouldDeadlock,
}

/// A value that a sink did not take, and why. It converts into an [`Error`].
#[derive(Clone, PartialEq, Eq)]
pub struct EmitError<T> {
    /// The value, handed back.
    pub value: T,
    /// Why it was not taken.
    pub reason: Refusal,
}

impl Refusal {
    pub(super) fn of<T>(self, value: T) -> EmitError<T> {
        EmitError {
            value,
            reason: self,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "the sink's queue is full",
            Self::NoSubscriber => "the sink has no subscriber",
            Self::Cancelled => "the sink's subscriber has gone",
            Self::Terminated => "the sink has already ended",
            Self::CannotBlock => "cannot block a Tokio worker thread; use send(..).await instead",
            Self::Interrupted => "the job that was sending has been cancelled",
            Self::WouldDeadlock => {
                "would deadlock: every thread of the pool is waiting for a reader"
            }
        })
    }
}

impl<T> fmt::Display for EmitError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

impl<T> fmt::Debug for EmitError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmitError")
            .field("reason", &self.reason)
            .finish_non_exhaustive()
    }
}

impl<T> std::error::Error for EmitError<T> {}

impl<T> From<EmitError<T>> for Error {
    fn from(error: EmitError<T>) -> Self {
        let kind = match error.reason {
            Refusal::Full => ErrorKind::Overflow,
            Refusal::NoSubscriber | Refusal::Cancelled | Refusal::Interrupted => {
                ErrorKind::Cancelled
            }
            Refusal::WouldDeadlock => ErrorKind::Rejected,
            Refusal::Terminated | Refusal::CannotBlock => ErrorKind::Invalid,
        };
        Self::of(kind, error.reason)
    }
}
