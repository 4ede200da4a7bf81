//! Keeping started sources moving while their reader is busy elsewhere.

mod batches;
mod input;
mod leader;

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

pub(crate) use self::input::Input;
pub(super) use self::leader::Leader;
use crate::Error;
use crate::scheduler::Pacer;

/// How many values an inner may produce ahead of its reader.
pub(super) const PREFETCH: usize = 32;

/// Why [`fill`] stopped.
pub(super) enum Fill {
    Full,
    /// The source has more, but is giving up the thread for a moment.
    Yielded,
    /// The source is waiting for something.
    Waiting,
    Ended(Option<Error>),
}

/// Moves values from `stream` to `ready` until that holds `limit`.
#[inline]
pub(super) fn fill<T>(
    mut stream: Pin<&mut impl Stream<Item = Result<T, Error>>>,
    ready: &mut VecDeque<T>,
    limit: usize,
    cx: &mut Context<'_>,
) -> Fill {
    Pacer::forget_yield();
    while ready.len() < limit {
        match stream.as_mut().poll_next(cx) {
            Poll::Ready(Some(Ok(value))) => ready.push_back(value),
            Poll::Ready(Some(Err(error))) => return Fill::Ended(Some(error)),
            Poll::Ready(None) => return Fill::Ended(None),
            Poll::Pending => return pending(),
        }
    }
    Fill::Full
}

/// Says why a source that was polled after `Pacer::forget_yield` is pending.
pub(super) fn pending() -> Fill {
    if Pacer::has_yielded() {
        Fill::Yielded
    } else {
        Fill::Waiting
    }
}
