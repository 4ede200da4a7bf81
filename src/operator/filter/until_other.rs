//! Operators that act at the first signal of another source.

use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::operator::flatten::hosted::close_timed;
use crate::operator::prefetch::Leader;
use crate::stage::{
    Closed, Consumer, Env, Erased, Fed, Feed, Next, PAUSED, Publisher, Source, polled,
};

pub(crate) fn take_until_other<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let other = Leader::start(other, env);
    close_timed(upstream, env).with_guard(env, |upstream| {
        Closed::feeding(TakingUntil { other, upstream })
    })
}

#[pin_project]
struct TakingUntil<S, U> {
    other: Leader<U>,
    #[pin]
    upstream: S,
}

impl<S: Stream<Item = Result<T, Error>>, T, U: Send + 'static> Stream for TakingUntil<S, U> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let this = self.project();
        match ready!(this.other.poll(cx)) {
            Some(signal) => Poll::Ready(signal.and_then(Result::err).map(Err)),
            None => this.upstream.poll_next(cx),
        }
    }
}

impl<S: Feed<T>, T, U: Send + 'static> Feed<T> for TakingUntil<S, U> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let mut this = self.project();
        loop {
            if let Some(signal) = ready!(this.other.poll(cx)) {
                return Poll::Ready(signal.and_then(Result::err).map(Err));
            }
            let mut until = UntilWoken {
                other: this.other,
                consumer,
                flow: Continue(()),
            };
            if ready!(this.upstream.as_mut().poll_feed(cx, &mut until)?).is_none() {
                return Poll::Ready(None);
            }
            if until.flow.is_break() {
                return PAUSED;
            }
        }
    }
}

/// Passes values on until `other` may have a signal.
struct UntilWoken<'a, U, K> {
    other: &'a Leader<U>,
    consumer: &'a mut K,
    /// What `consumer` said last.
    flow: ControlFlow<()>,
}

impl<T, U: Send + 'static, K: Consumer<T>> Consumer<T> for UntilWoken<'_, U, K> {
    #[inline]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        self.flow = self.consumer.consume(value);
        if self.other.is_woken() {
            Break(())
        } else {
            self.flow
        }
    }
}

pub(crate) fn skip_until_other<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut other = Some(Leader::start_ahead(other, env));
    env.close(upstream).with_guard(env, |mut upstream| {
        polled(move |cx| {
            while let Some(leader) = &mut other {
                if let Some(signal) = ready!(leader.poll(cx)) {
                    other = None;
                    signal.transpose()?;
                } else if ready!(upstream.poll(cx)?).is_none() {
                    return Poll::Ready(None);
                }
            }
            upstream.poll(cx)
        })
    })
}
