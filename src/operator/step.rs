//! The mechanism of every operator that only reacts, at once, to values and to completion.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::stage::{Count, Env, Next, Publisher, Stage};

/// What an operator does with each value, and at completion. Errors pass it by.
pub trait Step<T>: Send + 'static {
    type Output: Send + 'static;

    /// Whether it runs users' code, and so needs its stage's thread.
    const HAS_CLOSURE: bool;

    /// Whether it emits one value at most, however many it is given.
    const REDUCES: bool = false;

    fn next(&mut self, value: T) -> Flow<Self::Output>;

    /// A last value to emit when upstream completes.
    fn complete(&mut self) -> Option<Self::Output> {
        None
    }
}

/// What a [`Step`] makes of a value.
#[derive(Debug)]
pub enum Flow<T> {
    Emit(T),
    Skip,
    /// Emit this, cancel upstream and complete.
    Last(T),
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
    type Stream = Steps<P::Stream, O>;
    const IS_INSTANT: bool = P::IS_INSTANT;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let wrap = |upstream| Steps {
            upstream: Some(upstream),
            step: self.step,
        };
        let stage = if O::HAS_CLOSURE {
            self.upstream
                .subscribe(env.before_closure())
                .with_closure(wrap)
        } else {
            self.upstream.subscribe(env).with_passive(wrap)
        };
        if O::REDUCES {
            stage.counted(Count::One)
        } else {
            stage
        }
    }
}

#[pin_project]
#[derive(Debug)]
pub struct Steps<S, O> {
    #[pin]
    upstream: Option<S>,
    step: O,
}

impl<S, O> Steps<S, O> {
    /// One that completes at once, with no upstream.
    pub(super) fn ended(step: O) -> Self {
        let upstream = None;
        Self { upstream, step }
    }
}

impl<S: Stream<Item = Result<T, Error>>, T, O: Step<T>> Stream for Steps<S, O> {
    type Item = Result<O::Output, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<O::Output>> {
        let mut this = self.project();
        let Some(mut upstream) = this.upstream.as_mut().as_pin_mut() else {
            return Poll::Ready(None);
        };
        let last = loop {
            let Some(value) = ready!(upstream.as_mut().poll_next(cx)) else {
                break this.step.complete();
            };
            match this.step.next(value?) {
                Flow::Emit(output) => return Poll::Ready(Some(Ok(output))),
                Flow::Skip => {}
                Flow::Last(output) => break Some(output),
                Flow::Fail(error) => return Poll::Ready(Some(Err(error))),
            }
        };
        this.upstream.set(None);
        Poll::Ready(last.map(Ok))
    }
}
