//! Merging inputs in the order of their values.

use std::cmp::Ordering;
use std::task::{Poll, ready};

use super::head::{Head, wait};
use crate::operator::flatten::delay_error::Stash;
use crate::operator::prefetch::Input;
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
    let inputs = sources.into_iter().map(|source| Input::start(source, env));
    Stage::guard(
        least_first(inputs, among, compare),
        Place::Unplaced,
        Count::Many,
        env,
    )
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
    env.read_by(None)
        .close(upstream)
        .counted(Count::Many)
        .with_guard(env, |upstream| {
            let inputs = [
                Input::new(upstream, Count::Many, Some(env.home())),
                Input::start(other, env),
            ];
            least_first(inputs, Among::All, compare)
        })
}

pub(crate) fn least_first<T, F, I>(inputs: I, among: Among, mut compare: F) -> Closed<T>
where
    T: Send + 'static,
    F: FnMut(&T, &T) -> Ordering + Send + 'static,
    I: IntoIterator<Item = Input<T>>,
{
    let mut heads: Vec<_> = inputs.into_iter().map(Head::new).collect();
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
        match least {
            Some((index, _)) => Poll::Ready(heads[index].value.take().map(Ok)),
            None if is_waiting => wait(heads.iter_mut().map(|head| head.input.take_error()))
                .map(|error| Some(Err(error))),
            None => Poll::Ready(None),
        }
    }))
}
