use std::task::{Poll, ready};
use std::time::Duration;

use super::{After, Alarm, Timer, later};
use crate::operator::flatten::hosted::close_timed;
use crate::stage::{Closed, Count, Env, Erased, Publisher, Source, polled};
use crate::{Error, ErrorKind};

pub(crate) fn timeout<P: Publisher>(
    upstream: P,
    alarm: impl Alarm<P::Item>,
    env: Env<'_>,
) -> Erased<P::Item> {
    watch(close_timed(upstream, env), alarm, env, |alarm| {
        let message = format_args!("no value or completion {}", alarm.describe());
        Closed::failed(Error::of(ErrorKind::Timeout, message))
    })
}

pub(crate) fn timeout_or<P: Publisher, S: Source<Item = P::Item>>(
    upstream: P,
    alarm: impl Alarm<P::Item>,
    fallback: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let (stage, kept) = (close_timed(upstream, env), env.keep());
    let count = stage.count.or(S::COUNT);
    watch(stage.counted(count), alarm, env, move |_| {
        fallback.start(kept.get())
    })
}

/// The alarm is polled only when upstream makes us wait, so a ready value costs no look at the
/// clock, and time that the reader spends elsewhere is not held against upstream.
fn watch<T: Send + 'static, A: Alarm<T>>(
    stage: Erased<T>,
    alarm: A,
    env: Env<'_>,
    instead: impl FnOnce(A) -> Closed<T> + Send + 'static,
) -> Erased<T> {
    let (mut watching, count) = (Some((alarm, instead)), stage.count);
    stage.with_guard(env, |mut upstream| {
        polled(move |cx| {
            let next = upstream.poll(cx);
            match (&next, &mut watching) {
                (Poll::Pending, Some((alarm, _))) => ready!(alarm.poll(cx))?,
                (Poll::Ready(Some(Ok(value))), Some((alarm, _))) if count == Count::Many => {
                    alarm.reset(value);
                    return next;
                }
                _ => return next,
            }
            upstream.cancel();
            if let Some((alarm, instead)) = watching.take() {
                upstream = instead(alarm);
            }
            upstream.poll(cx)
        })
    })
}

pub(crate) fn deadline<P: Publisher>(
    upstream: P,
    limit: Duration,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut timer = Timer::new(env.home());
    let deadline = later(timer.now(), limit);
    close_timed(upstream, env).with_guard(env, |mut upstream| {
        polled(move |cx| {
            if timer.poll_until(deadline, cx)?.is_pending() {
                return upstream.poll(cx);
            }
            let message = format_args!("no ending within {limit:?}");
            Poll::Ready(Some(Err(Error::of(ErrorKind::Timeout, message))))
        })
    })
}

pub(crate) fn timeout_after<P: Publisher>(
    upstream: P,
    limit: Duration,
    env: Env<'_>,
) -> Erased<P::Item> {
    timeout(upstream, After::new(limit, env), env)
}
