//! The mechanism of every operator that only reacts, at once, to values and to completion.

use std::marker::PhantomData;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::stage::{
    Consumer, Count, Env, Fed, Feed, Local, Next, PAUSED, Publisher, Stage, feed_last, feed_one,
    pull,
};

/// What an operator does with each value, and at completion. Errors pass it by.
pub trait Step<T>: Send + 'static {
    type Output: Send + 'static;

    /// What it remembers. That is no part of the recipe, so it need not be `Clone`. It is kept
    /// in registers where it fits, and its default must be cheap.
    type State: Default + Send + 'static;

    /// Whether it runs users' code, and so needs its stage's thread.
    const HAS_CLOSURE: bool;

    /// `One` if it reduces, and `Many` if it must be read to its end however few values it has.
    const COUNT: Option<Count> = None;
    /// Whether it keeps values from its reader until later ones have come.
    const HOLDS: bool = matches!(Self::COUNT, Some(Count::One));

    /// A value to emit before upstream is read. It is asked again, and then has none.
    #[inline]
    fn first(&mut self, _state: &mut Self::State) -> Option<Self::Output> {
        None
    }

    fn next(&mut self, state: &mut Self::State, value: T) -> Flow<Self::Output>;

    /// A last signal to give when upstream completes.
    #[inline]
    fn complete(&mut self, _state: &mut Self::State) -> Next<Self::Output> {
        None
    }
}

/// What the closure of [`handle`](crate::Flux::handle) makes of a value.
#[derive(Debug)]
pub enum Flow<T> {
    /// Emit this.
    Emit(T),
    /// Emit nothing, and go on.
    Skip,
    /// Emit this, cancel upstream and complete.
    Last(T),
    /// Cancel upstream and complete.
    Complete,
    /// Cancel upstream and fail.
    Fail(Error),
}

/// A [`Step`] after an upstream recipe.
#[derive(Clone, Debug)]
pub struct Stepped<P, O> {
    upstream: P,
    step: O,
}

impl<P, O> Stepped<P, O> {
    #[inline]
    pub(crate) fn new(upstream: P, step: O) -> Self {
        Self { upstream, step }
    }
}

impl<P: Publisher, O: Step<P::Item>> Publisher for Stepped<P, O> {
    type Item = O::Output;
    type Stream = Steps<P::Stream, P::Item, O>;
    const IS_INSTANT: bool = P::IS_INSTANT && !matches!(O::COUNT, Some(Count::Many));

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let env = if O::HOLDS { env.read_by(None) } else { env };
        let wrap = |upstream| Steps::new(Some(upstream), self.step);
        let stage = if O::HAS_CLOSURE {
            self.upstream
                .subscribe(env.before_closure())
                .with_closure(wrap)
        } else {
            self.upstream.subscribe(env).with_passive(wrap)
        };
        match O::COUNT {
            Some(count) => stage.counted(count),
            None => stage,
        }
    }
}

/// The input `T` and the state `M` are named, so that the compiler need not work them out anew at
/// each step. A long chain would take seconds more, and reach the recursion limit.
#[pin_project]
#[derive(Debug)]
pub struct Steps<S, T, O, M = <O as Step<T>>::State> {
    #[pin]
    upstream: Option<S>,
    step: O,
    state: M,
    input: PhantomData<fn(T)>,
}

impl<S, T, O: Step<T>> Steps<S, T, O> {
    /// With no `upstream`, it completes at once.
    #[inline]
    pub(super) fn new(upstream: Option<S>, step: O) -> Self {
        let state = O::State::default();
        Self {
            upstream,
            step,
            state,
            input: PhantomData,
        }
    }
}

impl<S: Feed<T>, T, O: Step<T>> Stream for Steps<S, T, O, O::State> {
    type Item = Result<O::Output, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<O::Output>> {
        // Chosen in a constant, or the compiler would look through both for each step of a chain.
        let poll: fn(_, &mut Context<'_>) -> _ = const {
            if O::HOLDS {
                Self::feed_one
            } else {
                Self::poll_each
            }
        };
        poll(self, cx)
    }
}

impl<S: Feed<T>, T, O: Step<T>> Feed<O::Output> for Steps<S, T, O, O::State> {
    const MAY_WAIT: bool = S::MAY_WAIT;

    #[inline]
    fn poll_feed<K: Consumer<O::Output>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        // After a step that holds, upstream has one kind of consumer to be compiled for.
        let feed: fn(_, &mut Context<'_>, &mut K) -> _ =
            const { if O::HOLDS { pull } else { Self::feed } };
        feed(self, cx, consumer)
    }
}

impl<S: Feed<T>, T, O: Step<T>> Steps<S, T, O> {
    /// For a step that emits most of its values. It is less code than feeding.
    #[inline]
    fn poll_each(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<O::Output>> {
        let mut this = self.project();
        let Some(mut upstream) = this.upstream.as_mut().as_pin_mut() else {
            return Poll::Ready(None);
        };
        if let Some(first) = this.step.first(this.state) {
            return Poll::Ready(Some(Ok(first)));
        }
        let last = loop {
            let Some(value) = ready!(upstream.as_mut().poll_next(cx)) else {
                break this.step.complete(this.state);
            };
            match this.step.next(this.state, value?) {
                Flow::Emit(output) => return Poll::Ready(Some(Ok(output))),
                Flow::Skip => {}
                Flow::Last(output) => break Some(Ok(output)),
                Flow::Complete => break None,
                Flow::Fail(error) => return Poll::Ready(Some(Err(error))),
            }
        };
        this.upstream.set(None);
        Poll::Ready(last)
    }

    #[inline]
    fn feed_one(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<O::Output>> {
        feed_one(|output| self.feed(cx, output))
    }

    #[inline]
    fn feed(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut impl Consumer<O::Output>,
    ) -> Fed {
        let mut this = self.project();
        let Some(upstream) = this.upstream.as_mut().as_pin_mut() else {
            return Poll::Ready(None);
        };
        let first = this.step.first(this.state);
        if first.is_some_and(|first| consumer.consume(first).is_break()) {
            return PAUSED;
        }
        let mut state = Local::new(this.state);
        let mut ending = None;
        let mut through = Through {
            step: this.step,
            state: &mut state.value,
            consumer,
            ending: &mut ending,
        };
        let last = match (ready!(upstream.poll_feed(cx, &mut through)?), ending) {
            (Some(()), None) => return PAUSED,
            (_, Some(ending)) => ending?,
            (None, None) => this.step.complete(&mut state.value).transpose()?,
        };
        this.upstream.set(None);
        feed_last(last, consumer)
    }
}

/// A step in front of a consumer. It owns nothing: a destructor would keep it out of registers.
struct Through<'a, T, O: Step<T>, K> {
    step: &'a mut O,
    state: &'a mut O::State,
    consumer: &'a mut K,
    /// Set if the step has ended the sequence, with its last value if it has one.
    ending: &'a mut Option<Result<Option<O::Output>, Error>>,
}

impl<T, O: Step<T>, K: Consumer<O::Output>> Consumer<T> for Through<'_, T, O, K> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        *self.ending = Some(match self.step.next(self.state, value) {
            Flow::Emit(output) => return self.consumer.consume(output),
            Flow::Skip => return Continue(()),
            Flow::Last(output) => Ok(Some(output)),
            Flow::Complete => Ok(None),
            Flow::Fail(error) => Err(error),
        });
        Break(())
    }
}
