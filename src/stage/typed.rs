//! Closing a stage without erasing its type, for a guard whose loop is to be compiled with it.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

use super::{
    Closed, Consumer, Content, Count, Env, Fed, Feed, Next, Place, Publisher, Source, Stage,
};
use crate::error::{Error, cast};

/// A closed stage that keeps its type unless it has become a task. Unlike [`Closed`] it may panic,
/// and must not be polled after its ending.
#[pin_project(project = Projection)]
#[expect(missing_debug_implementations, reason = "users never see it")]
pub enum Typed<S, T> {
    Here(#[pin] S),
    Apart(Closed<T>),
}

impl<S: Feed<T> + Send + 'static, T: Send + 'static> Typed<S, T> {
    #[inline]
    fn new(stream: S) -> Self {
        cast(stream).map_or_else(Self::Here, Self::Apart)
    }

    /// As [`Env::close`].
    #[inline]
    pub(crate) fn close<P>(upstream: P, env: Env<'_>) -> Stage<Self>
    where
        P: Publisher<Item = T, Stream = S>,
    {
        let stage = upstream.subscribe(env.before_close());
        if stage.is_placed(env) {
            return env.close_stage(stage.erase()).with(Self::Apart);
        }
        stage.with(Self::new)
    }

    /// As [`Source::start`].
    #[inline]
    pub(crate) fn start(source: impl Source<Item = T, Stream = S>, env: Env<'_>) -> Self {
        let env = env.before_close();
        match source.open(env) {
            Ok(stage) if stage.is_placed(env) => Self::Apart(stage.finish(env)),
            Ok(stage) => Self::new(stage.stream),
            Err(closed) => Self::Apart(closed),
        }
    }

    /// As [`Stage::guard`], after an upstream that was in `place`.
    #[inline]
    pub(crate) fn guard(stream: S, place: Place, count: Count, env: Env<'_>) -> Stage<Self> {
        let place = place.past_guard();
        if place.target(env).is_some() {
            return Stage::guard(Closed::feeding(stream), place, count, env).with(Self::Apart);
        }
        Stage {
            place,
            ..Stage::source(Self::new(stream), Content::Guard, count)
        }
    }
}

impl<S: Feed<T>, T> Stream for Typed<S, T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match self.project() {
            Projection::Here(stream) => stream.poll_next(cx),
            Projection::Apart(closed) => closed.poll(cx),
        }
    }
}

impl<S: Feed<T>, T> Feed<T> for Typed<S, T> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        match self.project() {
            Projection::Here(stream) => stream.poll_feed(cx, consumer),
            Projection::Apart(closed) => Pin::new(closed).poll_feed(cx, consumer),
        }
    }
}
