//! Operators that thin a sequence out by time.

use std::task::{Poll, ready};

use futures::stream;

use super::Alarm;
use crate::hooks::Undelivered;
use crate::operator::prefetch::{Tended, tending};
use crate::stage::{Env, Erased, Publisher, Source};

/// Emits the latest value, if it is new, at each value of `ticks` and at upstream's completion.
pub(crate) fn sample<P: Publisher, S: Source>(
    upstream: P,
    ticks: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let (mut ticks, mut latest) = (Tended::start(ticks, env), None);
    tending(env.close(upstream), env, move |upstream, cx| {
        while let Poll::Ready(next) = upstream.poll(cx)? {
            match next {
                Some(value) => latest = Some(value),
                None => return Poll::Ready(latest.take().map(Ok)),
            }
        }
        while ready!(ticks.watch(cx)?).is_some() {
            if latest.is_some() {
                return Poll::Ready(latest.take().map(Ok));
            }
        }
        Poll::Ready(None)
    })
}

pub(crate) fn sample_first<P: Publisher>(
    upstream: P,
    mut alarm: impl Alarm<P::Item>,
    env: Env<'_>,
) -> Erased<P::Item> {
    let (mut is_shut, mut error) = (false, Undelivered::default());
    env.close(upstream).with_guard(env, |mut upstream| {
        stream::poll_fn(move |cx| {
            error.take().map_or(Ok(()), Err)?;
            loop {
                is_shut = is_shut && alarm.poll(cx)?.is_pending();
                match ready!(upstream.poll(cx)?) {
                    Some(_) if is_shut => {}
                    Some(value) => {
                        alarm.reset(&value);
                        let rung = alarm.poll(cx);
                        is_shut = rung.is_pending();
                        // The span comes after the value, and so does its error.
                        if let Poll::Ready(Err(failure)) = rung {
                            error.add(failure);
                        }
                        alarm.leave(cx);
                        return Poll::Ready(Some(Ok(value)));
                    }
                    None => return Poll::Ready(None),
                }
            }
        })
    })
}

pub(crate) fn sample_timeout<P: Publisher>(
    upstream: P,
    mut alarm: impl Alarm<P::Item>,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut latest = None;
    tending(env.close(upstream), env, move |upstream, cx| {
        while latest.is_none() || alarm.poll(cx)?.is_pending() {
            let Some(value) = ready!(upstream.poll(cx)?) else {
                alarm.leave(cx);
                break;
            };
            alarm.reset(&value);
            latest = Some(value);
        }
        Poll::Ready(latest.take().map(Ok))
    })
}
