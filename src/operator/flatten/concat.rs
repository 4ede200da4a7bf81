//! The half of a flatten that reads one inner at a time.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use super::launch::{Inner, Launched};
use crate::Error;
use crate::stage::{Count, Next};

#[pin_project]
pub(super) struct Concat<L, T> {
    #[pin]
    launches: L,
    current: Option<Box<Inner<T>>>,
}

impl<L, T> Concat<L, T> {
    pub(super) fn new(launches: L) -> Self {
        let current = None;
        Self { launches, current }
    }
}

impl<L: Stream<Item = Result<Launched<T>, Error>>, T> Stream for Concat<L, T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let mut this = self.project();
        loop {
            if let Some(inner) = this.current {
                let next = ready!(inner.stream.poll(cx));
                if next.is_none() || inner.count == Count::One {
                    *this.current = None;
                }
                if next.is_some() {
                    return Poll::Ready(next);
                }
            }
            match ready!(this.launches.as_mut().poll_next(cx)).transpose()? {
                Some(Launched::Value(value)) => return Poll::Ready(Some(Ok(value))),
                Some(Launched::Inner(inner)) => *this.current = Some(inner),
                None => return Poll::Ready(None),
            }
        }
    }
}
