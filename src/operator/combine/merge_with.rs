use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use crate::Error;
use crate::operator::prefetch::{Input, PREFETCH};
use crate::stage::{Closed, Count, Env, Next, Publisher, Source, Stage};

/// The recipe of `merge_with`.
#[derive(Clone, Debug)]
pub struct MergeWith<P, S> {
    pub(crate) upstream: P,
    pub(crate) other: S,
}

impl<P: Publisher, S: Source<Item = P::Item>> Publisher for MergeWith<P, S> {
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = env.close(self.upstream);
        let input = |stream, count| Input::new(stream, count, Some(env.home()));
        let count = stage.count;
        stage
            .counted(Count::Many)
            .with_guard(env, |upstream| Merging {
                inputs: vec![
                    input(upstream, count),
                    input(self.other.start(env), S::COUNT),
                ],
                turn: 0,
            })
    }
}

struct Merging<T> {
    inputs: Vec<Input<T>>,
    /// Counts values, so that an input that is always ready goes first only for a while.
    turn: usize,
}

impl<T> Unpin for Merging<T> {}

impl<T: Send + 'static> Stream for Merging<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let Self { inputs, turn } = &mut *self;
        if *turn == PREFETCH {
            *turn = 0;
            inputs.rotate_left(1);
        }
        for input in inputs.iter_mut() {
            ready!(input.read_ahead(cx));
        }
        let mut index = 0;
        while let Some(input) = inputs.get_mut(index) {
            match input.poll(cx) {
                Poll::Ready(None) => drop(inputs.remove(index)),
                Poll::Pending => index += 1,
                next => {
                    *turn += 1;
                    return next;
                }
            }
        }
        if inputs.is_empty() {
            Poll::Ready(None)
        } else {
            Poll::Pending
        }
    }
}
