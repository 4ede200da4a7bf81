//! Merging inputs in the order of their values.

use std::cmp::Ordering;
use std::task::{Poll, ready};

use super::head::{Head, wait};
use crate::operator::flatten::delay_error::Stash;
use crate::operator::prefetch::Input;
use crate::operator::share::Fork;
use crate::stage::{Closed, Count, Env, Erased, Place, Publisher, Source, Stage, polled};

/// Which inputs a sorted merge chooses among.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    /// It waits until each has a value or has completed.
    All,
    Ready,
}

pub(crate) fn merge_sorted<S: Source, F>(
    sources: Vec<S>,
    (among, compare): (Among, F),
    env: Env<'_>,
) -> Erased<S::Item>
where
    F: FnMut(&S::Item, &S::Item) -> Ordering + Send + 'static,
{
    let merged = sorted(sources, among, compare, env);
    Stage::guard(merged, Place::Unplaced, Count::Many, env)
}

pub(crate) fn merge_sorted_delay_error<S: Source, F>(
    sources: Vec<S>,
    order: (Among, F),
    env: Env<'_>,
) -> Erased<S::Item>
where
    F: FnMut(&S::Item, &S::Item) -> Ordering + Send + 'static,
{
    let stash = Stash::default();
    let sources = sources
        .into_iter()
        .map(|source| stash.cover(source))
        .collect();
    stash.release(merge_sorted(sources, order, env))
}

pub(crate) fn merge_sorted_with<P, S, F>(
    upstream: P,
    (other, compare): (S, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    S: Source<Item = P::Item>,
    F: FnMut(&P::Item, &P::Item) -> Ordering + Send + 'static,
{
    let mut fork = Fork::default();
    let (stage, demand) = fork.input(|| env.read_by(None).close(upstream));
    stage.counted(Count::Many).with_guard(env, |upstream| {
        let upstream = Input::new(upstream, Count::Many, Some(env.home()));
        let heads = vec![
            Head::new((upstream, demand)),
            Head::start(other, &mut fork, env),
        ];
        least_first(heads, Among::All, compare)
    })
}

/// Subscribes to `sources`, and merges them.
pub(crate) fn sorted<S: Source, F>(
    sources: Vec<S>,
    among: Among,
    compare: F,
    env: Env<'_>,
) -> Closed<S::Item>
where
    F: FnMut(&S::Item, &S::Item) -> Ordering + Send + 'static,
{
    let alone = |source| Head::start(source, &mut Fork::default(), env);
    let heads = match among {
        Among::All => Head::start_all(sources, env),
        Among::Ready => sources.into_iter().map(alone).collect(),
    };
    least_first(heads, among, compare)
}

fn least_first<T, F>(mut heads: Vec<Head<T>>, among: Among, mut compare: F) -> Closed<T>
where
    T: Send + 'static,
    F: FnMut(&T, &T) -> Ordering + Send + 'static,
{
    Closed::new(polled(move |cx| {
        let mut is_waiting = false;
        for head in &mut heads {
            ready!(head.read_ahead(cx));
        }
        for head in &mut heads {
            is_waiting |= head.advance()? && head.value.is_none();
        }
        let values = heads
            .iter()
            .enumerate()
            .filter_map(|(index, head)| Some((index, head.value.as_ref()?)));
        let least = values
            .filter(|_| !is_waiting || among == Among::Ready)
            .min_by(|a, b| compare(a.1, b.1));
        match least {
            Some((index, _)) => Poll::Ready(heads[index].value.take().map(Ok)),
            None if is_waiting => wait(heads.iter_mut().map(|head| head.input.take_error()))
                .map(|error| Some(Err(error))),
            None => Poll::Ready(None),
        }
    }))
}
