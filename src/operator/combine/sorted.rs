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
    let mut fork = Fork::new(2);
    let stage = fork.input(0, || env.read_by(None).close(upstream));
    stage.counted(Count::Many).with_guard(env, |upstream| {
        let upstream = Input::new(upstream, Count::Many, Some(env.home()));
        let other = fork.input(1, || Input::start(other, env));
        let heads = vec![Head::new(upstream), Head::new(other)];
        least_first(fork, heads, Among::All, compare)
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
    let (fork, heads) = Fork::of(sources, |source| Head::new(Input::start(source, env)));
    least_first(fork, heads, among, compare)
}

fn least_first<T, F>(fork: Fork, mut heads: Vec<Head<T>>, among: Among, mut compare: F) -> Closed<T>
where
    T: Send + 'static,
    F: FnMut(&T, &T) -> Ordering + Send + 'static,
{
    Closed::new(polled(move |cx| {
        let mut is_waiting = false;
        for head in &mut heads {
            ready!(head.input.read_ahead(cx));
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
        for (index, head) in heads.iter().enumerate() {
            fork.awaits(index, least.is_none() && head.value.is_none());
        }
        match least {
            Some((index, _)) => Poll::Ready(heads[index].value.take().map(Ok)),
            None if is_waiting => wait(heads.iter_mut().map(|head| head.input.take_error()))
                .map(|error| Some(Err(error))),
            None => Poll::Ready(None),
        }
    }))
}
