//! The half of a flatten that makes an inner from each value.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use super::starter::{Launched, Starter};
use crate::Error;
use crate::operator::call::Call;
use crate::stage::{Count, Next, Source};

#[pin_project]
#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Launch<S, C, I: Source> {
    #[pin]
    upstream: S,
    outer: Count,
    /// No more inners will be made.
    exhausted: bool,
    make_inner: C,
    starter: Starter<I>,
}

impl<S, C, I: Source> Launch<S, C, I> {
    pub(super) fn new(upstream: S, outer: Count, make_inner: C, starter: Starter<I>) -> Self {
        Self {
            upstream,
            outer,
            exhausted: false,
            make_inner,
            starter,
        }
    }
}

impl<S, T, C, I> Stream for Launch<S, C, I>
where
    S: Stream<Item = Result<T, Error>>,
    C: Call<T, Output = I>,
    I: Source,
{
    type Item = Result<Launched<I::Item>, Error>;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Launched<I::Item>>> {
        let mut this = self.project();
        if let Some(launched) = ready!(this.starter.resume(cx)) {
            return Poll::Ready(Some(launched));
        }
        while !*this.exhausted {
            ready!(this.starter.poll_free_slot(cx));
            // A flatten is always inlined. If upstream is large enough to hold another, inlining that
            // too would give each one in a chain a copy of all before it.
            let next = ready!(if const { size_of::<S>() < size_of::<Starter<I>>() } {
                this.upstream.as_mut().poll_next(cx)
            } else {
                poll_out_of_line(this.upstream.as_mut(), cx)
            });
            *this.exhausted = next.is_none() || *this.outer == Count::One;
            let Some(value) = next else { break };
            if let Some(launched) = ready!(this.starter.start(this.make_inner.call(value?), cx)) {
                return Poll::Ready(Some(launched));
            }
        }
        Poll::Ready(None)
    }
}

#[inline(never)]
fn poll_out_of_line<S: Stream>(stream: Pin<&mut S>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
    stream.poll_next(cx)
}
