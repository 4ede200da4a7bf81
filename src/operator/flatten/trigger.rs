//! Operators whose inner decides what becomes of the value that it was made from.

use std::task::{Poll, ready};

use futures::{TryStreamExt, stream};

use super::{Adapted, Mode, flatten};
use crate::operator::call::Call;
use crate::stage::{Closed, Env, Erased, Publisher, Pulled, Source};

fn concat<P: Publisher, S: Source>(
    upstream: P,
    env: Env<'_>,
    make_inner: impl FnMut(P::Item) -> S + Send + 'static,
) -> Erased<S::Item> {
    flatten(
        upstream,
        make_inner,
        Mode::Concat,
        Env::keep_for_inners,
        env,
    )
    .erase()
}

pub(crate) fn filter_when<P, F, S>(upstream: P, mut predicate: F, env: Env<'_>) -> Erased<P::Item>
where
    P: Publisher,
    F: for<'a> Call<&'a P::Item, Output = S>,
    S: Source<Item = bool>,
{
    concat(upstream, env, move |value| {
        Adapted(predicate.call(&value), |mut answers: Closed<bool>| {
            let mut value = Some(value);
            Pulled(stream::poll_fn(move |cx| {
                let accepted = ready!(answers.poll(cx)?) == Some(true);
                answers.cancel();
                Poll::Ready(value.take().filter(|_| accepted).map(Ok))
            }))
        })
    })
}

pub(crate) fn delay_until<P, F, S>(upstream: P, mut trigger: F, env: Env<'_>) -> Erased<P::Item>
where
    P: Publisher,
    F: for<'a> Call<&'a P::Item, Output = S>,
    S: Source,
{
    concat(upstream, env, move |value| {
        Adapted(trigger.call(&value), |trigger: Closed<S::Item>| {
            Pulled(stream::once(
                trigger.try_fold(value, |value, _| std::future::ready(Ok(value))),
            ))
        })
    })
}

/// For a Mono, and an inner that is one.
pub(crate) fn zip_when<P, F, S>(
    upstream: P,
    mut other: F,
    env: Env<'_>,
) -> Erased<(P::Item, S::Item)>
where
    P: Publisher,
    F: for<'a> Call<&'a P::Item, Output = S>,
    S: Source,
{
    concat(upstream, env, move |value| {
        Adapted(other.call(&value), |mut other: Closed<S::Item>| {
            let mut value = Some(value);
            Pulled(stream::poll_fn(move |cx| {
                let second = ready!(other.poll(cx)?);
                Poll::Ready(value.take().zip(second).map(Ok))
            }))
        })
    })
}
