//! Merging a few inputs. A list of any length is a flatten.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use crate::Error;
use crate::operator::prefetch::{Input, PREFETCH};
use crate::stage::{
    Closed, Consumer, Count, Env, Fed, Feed, Local, Next, PAUSED, Publisher, Source, Stage, Typed,
};

/// Inputs that are read as their signals come.
pub(super) struct Inputs<T> {
    /// Those that have not completed, each with its position.
    open: Vec<(usize, Input<T>)>,
    /// The index of the one that goes first.
    first: usize,
    /// Counts values, so that an input that is always ready goes first only for a while.
    turn: usize,
}

impl<T: Send + 'static> Inputs<T> {
    pub(super) fn new(inputs: impl IntoIterator<Item = Input<T>>) -> Self {
        let open = inputs.into_iter().enumerate().collect();
        Self {
            open,
            first: 0,
            turn: 0,
        }
    }

    #[inline]
    fn first(&mut self) -> &mut Input<T> {
        &mut self.open[self.first].1
    }

    /// The next signal of any input: its position, and a value or `None` for its completion.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<(usize, Option<T>)>> {
        if self.open.is_empty() {
            return Poll::Ready(None);
        }
        if self.turn == PREFETCH {
            (self.turn, self.first) = (0, self.first + 1);
        }
        if self.first >= self.open.len() {
            self.first = 0;
        }
        for (_, input) in &mut self.open {
            ready!(input.read_ahead(cx));
        }
        for index in (self.first..self.open.len()).chain(0..self.first) {
            let (position, input) = &mut self.open[index];
            if let Poll::Ready(value) = input.poll()? {
                let position = *position;
                match value {
                    Some(_) => self.turn += 1,
                    None => {
                        self.open.remove(index);
                        self.first -= usize::from(index < self.first);
                    }
                }
                return Poll::Ready(Some(Ok((position, value))));
            }
        }
        Poll::Pending
    }
}

/// The recipe of `merge_with`.
#[derive(Clone, Debug)]
pub struct MergeWith<P, S>(pub(crate) P, pub(crate) S);

impl<P: Publisher, S: Source<Item = P::Item>> Publisher for MergeWith<P, S> {
    type Item = P::Item;
    type Stream = Typed<Merging<P::Item>, P::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let first = Typed::close(self.0, env.read_by(None));
        let inputs = [
            Input::typed(first.stream, first.count, env),
            Input::start(self.1, env),
        ];
        Typed::guard(Merging::new(inputs), first.place, Count::Many, env)
    }
}

pub(crate) fn merge_inputs<T: Send + 'static>(inputs: Vec<Input<T>>) -> Closed<T> {
    Closed::new(Merging::new(inputs))
}

#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Merging<T> {
    inputs: Inputs<T>,
    /// How many more values of the first input have their turn, and need no reading ahead.
    spare: usize,
}

impl<T: Send + 'static> Merging<T> {
    fn new(inputs: impl IntoIterator<Item = Input<T>>) -> Self {
        let inputs = Inputs::new(inputs);
        Self { inputs, spare: 0 }
    }

    #[inline(never)]
    fn poll_all(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        while let Some((_, value)) = ready!(self.inputs.poll(cx)?) {
            if value.is_some() {
                self.spare = self.inputs.first().spare().min(PREFETCH - self.inputs.turn);
                self.inputs.turn += self.spare;
                return Poll::Ready(value.map(Ok));
            }
        }
        Poll::Ready(None)
    }
}

impl<T> Unpin for Merging<T> {}

impl<T: Send + 'static> Stream for Merging<T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        if self.spare == 0 {
            return self.poll_all(cx);
        }
        self.spare -= 1;
        Poll::Ready(self.inputs.first().batch().pop().map(Ok))
    }
}

impl<T: Send + 'static> Feed<T> for Merging<T> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        while let Some(mut value) = ready!(self.as_mut().poll_next(cx)?) {
            let Self { inputs, spare } = &mut *self;
            let (mut batch, mut spare) = (Local::new(inputs.first().batch()), Local::new(spare));
            loop {
                if consumer.consume(value).is_break() {
                    return PAUSED;
                }
                let Some(next) = batch.value.pop_if(|_| spare.value > 0) else {
                    break;
                };
                (value, spare.value) = (next, spare.value - 1);
            }
        }
        Poll::Ready(None)
    }
}
