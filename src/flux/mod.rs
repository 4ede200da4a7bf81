//! [`Flux`], with its operators in one file for each family.

#![expect(clippy::type_complexity, reason = "users never spell a recipe")]

mod backpressure;
mod buffer;
mod combine;
pub(crate) mod concat;
mod context;
mod create;
mod filter;
mod flatten;
pub(crate) mod merge;
mod peek;
mod pick;
mod recover;
mod reduce;
mod repeat;
mod resource;
mod sample;
mod share;
mod subscribe;
mod threads;
pub(crate) mod time;
mod transform;
mod window;

use std::fmt;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

pub use self::share::{ConnectableFlux, HotFlux};
use crate::operator::step::{Flow, Step, Stepped};
use crate::operator::transform::{Converted, Passive};
use crate::stage::{
    Boxed, BoxedOnce, Closed, Composed, Count, Env, Labels, Late, Pipeline, Publisher, Repeatable,
    Source, Stage, Subscribe, Unsubscribed,
};
use crate::{Error, Mono};

/// Any number of values, and then completion or one error. It is a [`Stream`] of `Result`s.
///
/// A Flux is a recipe: nothing runs until it is polled or subscribed to, each clone runs afresh, and
/// dropping it cancels it on every thread. `P` is the chain of operators. [`boxed`](Self::boxed)
/// erases it, to give the plain `Flux<T>` that you name in signatures.
///
/// ```
/// use futures::StreamExt;
/// use tokio_flux::{Flux, schedulers};
///
/// fn squares() -> Flux<u64> {
///     Flux::range(1, 3).publish_on(schedulers::parallel()).map(|n| n * n).boxed()
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
/// let mut stream = squares().into_stream();
/// let mut sum = 0;
/// while let Some(square) = stream.next().await {
///     sum += square?;
/// }
/// assert_eq!(sum, 14);
/// # Ok(()) }
/// ```
///
/// Unless its own description says otherwise, an operator is not a [guard](crate#where-code-runs)
/// and holds no values, an error passes it by, and a drop cancels everything that it has subscribed
/// to. An operator that is given a setting out of range, such as `buffer(0)`, makes the whole Flux fail
/// with `Invalid` before anything runs.
#[pin_project]
#[must_use = "a Flux does nothing until it is polled or subscribed to"]
pub struct Flux<T, P = Boxed<T>> {
    pipeline: Pipeline<T, P>,
    /// Keeps a half-read Flux from being moved into an operator.
    #[pin]
    _pinned: PhantomPinned,
}

/// A boxed [`Flux`] that can run only once. See [`Flux::boxed_once`].
pub type FluxOnce<T> = Flux<T, BoxedOnce<T>>;

impl<T, P> Flux<T, P> {
    #[inline]
    pub(crate) fn from_pipeline(pipeline: Pipeline<T, P>) -> Self {
        let _pinned = PhantomPinned;
        Self { pipeline, _pinned }
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Erases the chain's type. The result is `Clone + Send + Sync`.
    pub fn boxed(self) -> Flux<T>
    where
        P: Repeatable,
    {
        Flux::from_pipeline(self.pipeline.erase(Boxed::new))
    }

    /// Erases the type of a chain whose sources or closures are not `Clone`.
    pub fn boxed_once(self) -> FluxOnce<T> {
        Flux::from_pipeline(self.pipeline.erase(BoxedOnce::new))
    }

    #[inline]
    pub(crate) fn new(publisher: P) -> Self {
        Self::from_pipeline(Pipeline::new(Ok(publisher)))
    }

    #[inline]
    fn lift<Q: Publisher>(self, wrap: impl FnOnce(P) -> Q) -> Flux<Q::Item, Q> {
        self.try_lift(|upstream| Ok(wrap(upstream)))
    }

    #[inline]
    fn try_lift<Q: Publisher>(self, wrap: impl FnOnce(P) -> Result<Q, Error>) -> Flux<Q::Item, Q> {
        Flux::from_pipeline(self.pipeline.lift(wrap))
    }

    /// Adds an operator that is written as a function.
    #[inline]
    pub(crate) fn compose<A, U>(
        self,
        arguments: A,
        operator: Subscribe<P, A, U>,
    ) -> Flux<U, Composed<P, A, U>>
    where
        A: Send + 'static,
        U: Send + 'static,
    {
        self.try_compose(Ok(arguments), operator)
    }

    #[inline]
    pub(crate) fn try_compose<A, U>(
        self,
        arguments: Result<A, Error>,
        operator: Subscribe<P, A, U>,
    ) -> Flux<U, Composed<P, A, U>>
    where
        A: Send + 'static,
        U: Send + 'static,
    {
        self.try_lift(|upstream| Ok(Composed::new(upstream, arguments?, operator)))
    }

    /// Adds one that does not subscribe to upstream at once.
    fn compose_late<A, U>(
        self,
        arguments: A,
        operator: Subscribe<Unsubscribed<P>, A, U>,
    ) -> Flux<U, Late<P, A, U>>
    where
        A: Send + 'static,
        U: Send + 'static,
    {
        let compose = |upstream| Composed::new(upstream, arguments, operator);
        Flux::from_pipeline(self.pipeline.lift_unsubscribed(compose))
    }

    #[inline]
    pub(crate) fn convert<U: Send + 'static>(
        self,
        convert: fn(T) -> Flow<U>,
    ) -> Flux<U, Converted<P, T, U>> {
        self.step(Passive(convert))
    }

    #[inline]
    pub(crate) fn step<O: Step<T>>(self, step: O) -> Flux<O::Output, Stepped<P, O>> {
        self.lift(|upstream| Stepped::new(upstream, step))
    }

    pub(crate) fn labels(&self) -> Labels {
        self.pipeline.labels()
    }

    /// Adds a step that emits exactly one value.
    #[inline]
    fn reduce_by<O: Step<T>>(self, step: O) -> Mono<O::Output, Stepped<P, O>> {
        self.step(step).into_mono()
    }

    /// For a Flux that has exactly one value, unless it fails.
    #[inline]
    pub(crate) fn into_mono(self) -> Mono<T, P> {
        Mono::from_pipeline(self.pipeline)
    }
}

impl<T, P> Stream for Flux<T, P> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.project().pipeline.poll_next(cx)
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> Source for Flux<T, P> {
    type Item = T;
    type Stream = P::Stream;
    const COUNT: Count = Count::Many;
    const IS_INSTANT: bool = P::IS_INSTANT;

    #[inline(always)]
    fn open(self, env: Env<'_>) -> Result<Stage<P::Stream>, Closed<T>> {
        self.pipeline.open(env)
    }
}

impl<T: Send + 'static> From<BoxedOnce<T>> for FluxOnce<T> {
    fn from(recipe: BoxedOnce<T>) -> Self {
        Self::new(recipe)
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> From<Mono<T, P>> for Flux<T, P> {
    fn from(mono: Mono<T, P>) -> Self {
        mono.flux()
    }
}

/// The clone of a Flux that has been polled fails with `Invalid`.
impl<T, P: Clone> Clone for Flux<T, P> {
    fn clone(&self) -> Self {
        Self::from_pipeline(self.pipeline.clone())
    }
}

impl<T, P> fmt::Debug for Flux<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Flux").field(&self.pipeline).finish()
    }
}
