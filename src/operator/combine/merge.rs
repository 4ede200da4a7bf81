//! Merging a few inputs. A list of any length is a flatten.

use std::cmp::Ordering;
use std::task::{Context, Poll, ready};

use super::zip::{Head, wait};
use crate::operator::flatten::delay_error::Stash;
use crate::operator::prefetch::{Input, PREFETCH};
use crate::stage::{Closed, Count, Env, Erased, Next, Place, Publisher, Source, Stage, polled};

/// Inputs that are read as their signals come.
pub(super) struct Inputs<T> {
    /// Those that have not completed, each with its position.
    open: Vec<(usize, Input<T>)>,
    /// Counts values, so that an input that is always ready goes first only for a while.
    turn: usize,
}

impl<T: Send + 'static> Inputs<T> {
    pub(super) fn new(inputs: impl IntoIterator<Item = Input<T>>) -> Self {
        let open = inputs.into_iter().enumerate().collect();
        Self { open, turn: 0 }
    }

    /// The next signal of any input: its position, and a value or `None` for its completion.
    #[inline]
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<(usize, Option<T>)>> {
        if self.open.is_empty() {
            return Poll::Ready(None);
        }
        if self.turn == PREFETCH {
            self.turn = 0;
            self.open.rotate_left(1);
        }
        for (_, input) in &mut self.open {
            ready!(input.read_ahead(cx));
        }
        for (index, (position, input)) in self.open.iter_mut().enumerate() {
            if let Poll::Ready(value) = input.poll(cx)? {
                let position = *position;
                match value {
                    Some(_) => self.turn += 1,
                    None => drop(self.open.remove(index)),
                }
                return Poll::Ready(Some(Ok((position, value))));
            }
        }
        Poll::Pending
    }
}

pub(crate) fn merge_with<P: Publisher, S: Source<Item = P::Item>>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let stage = env.read_by(None).close(upstream);
    let count = stage.count;
    stage.counted(Count::Many).with_guard(env, |upstream| {
        merge_inputs(vec![
            Input::new(upstream, count, Some(env.home())),
            Input::start(other, env),
        ])
    })
}

pub(crate) fn merge_inputs<T: Send + 'static>(inputs: Vec<Input<T>>) -> Closed<T> {
    let mut inputs = Inputs::new(inputs);
    Closed::new(polled(move |cx| {
        while let Some((_, value)) = ready!(inputs.poll(cx)?) {
            if value.is_some() {
                return Poll::Ready(value.map(Ok));
            }
        }
        Poll::Ready(None)
    }))
}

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
            is_waiting |= head.advance(cx)? && head.value.is_none();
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
            None if is_waiting => wait(heads.iter_mut().map(|head| head.input.take_error())),
            None => Poll::Ready(None),
        }
    }))
}
