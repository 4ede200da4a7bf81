use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

use super::Next;
use crate::Error;

/// As `futures::stream::poll_fn`, but compiled into whatever polls it.
///
/// That saves a guard a call for each value, and a copy of any value that is larger than a word.
#[inline]
pub(crate) fn polled<T, F>(poll: F) -> Polled<F>
where
    F: FnMut(&mut Context<'_>) -> Poll<Next<T>>,
{
    Polled(poll)
}

pub(crate) struct Polled<F>(F);

impl<F> Unpin for Polled<F> {}

impl<T, F: FnMut(&mut Context<'_>) -> Poll<Next<T>>> Stream for Polled<F> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        (self.get_mut().0)(cx)
    }
}
