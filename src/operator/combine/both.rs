//! Pairing two Monos. Both have ended before their reader has anything to be busy with, so neither
//! is read ahead, or needs a task for that.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

use super::head::{all_go_on, keep};
use crate::Error;
use crate::stage::{Closed, Contained, Count, Env, Erased, Next, Publisher, Source, Typed};

pub(crate) fn both<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<(P::Item, S::Item)> {
    let stage = Typed::close(upstream, env).counted(Count::One);
    stage.with_guard(env, |left| {
        Closed::new(Both {
            left: Contained::new(left),
            right: Contained::new(Typed::start(other, env)),
            values: (None, None),
        })
    })
}

#[pin_project]
struct Both<L, R, A, B> {
    #[pin]
    left: L,
    #[pin]
    right: R,
    values: (Option<A>, Option<B>),
}

impl<L, R, A, B> Stream for Both<L, R, A, B>
where
    L: Stream<Item = Result<A, Error>>,
    R: Stream<Item = Result<B, Error>>,
{
    type Item = Result<(A, B), Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<(A, B)>> {
        let this = self.project();
        let (a, b) = this.values;
        if !all_go_on([advance(this.left, a, cx), advance(this.right, b, cx)])? {
            return Poll::Ready(None);
        }
        if a.is_none() || b.is_none() {
            return Poll::Pending;
        }
        Poll::Ready(a.take().zip(b.take()).map(Ok))
    }
}

/// Looks for a side's `value`. Returns whether it has one, or still may.
#[inline]
fn advance<T>(
    side: Pin<&mut impl Stream<Item = Result<T, Error>>>,
    value: &mut Option<T>,
    cx: &mut Context<'_>,
) -> Result<bool, Error> {
    if value.is_some() {
        return Ok(true);
    }
    keep(side.poll_next(cx), value)
}
