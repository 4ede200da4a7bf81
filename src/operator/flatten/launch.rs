//! The half of a flatten that makes an inner from each value.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures::Stream;
use pin_project::pin_project;

use super::starter::{Launched, Starter};
use crate::Error;
use crate::operator::call::Call;
use crate::stage::{Closed, Count, Next, Source};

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

/// This half, as the other one sees it.
pub(super) trait Launches<T> {
    /// Inners that are polled meanwhile get `for_inners`, if there is one.
    fn poll_launch(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        for_inners: Option<&Waker>,
    ) -> Poll<Next<Launched<T>>>;
}

/// Its inners are polled in a task of its own, and do not wait for the waker.
impl<T> Launches<T> for Closed<Launched<T>> {
    fn poll_launch(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        _: Option<&Waker>,
    ) -> Poll<Next<Launched<T>>> {
        self.get_mut().poll(cx).map_ok(Launched::unheard)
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
        self.poll_launch(cx, None)
    }
}

impl<S, T, C, I> Launches<I::Item> for Launch<S, C, I>
where
    S: Stream<Item = Result<T, Error>>,
    C: Call<T, Output = I>,
    I: Source,
{
    #[inline(always)]
    fn poll_launch(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        for_inners: Option<&Waker>,
    ) -> Poll<Next<Launched<I::Item>>> {
        let mut this = self.project();
        let inner_cx = &mut Context::from_waker(for_inners.unwrap_or(cx.waker()));
        if let Some(launched) = ready!(this.starter.resume(inner_cx)) {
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
            if let Some(launched) =
                ready!(this.starter.start(this.make_inner.call(value?), inner_cx))
            {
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
