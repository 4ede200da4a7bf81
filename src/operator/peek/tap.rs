//! The mechanism of every operator that watches endings.
//!
//! Each takes a `count`: `One` for a Mono, which ends with its value. A Flux of one value ends
//! after it.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use crate::operator::transform::signal::Signal;
use crate::stage::{Closed, Consumer, Count, Env, Erased, Fed, Feed, Next, Publisher, pull};
use crate::{Error, hooks};

/// How a subscription ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SignalType {
    /// A Flux completed, or a Mono gave its value.
    Complete,
    /// It failed.
    Error,
    /// Its reader left first.
    Cancel,
}

/// Something that happened to a subscription, as [`tap`](crate::Flux::tap) shows it.
#[derive(Debug)]
pub enum TapEvent<'a, T> {
    /// It began. This comes first, once.
    Subscribe,
    /// The reader asked for a value.
    Request,
    /// It emitted a value.
    Next(&'a T),
    /// It failed.
    Error(&'a Error),
    /// It completed.
    Complete,
    /// Its reader left before the ending.
    Cancel,
}

impl<T> TapEvent<'_, T> {
    pub(crate) fn ending(&self) -> Option<SignalType> {
        match self {
            Self::Complete => Some(SignalType::Complete),
            Self::Error(_) => Some(SignalType::Error),
            Self::Cancel => Some(SignalType::Cancel),
            Self::Subscribe | Self::Request | Self::Next(_) => None,
        }
    }
}

/// Shows every event to `listener`, as a value closure.
pub(crate) fn tap<P, F>(upstream: P, (count, listener): (Count, F), env: Env<'_>) -> Erased<P::Item>
where
    P: Publisher,
    F: FnMut(TapEvent<'_, P::Item>) + Send + 'static,
{
    let stage = upstream
        .subscribe(env.before_closure())
        .erase()
        .in_turn()
        .counted(count);
    stage
        .with_closure(|upstream| Tapped::new(upstream, count, listener))
        .erase()
}

/// Shows every event to a `listener` of our own, as a guard that leaves what follows where it was.
pub(crate) fn observe<P, F>(
    upstream: P,
    (count, listener): (Count, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    F: FnMut(TapEvent<'_, P::Item>) + Send + 'static,
{
    env.close(upstream)
        .counted(count)
        .with_open_guard(env, |upstream| Tapped::new(upstream, count, listener))
}

pub(crate) fn do_on_each<P, F>(
    upstream: P,
    (count, mut callback): (Count, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    F: FnMut(Signal<&P::Item>) + Send + 'static,
{
    let listener = move |event: TapEvent<'_, P::Item>| match event {
        TapEvent::Next(value) => callback(Signal::Next(value)),
        TapEvent::Error(error) => callback(Signal::Error(error.clone())),
        TapEvent::Complete => callback(Signal::Complete),
        TapEvent::Subscribe | TapEvent::Request | TapEvent::Cancel => {}
    };
    tap(upstream, (count, listener), env)
}

pub(crate) fn do_on_request<P, F>(
    upstream: P,
    (count, mut callback): (Count, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    F: FnMut() + Send + 'static,
{
    let listener = move |event: TapEvent<'_, P::Item>| {
        matches!(event, TapEvent::Request)
            .then(&mut callback)
            .unwrap_or_default()
    };
    tap(upstream, (count, listener), env)
}

/// Shows the ending to `callback`, as a guard.
fn on_ending<P, F>(upstream: P, count: Count, env: Env<'_>, callback: F) -> Erased<P::Item>
where
    P: Publisher,
    F: FnOnce(SignalType, TapEvent<'_, P::Item>) + Send + 'static,
{
    let mut callback = Some(callback);
    let listener = move |event: TapEvent<'_, P::Item>| {
        if let Some(ending) = event.ending()
            && let Some(callback) = callback.take()
        {
            callback(ending, event);
        }
    };
    env.close(upstream)
        .counted(count)
        .with_guard(env, |upstream| {
            Closed::feeding(Tapped::new(upstream, count, listener))
        })
}

pub(crate) fn do_finally<P, F>(
    upstream: P,
    (count, callback): (Count, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    F: FnOnce(SignalType) + Send + 'static,
{
    on_ending(upstream, count, env, |ending, _| callback(ending))
}

/// Calls `callback` at any of the `endings`.
pub(crate) fn do_on<P, F>(
    upstream: P,
    (count, endings, callback): (Count, Endings, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    F: FnOnce() + Send + 'static,
{
    on_ending(upstream, count, env, move |ending, _| {
        match (endings, ending == SignalType::Cancel) {
            (Endings::Cancel, true) | (Endings::Terminate, false) => callback(),
            (Endings::AfterTerminate, false) => hooks::contain(callback),
            _ => {}
        }
    })
}

#[derive(Clone, Copy, Debug)]
pub enum Endings {
    Cancel,
    Terminate,
    /// The same as `Terminate`, but too late for a panic to change the ending.
    AfterTerminate,
}

pub(crate) fn do_on_error<P, Q, F>(
    upstream: P,
    (count, accepts, callback): (Count, Q, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    Q: FnOnce(&Error) -> bool + Send + 'static,
    F: FnOnce(&Error) + Send + 'static,
{
    on_ending(upstream, count, env, |_, event| match event {
        TapEvent::Error(error) if accepts(error) => callback(error),
        _ => {}
    })
}

pub(crate) struct Tapped<T, F: FnMut(TapEvent<'_, T>)> {
    upstream: Closed<T>,
    count: Count,
    listener: F,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    New,
    Idle,
    Asked,
    Ended,
}

impl<T, F: FnMut(TapEvent<'_, T>)> Tapped<T, F> {
    pub(crate) fn new(upstream: Closed<T>, count: Count, listener: F) -> Self {
        Self {
            upstream,
            count,
            listener,
            phase: Phase::New,
        }
    }

    #[inline]
    fn enter(&mut self, phase: Phase) -> Phase {
        let last = mem::replace(&mut self.phase, phase);
        if last == Phase::New {
            (self.listener)(TapEvent::Subscribe);
        }
        last
    }

    #[cold]
    fn end(&mut self, event: TapEvent<'_, T>) {
        self.upstream.cancel();
        if self.enter(Phase::Ended) != Phase::Ended {
            (self.listener)(event);
        }
    }

    /// There is one ending, and the first error keeps it.
    #[cold]
    fn fail(&mut self, error: &Error) {
        hooks::contain(|| self.end(TapEvent::Error(error)));
    }
}

impl<T, F: FnMut(TapEvent<'_, T>)> Unpin for Tapped<T, F> {}

impl<T, F: FnMut(TapEvent<'_, T>)> Stream for Tapped<T, F> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let this = self.get_mut();
        if this.phase == Phase::Ended {
            return Poll::Ready(None);
        }
        if this.enter(Phase::Asked) != Phase::Asked {
            (this.listener)(TapEvent::Request);
        }
        let next = ready!(this.upstream.poll(cx));
        this.phase = Phase::Idle;
        match &next {
            Some(Ok(value)) => (this.listener)(TapEvent::Next(value)),
            Some(Err(error)) => this.fail(error),
            None => {}
        }
        if next.is_none() || this.count == Count::One {
            this.end(TapEvent::Complete);
        }
        Poll::Ready(next)
    }
}

/// It shows the listener only the ending. One that wants every event is erased without it.
impl<T, F: FnMut(TapEvent<'_, T>)> Feed<T> for Tapped<T, F> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        if self.count == Count::One || self.phase == Phase::Ended {
            return pull(self, cx, consumer);
        }
        let this = self.get_mut();
        let fed = ready!(Pin::new(&mut this.upstream).poll_feed(cx, consumer));
        match &fed {
            Some(Ok(())) => {}
            Some(Err(error)) => this.fail(error),
            None => this.end(TapEvent::Complete),
        }
        Poll::Ready(fed)
    }
}

impl<T, F: FnMut(TapEvent<'_, T>)> Drop for Tapped<T, F> {
    fn drop(&mut self) {
        hooks::contain(|| self.end(TapEvent::Cancel));
    }
}
