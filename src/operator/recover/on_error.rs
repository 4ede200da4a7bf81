use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::operator::sequel::followed_by;
use crate::operator::step::Flow;
use crate::stage::{Closed, Consumer, Env, Erased, Fed, Feed, Next, Publisher, Source, feed_last};
use crate::{BoxError, Error};

/// Goes on with the source that `fallback` gives for an error that `accepts` takes.
pub(crate) fn on_error_resume<P, Q, F, S>(
    upstream: P,
    (accepts, fallback): (Q, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    Q: FnOnce(&Error) -> bool + Send + 'static,
    F: FnOnce(Error) -> S + Send + 'static,
    S: Source<Item = P::Item>,
{
    followed_by(env.close(upstream), env.nested(), |ending| {
        match ending.outcome {
            Ok(()) => Ok(None),
            Err(error) if accepts(&error) => Ok(Some(fallback(error))),
            Err(error) => Err(error),
        }
    })
}

/// Emits `last`, if there is one, and completes in place of an error that `accepts` takes.
pub(crate) fn on_error_return<P, Q>(
    upstream: P,
    (accepts, last): (Q, Option<P::Item>),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    Q: FnOnce(&Error) -> bool + Send + 'static,
{
    replace_error(upstream, env, |error| {
        if accepts(&error) {
            last.map(Ok)
        } else {
            Some(Err(error))
        }
    })
}

pub(crate) fn on_error_map<P, Q, F, E>(
    upstream: P,
    (accepts, map): (Q, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    Q: FnOnce(&Error) -> bool + Send + 'static,
    F: FnOnce(Error) -> E + Send + 'static,
    E: Into<BoxError> + 'static,
{
    replace_error(upstream, env, |error| {
        Some(Err(if accepts(&error) {
            Error::new(map(error))
        } else {
            error
        }))
    })
}

fn replace_error<P: Publisher>(
    upstream: P,
    env: Env<'_>,
    replace: impl FnOnce(Error) -> Next<P::Item> + Send + 'static,
) -> Erased<P::Item> {
    env.close(upstream).with_guard(env, |upstream| {
        Closed::feeding(Replacing {
            upstream,
            replace: Some(replace),
        })
    })
}

/// Puts a last signal in the place of upstream's error.
#[pin_project]
struct Replacing<T, F> {
    upstream: Closed<T>,
    replace: Option<F>,
}

impl<T, F: FnOnce(Error) -> Next<T>> Replacing<T, F> {
    fn replace(&mut self, error: Error) -> Next<T> {
        self.replace.take()?(error)
    }
}

impl<T, F: FnOnce(Error) -> Next<T>> Stream for Replacing<T, F> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        Poll::Ready(match ready!(self.upstream.poll(cx)) {
            Some(Err(error)) => self.replace(error),
            next => next,
        })
    }
}

impl<T, F: FnOnce(Error) -> Next<T>> Feed<T> for Replacing<T, F> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        match ready!(Pin::new(&mut self.upstream).poll_feed(cx, consumer)) {
            Some(Err(error)) => feed_last(self.replace(error).transpose()?, consumer),
            fed => Poll::Ready(fed),
        }
    }
}

/// Makes a failed `result` the sequence's error.
pub(crate) fn stop<T, E: Into<BoxError> + 'static>(result: Result<T, E>) -> Flow<T> {
    result
        .map_err(Error::new)
        .map_or_else(Flow::Fail, Flow::Emit)
}

/// The predicate of the forms that take none.
pub(crate) type AnyError = fn(&Error) -> bool;
pub(crate) const ANY_ERROR: AnyError = |_| true;
