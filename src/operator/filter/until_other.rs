//! Operators that act at the first signal of another source.

use std::task::{Poll, ready};

use futures::stream;

use crate::stage::{Env, Erased, Publisher, Source};

pub(crate) fn take_until_other<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut other = other.start(env);
    env.close(upstream).with_guard(env, |mut upstream| {
        stream::poll_fn(move |cx| match other.poll(cx)? {
            Poll::Ready(_) => Poll::Ready(None),
            Poll::Pending => upstream.poll(cx),
        })
    })
}

pub(crate) fn skip_until_other<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut other = other.start(env);
    env.close(upstream).with_guard(env, |mut upstream| {
        stream::poll_fn(move |cx| {
            while other.poll(cx)?.is_pending() {
                if ready!(upstream.poll(cx)?).is_none() {
                    return Poll::Ready(None);
                }
            }
            other.cancel();
            upstream.poll(cx)
        })
    })
}
