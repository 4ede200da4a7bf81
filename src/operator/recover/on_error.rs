use crate::operator::sequel::followed_by;
use crate::stage::{Env, Erased, Next, Publisher, Source, polled};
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
    let mut replace = Some(replace);
    env.close(upstream).with_guard(env, |mut upstream| {
        polled(move |cx| {
            upstream.poll(cx).map(|next| match next? {
                Ok(value) => Some(Ok(value)),
                Err(error) => replace.take()?(error),
            })
        })
    })
}

/// The predicate of the forms that take none.
pub(crate) type AnyError = fn(&Error) -> bool;
pub(crate) const ANY_ERROR: AnyError = |_| true;
