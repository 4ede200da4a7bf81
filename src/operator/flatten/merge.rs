//! The half of a flatten that reads many inners at once.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

use super::Mode;
use super::lanes::Lanes;
use super::launch::Launched;
use crate::Error;
use crate::hooks::Undelivered;
use crate::stage::{Home, Next};

#[pin_project]
pub(super) struct Merge<L, T: Send + 'static> {
    /// Yields `None` for good once it has ended.
    #[pin]
    launches: L,
    /// An error from `launches` that waits for the inners before it.
    error: Undelivered,
    /// Made for the first inner that has to wait.
    lanes: Option<Box<Lanes<T>>>,
    /// The last value came from `launches`, which must not starve the lanes.
    lanes_first: bool,
    mode: Mode,
    home: Home,
}

impl<L, T: Send + 'static> Merge<L, T> {
    pub(super) fn new(launches: L, mode: Mode, home: Home) -> Self {
        Self {
            launches,
            error: Undelivered::default(),
            lanes: None,
            lanes_first: false,
            mode,
            home,
        }
    }
}

impl<L: Stream<Item = Result<Launched<T>, Error>>, T: Send + 'static> Stream for Merge<L, T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let mut this = self.project();
        if let Some(lanes) = this.lanes
            && std::mem::take(this.lanes_first)
            && let Poll::Ready(Some(next)) = lanes.poll(cx)
        {
            return Poll::Ready(Some(next));
        }
        loop {
            let launching = match this.launches.as_mut().poll_next(cx) {
                Poll::Ready(Some(Ok(Launched::Value(value)))) => {
                    if let Some(lanes) = this.lanes {
                        lanes.flush();
                        *this.lanes_first = true;
                    }
                    return Poll::Ready(Some(Ok(value)));
                }
                Poll::Ready(Some(Ok(Launched::Inner(inner)))) => {
                    let new = || Box::new(Lanes::new(*this.mode, this.home));
                    this.lanes.get_or_insert_with(new).add(inner);
                    continue;
                }
                Poll::Ready(Some(Err(error))) if matches!(this.mode, Mode::InTurn(_)) => {
                    *this.error = Undelivered::new(Some(error));
                    false
                }
                Poll::Ready(Some(Err(error))) => return Poll::Ready(Some(Err(error))),
                Poll::Ready(None) => false,
                Poll::Pending => true,
            };
            match this
                .lanes
                .as_mut()
                .filter(|lanes| !lanes.is_empty())
                .map(|lanes| lanes.poll(cx))
            {
                // An inner has ended, so there is a slot for another.
                Some(Poll::Ready(None)) => {}
                Some(next) => return next,
                None if launching => return Poll::Pending,
                None => return Poll::Ready(this.error.take().map(Err)),
            }
        }
    }
}
