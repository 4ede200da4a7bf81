//! Operators that act at the first signal of another source.

use std::task::{Poll, ready};

use crate::operator::flatten::hosted::close_timed;
use crate::operator::prefetch::Leader;
use crate::stage::{Env, Erased, Publisher, Source, polled};

pub(crate) fn take_until_other<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut other = Leader::new(other.start(env));
    close_timed(upstream, env).with_guard(env, |mut upstream| {
        polled(move |cx| match ready!(other.poll(cx)) {
            Some(signal) => Poll::Ready(signal.and_then(Result::err).map(Err)),
            None => upstream.poll(cx),
        })
    })
}

pub(crate) fn skip_until_other<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut other = Some(Leader::new(other.start(env)));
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
