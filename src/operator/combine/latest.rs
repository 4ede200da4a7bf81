//! Combining each value with the latest of the other inputs.

use std::task::{Poll, ready};

use futures::future::Either;
use futures::{TryStreamExt, stream};

use super::merge::Inputs;
use crate::operator::prefetch::{Input, Leader};
use crate::stage::{Closed, Count, Env, Erased, Place, Publisher, Source, Stage};

pub(crate) fn combine_latest<A, B>(left: A, right: B, env: Env<'_>) -> Erased<(A::Item, B::Item)>
where
    A: Source<Item: Clone>,
    B: Source<Item: Clone>,
{
    let input = |stream| Input::new(stream, Count::Many, Some(env.home()));
    let left = input(Closed::new(left.start(env).map_ok(Either::Left)));
    let right = input(Closed::new(right.start(env).map_ok(Either::Right)));
    combine(vec![left, right], env, |latest| match latest {
        [Some(Either::Left(a)), Some(Either::Right(b))] => Some((a.clone(), b.clone())),
        _ => None,
    })
}

pub(crate) fn combine_latest_all<S: Source<Item: Clone>>(
    sources: Vec<S>,
    (): (),
    env: Env<'_>,
) -> Erased<Vec<S::Item>> {
    let inputs = sources.into_iter().map(|source| Input::start(source, env));
    combine(inputs.collect(), env, |latest| {
        latest.iter().cloned().collect()
    })
}

fn combine<T, U>(
    inputs: Vec<Input<T>>,
    env: Env<'_>,
    row: fn(&[Option<T>]) -> Option<U>,
) -> Erased<U>
where
    T: Send + 'static,
    U: Send + 'static,
{
    let mut latest: Vec<_> = inputs.iter().map(|_| None).collect();
    let mut inputs = Inputs::new(inputs);
    let rows = stream::poll_fn(move |cx| {
        while let Some((position, value)) = ready!(inputs.poll(cx)?) {
            match value {
                Some(value) => latest[position] = Some(value),
                None if latest[position].is_some() => continue,
                None => break,
            }
            if let Some(row) = row(&latest) {
                return Poll::Ready(Some(Ok(row)));
            }
        }
        Poll::Ready(None)
    });
    Stage::guard(rows, Place::Unplaced, Count::Many, env)
}

pub(crate) fn with_latest_from<P: Publisher, S: Source<Item: Clone>>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<(P::Item, S::Item)> {
    let mut leader = Some((Leader::start_ahead(other, env), env.home()));
    let (mut other, mut latest) = (Input::new(Closed::ended(None), S::COUNT, None), None);
    env.close(upstream).with_guard(env, |mut upstream| {
        stream::poll_fn(move |cx| {
            if let Some((first, _)) = &mut leader {
                latest = ready!(first.poll(cx)).flatten().transpose()?;
            }
            if let Some((first, home)) = leader.take() {
                other = Input::new(Closed::new(first.stream), S::COUNT, Some(home));
            }
            loop {
                // An `other` that is always ready must not starve upstream, so a yield is no reason to stop.
                while other.read_ahead(cx).is_ready()
                    && let Poll::Ready(next) = other.poll()?
                {
                    match next {
                        Some(value) => latest = Some(value),
                        None if latest.is_some() => break,
                        None => return Poll::Ready(None),
                    }
                }
                let Some(value) = ready!(upstream.poll(cx)?) else {
                    return Poll::Ready(None);
                };
                if let Some(latest) = &latest {
                    return Poll::Ready(Some(Ok((value, latest.clone()))));
                }
            }
        })
    })
}
