//! Marking the end of a batch whenever upstream has no value ready.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

use super::cut::{BySize, Cut};
use crate::Error;
use crate::hooks::Undelivered;
use crate::stage::{Contained, Count, Env, Feed, Next, Publisher, Stage};

/// The recipe that cuts at a size, and at each pause.
#[derive(Clone, Debug)]
pub struct BySizeOrPause<P>(pub(crate) P, pub(crate) BySize);

impl<P: Publisher> Publisher for BySizeOrPause<P> {
    type Item = Cut<P::Item>;
    type Stream = Pausing<P::Stream>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = self.0.subscribe(env).in_turn().counted(Count::Many);
        stage.with_passive(|upstream| Pausing {
            upstream: Contained::new(upstream),
            size: self.1,
            count: 0,
            error: Undelivered::default(),
        })
    }
}

#[pin_project]
#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Pausing<S> {
    #[pin]
    upstream: Contained<S>,
    size: BySize,
    count: usize,
    error: Undelivered,
}

impl<S: Stream<Item = Result<T, Error>>, T> Stream for Pausing<S> {
    type Item = Result<Cut<T>, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Cut<T>>> {
        let this = self.project();
        match this.upstream.poll_next(cx) {
            Poll::Ready(Some(Ok(value))) => {
                return Poll::Ready(Some(Ok(this.size.cut(this.count, value))));
            }
            // Which values an error finds in the batch is a matter of timing, so none is lost.
            Poll::Ready(Some(Err(error))) => this.error.add(error),
            Poll::Ready(None) => return Poll::Ready(this.error.take().map(Err)),
            Poll::Pending if *this.count == 0 => return Poll::Pending,
            Poll::Pending => *this.count = 0,
        }
        Poll::Ready(Some(Ok(Cut::Here)))
    }
}

impl<S: Feed<T>, T> Feed<Cut<T>> for Pausing<S> {}
