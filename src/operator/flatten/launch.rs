//! The half of a flatten that makes an inner from each value.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures::Stream;
use pin_project::pin_project;

use super::launched::Launched;
use super::starter::Starter;
use crate::Error;
use crate::operator::call::Call;
use crate::stage::{Consumer, Count, Next, Source};

/// The inners that `C` makes from the values of `S`. Nothing else in a flatten has those types, so
/// little is compiled for each one in a chain.
#[pin_project]
#[derive(Debug)]
pub struct Inners<S, T, C> {
    #[pin]
    pub(super) upstream: S,
    pub(super) make_inner: C,
    /// Named so that the compiler need not infer it anew at each flatten of a chain.
    pub(super) values: PhantomData<fn(T)>,
}

/// [`Inners`], erased.
pub(super) type AnyInners<'a, I> = dyn Stream<Item = Result<I, Error>> + Send + 'a;

impl<S: Stream<Item = Result<T, Error>>, T, C: Call<T>> Stream for Inners<S, T, C> {
    type Item = Result<C::Output, Error>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<C::Output>> {
        let this = self.project();
        Poll::Ready(match ready!(this.upstream.poll_next(cx)) {
            Some(Ok(value)) => Some(Ok(this.make_inner.call(value))),
            Some(Err(error)) => Some(Err(error)),
            None => None,
        })
    }
}

pub(super) struct Launch<I: Source> {
    outer: Count,
    /// No more inners will be made.
    exhausted: bool,
    starter: Starter<I>,
}

impl<I: Source> Launch<I> {
    #[inline]
    pub(super) fn new(outer: Count, starter: Starter<I>) -> Self {
        Self {
            outer,
            exhausted: false,
            starter,
        }
    }

    /// Inners that are polled meanwhile get `for_inners`, if there is one.
    #[inline(always)]
    pub(super) fn poll<U: Stream<Item = Result<I, Error>> + ?Sized>(
        &mut self,
        inners: Pin<&mut U>,
        cx: &mut Context<'_>,
        for_inners: Option<&Waker>,
    ) -> Poll<Next<Launched<I::Item>>> {
        let inner_cx = &mut Context::from_waker(for_inners.unwrap_or(cx.waker()));
        if let Some(launched) = ready!(self.starter.resume(inner_cx)) {
            return Poll::Ready(Some(launched));
        }
        self.each_inner(
            inners,
            cx,
            #[inline(always)]
            |starter, inner, _| starter.start(inner, inner_cx),
        )
    }

    /// Lets one inner after another feed `consumer`. It stops at an inner that has to wait, or
    /// with `Launched::Value(())` if the consumer breaks off.
    #[inline(always)]
    pub(super) fn feed<U: Stream<Item = Result<I, Error>> + ?Sized>(
        &mut self,
        inners: Pin<&mut U>,
        cx: &mut Context<'_>,
        consumer: &mut impl Consumer<I::Item>,
    ) -> Poll<Next<Launched<I::Item, ()>>> {
        if let Some(stop) = ready!(self.starter.feed(None, cx, consumer)) {
            return Poll::Ready(Some(stop));
        }
        self.each_inner(
            inners,
            cx,
            #[inline(always)]
            |starter, inner, cx| starter.feed(Some(inner), cx, consumer),
        )
    }

    /// Gives one inner after another to `start`, until that has something to tell.
    #[inline(always)]
    fn each_inner<U: Stream<Item = Result<I, Error>> + ?Sized, R>(
        &mut self,
        mut inners: Pin<&mut U>,
        cx: &mut Context<'_>,
        mut start: impl FnMut(&mut Starter<I>, I, &mut Context<'_>) -> Poll<Next<R>>,
    ) -> Poll<Next<R>> {
        while !self.exhausted {
            ready!(self.starter.poll_free_slot(cx));
            // One pattern, since each step of unwrapping would copy the inner.
            match inners.as_mut().poll_next(cx) {
                Poll::Ready(Some(Ok(inner))) => {
                    self.exhausted = self.outer == Count::One;
                    if let Some(launched) = ready!(start(&mut self.starter, inner, cx)) {
                        return Poll::Ready(Some(launched));
                    }
                }
                Poll::Ready(Some(Err(error))) => return Poll::Ready(Some(Err(error))),
                Poll::Ready(None) => self.exhausted = true,
                Poll::Pending => return Poll::Pending,
            }
        }
        Poll::Ready(None)
    }
}
