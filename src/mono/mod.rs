//! [`Mono`], with its operators in one file for each family.

#![expect(clippy::type_complexity, reason = "users never spell a recipe")]

// The documentation shows the families in this order. The blank lines keep rustfmt from sorting.
mod create;

mod transform;

mod flatten;

mod filter;

mod optional;

mod threads;

mod recover;

mod repeat;

mod time;

mod concat;

mod combine;

mod share;

mod peek;

mod resource;

mod context;

mod subscribe;

use std::fmt;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project::pin_project;

pub use self::share::HotMono;
use crate::Error;
use crate::operator::step::{Flow, Step, Stepped};
use crate::operator::transform::{Converted, Passive};
use crate::stage::{
    Boxed, BoxedOnce, Closed, Composed, Count, Env, Late, Next, Pipeline, Publisher, Repeatable,
    Source, Stage, Subscribe, Unsubscribed,
};

/// One value or one error. It is a [`Future`] of a `Result`.
///
/// A Mono is a recipe: nothing runs until it is awaited or subscribed to, each clone runs afresh, and
/// dropping it cancels it on every thread. One that may be empty is a `Mono<Option<T>>`. `P` is the
/// chain of operators. [`boxed`](Self::boxed) erases it, to give the plain `Mono<T>` that you name
/// in signatures.
///
/// ```
/// use std::time::Duration;
/// use tokio_flux::{Mono, Retry};
///
/// fn manifest() -> Mono<String> {
///     Mono::blocking(|| std::fs::read_to_string("Cargo.toml"))
///         .timeout(Duration::from_secs(10))
///         .retry_when(Retry::backoff(3, Duration::from_millis(10)))
///         .boxed()
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
/// assert!(manifest().await?.contains("[package]"));
/// # Ok(()) }
/// ```
///
/// Unless its own description says otherwise, an operator is not a [guard](crate#where-code-runs),
/// an error passes it by, and a drop cancels everything that it has subscribed to.
///
/// The diagrams read as those of [`Flux`](crate::Flux) do.
///
/// # Operators by family
///
/// | Family | Such as |
/// |---|---|
/// | [Sources](#sources) | `blocking`, `from_async`, `from_future`, `just` |
/// | [Transforming](#transforming), [flattening](#flattening) | `map`, `try_map`, `flat_map`, `flat_map_many` |
/// | [Filtering](#filtering), [when it may be empty](#when-it-may-be-empty) | `filter`, `default_if_empty`, `map_some` |
/// | [Threads](#threads) | `subscribe_on`, `publish_on` |
/// | [Recovering](#recovering), [repeating](#repeating) | `on_error_resume`, `retry_when`, `attempt`, `repeat` |
/// | [Waiting](#waiting), [time](#time) | `delay`, `timeout`, `delay_element` |
/// | [Going on](#going-on), [combining](#combining) | `then_return`, `zip_with`, `or`, `when` |
/// | [Sharing](#sharing) | `cache`, `cache_with` |
/// | [Side effects](#side-effects) | `do_on_next`, `do_finally`, `log` |
/// | [Resources](#resources), [context](#context) | `using`, `context_put`, `context_capture` |
/// | [Reading](#reading) | `spawn`, `subscribe`, `block` |
/// | [Naming the type](#naming-the-type) | `boxed`, `boxed_once` |
#[pin_project]
#[must_use = "a Mono does nothing until it is awaited or subscribed to"]
pub struct Mono<T, P = Boxed<T>> {
    pipeline: Pipeline<T, P>,
    /// Keeps a started Mono from being moved into an operator.
    #[pin]
    _pinned: PhantomPinned,
}

/// A boxed [`Mono`] that can run only once. See [`Mono::boxed_once`].
pub type MonoOnce<T> = Mono<T, BoxedOnce<T>>;

impl<T, P> Mono<T, P> {
    #[inline]
    pub(crate) fn from_pipeline(pipeline: Pipeline<T, P>) -> Self {
        let _pinned = PhantomPinned;
        Self { pipeline, _pinned }
    }
}

/// # Naming the type
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Erases the chain's type.
    ///
    /// The result is `Clone + Send + Sync`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// let either: [Mono<u8>; 2] = [Mono::just(7).boxed(), Mono::never().boxed()];
    /// assert_eq!(either[0].clone().block()?, 7);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "hide")]
    pub fn boxed(self) -> Mono<T>
    where
        P: Repeatable,
    {
        Mono::from_pipeline(self.pipeline.erase(Boxed::new))
    }

    /// Erases the type of a chain whose sources or closures are not `Clone`.
    ///
    /// ```
    /// # use tokio_flux::{Mono, MonoOnce};
    /// let once: MonoOnce<u8> = Mono::from_future(async { "7".parse() }).boxed_once();
    /// assert_eq!(once.block()?, 7);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn boxed_once(self) -> MonoOnce<T> {
        Mono::from_pipeline(self.pipeline.erase(BoxedOnce::new))
    }

    #[inline]
    pub(crate) fn new(publisher: P) -> Self {
        Self::from_pipeline(Pipeline::new(Ok(publisher)))
    }

    #[inline]
    pub(crate) fn lift<Q: Publisher>(self, wrap: impl FnOnce(P) -> Q) -> Mono<Q::Item, Q> {
        self.try_lift(|upstream| Ok(wrap(upstream)))
    }

    #[inline]
    fn try_lift<Q: Publisher>(self, wrap: impl FnOnce(P) -> Result<Q, Error>) -> Mono<Q::Item, Q> {
        Mono::from_pipeline(self.pipeline.lift(wrap))
    }

    /// Adds an operator that is written as a function.
    #[inline]
    fn compose<A, U>(self, arguments: A, operator: Subscribe<P, A, U>) -> Mono<U, Composed<P, A, U>>
    where
        A: Send + 'static,
        U: Send + 'static,
    {
        self.try_compose(Ok(arguments), operator)
    }

    #[inline]
    fn try_compose<A, U>(
        self,
        arguments: Result<A, Error>,
        operator: Subscribe<P, A, U>,
    ) -> Mono<U, Composed<P, A, U>>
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
    ) -> Mono<U, Late<P, A, U>>
    where
        A: Send + 'static,
        U: Send + 'static,
    {
        let compose = |upstream| Composed::new(upstream, arguments, operator);
        Mono::from_pipeline(self.pipeline.lift_unsubscribed(compose))
    }

    #[inline]
    pub(crate) fn convert<U: Send + 'static>(
        self,
        convert: fn(T) -> Flow<U>,
    ) -> Mono<U, Converted<P, T, U>> {
        self.step(Passive(convert))
    }

    #[inline]
    pub(crate) fn step<O: Step<T>>(self, step: O) -> Mono<O::Output, Stepped<P, O>> {
        self.lift(|upstream| Stepped::new(upstream, step))
    }
}

impl<T, P> Future for Mono<T, P> {
    type Output = Result<T, Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.project().pipeline.poll_only(cx).map(outcome)
    }
}

#[inline]
fn outcome<T>(next: Next<T>) -> Result<T, Error> {
    next.unwrap_or_else(|| Err(Error::invalid("this Mono was polled after it had ended")))
}

impl<T: Send + 'static, P: Publisher<Item = T>> Source for Mono<T, P> {
    type Item = T;
    type Stream = P::Stream;
    const COUNT: Count = Count::One;
    const IS_INSTANT: bool = P::IS_INSTANT;
    const IS_BARE: bool = P::IS_BARE;

    #[inline(always)]
    fn open(self, env: Env<'_>) -> Result<Stage<P::Stream>, Closed<T>> {
        self.pipeline.open(env)
    }

    #[inline(always)]
    fn try_instant(self, cx: &mut Context<'_>) -> Result<Poll<Next<T>>, Self> {
        self.pipeline.try_instant(cx).map_err(Self::from_pipeline)
    }
}

/// The clone of a Mono that has been polled fails with `Invalid`.
impl<T, P: Clone> Clone for Mono<T, P> {
    #[inline]
    fn clone(&self) -> Self {
        Self::from_pipeline(self.pipeline.clone())
    }
}

impl<T, P> fmt::Debug for Mono<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mono").field(&self.pipeline).finish()
    }
}
