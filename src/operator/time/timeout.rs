use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::Stream;
use pin_project::pin_project;

use super::{After, Alarm, Timer, later};
use crate::operator::flatten::hosted::close_timed;
use crate::stage::{
    Closed, Consumer, Env, Erased, Fed, Feed, Next, Publisher, Source, Stage, Typed, polled,
};
use crate::{Error, ErrorKind, hooks};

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

#[inline]
fn watch<S: Feed<T> + Send + 'static, T: Send + 'static, A: Alarm<T>>(
    stage: Stage<Typed<S, T>>,
    alarm: A,
    env: Env<'_>,
    instead: impl FnOnce(A) -> Closed<T> + Send + 'static,
) -> Erased<T> {
    stage.with_guard(env, |upstream| {
        Closed::feeding(Watch {
            upstream,
            watching: Some((alarm, instead)),
        })
    })
}

/// The alarm is polled only when upstream makes us wait, so a ready value costs no look at the
/// clock, and time that the reader spends elsewhere is not held against upstream.
#[pin_project]
struct Watch<S, T, A, F> {
    #[pin]
    upstream: Typed<S, T>,
    /// The alarm, and what takes upstream's place when it rings.
    watching: Option<(A, F)>,
}

impl<S, T, A: Alarm<T>, F: FnOnce(A) -> Closed<T>> Watch<S, T, A, F> {
    /// Upstream, and the alarm unless that has rung.
    #[inline]
    fn parts(self: Pin<&mut Self>) -> (Pin<&mut Typed<S, T>>, Option<&mut A>) {
        let this = self.project();
        let alarm = this.watching.as_mut().map(|(alarm, _)| alarm);
        (this.upstream, alarm)
    }

    /// Ready when upstream has been replaced.
    fn poll_alarm(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let mut this = self.project();
        let Some((alarm, _)) = this.watching else {
            return Poll::Pending;
        };
        ready!(alarm.poll(cx))?;
        hooks::contain(|| this.upstream.set(Typed::Apart(Closed::ended(None))));
        if let Some((alarm, instead)) = this.watching.take() {
            this.upstream.set(Typed::Apart(instead(alarm)));
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: Feed<T>, T, A: Alarm<T>, F: FnOnce(A) -> Closed<T>> Stream for Watch<S, T, A, F> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        loop {
            let (upstream, alarm) = self.as_mut().parts();
            if let Poll::Ready(next) = upstream.poll_next(cx) {
                if let (Some(Ok(value)), Some(alarm)) = (&next, alarm) {
                    alarm.reset(value);
                }
                return Poll::Ready(next);
            }
            ready!(self.as_mut().poll_alarm(cx))?;
        }
    }
}

impl<S: Feed<T>, T, A: Alarm<T>, F: FnOnce(A) -> Closed<T>> Feed<T> for Watch<S, T, A, F> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        loop {
            let (upstream, alarm) = self.as_mut().parts();
            let fed = upstream.poll_feed(cx, &mut Resetting(alarm, consumer));
            if fed.is_ready() {
                return fed;
            }
            ready!(self.as_mut().poll_alarm(cx))?;
        }
    }
}

/// Resets an alarm at each value.
struct Resetting<'a, A, K>(Option<&'a mut A>, &'a mut K);

impl<T, A: Alarm<T>, K: Consumer<T>> Consumer<T> for Resetting<'_, A, K> {
    #[inline]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        if let Some(alarm) = &mut self.0 {
            alarm.reset(&value);
        }
        self.1.consume(value)
    }
}

pub(crate) fn deadline<P: Publisher>(
    upstream: P,
    limit: Duration,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut timer = Timer::new(env.home());
    let deadline = later(timer.now(), limit);
    let stage = close_timed(upstream, env).erase();
    stage.with_guard(env, |mut upstream| {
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
