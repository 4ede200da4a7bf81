//! [`Flux`], with its operators in one file for each family.

#![expect(clippy::type_complexity, reason = "users never spell a recipe")]

// The documentation shows the families in this order. The blank lines keep rustfmt from sorting.
mod create;

mod transform;

mod filter;

mod flatten;

mod threads;

mod recover;

mod repeat;

pub(crate) mod time;

mod sample;

mod buffer;

mod window;

mod reduce;

mod pick;

pub(crate) mod concat;

pub(crate) mod merge;

mod combine;

mod backpressure;

mod share;

mod connectable;

mod peek;

mod resource;

mod context;

mod subscribe;

mod io;

use std::fmt;
use std::marker::PhantomPinned;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

pub use self::connectable::ConnectableFlux;
pub use self::share::HotFlux;
use crate::operator::step::{Flow, Step, Stepped};
use crate::operator::transform::{Converted, Passive};
use crate::stage::{
    Boxed, BoxedOnce, Closed, Composed, Count, Env, Labels, Late, Pipeline, Publisher, Repeatable,
    Source, Stage, Subscribe, Unsubscribed,
};
use crate::{Error, Mono};

/// Any number of values, and then completion or one error. It is a `Stream` of `Result`s.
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
///
/// In the diagrams time runs to the right. `|` is completion, `✗` an error and `✂` a cancellation.
/// `└` is a subscription, `┆` a tick, and `═` a span of time that is open or busy.
///
/// # Operators by family
///
/// | Family | Such as |
/// |---|---|
/// | [Sources](#sources) | `from_iter`, `from_stream`, `from_receiver`, `blocking`, `defer` |
/// | [Transforming](#transforming) | `map`, `try_map`, `map_async`, `scan` |
/// | [Filtering](#filtering) | `filter`, `take`, `skip`, `distinct` |
/// | [Flattening](#flattening) | `flat_map`, `concat_map`, `flat_map_sequential_by_key`, `switch_map` |
/// | [Threads](#threads) | `publish_on`, `subscribe_on`, `map_on` |
/// | [Recovering](#recovering), [repeating](#repeating) | `on_error_resume`, `retry_when`, `repeat` |
/// | [Ticks](#ticks), [time](#time), [sampling](#sampling) | `interval`, `timeout`, `rate_limit`, `sample` |
/// | [Buffers](#buffers), [windows and groups](#windows-and-groups) | `buffer`, `buffer_timeout`, `window`, `group_by` |
/// | [Reducing](#reducing), [picking one value](#picking-one-value) | `fold`, `collect_list`, `count`, `first` |
/// | [One after another](#one-source-after-another), [merging](#merging-a-list), [combining](#combining-two-sources) | `concat_with`, `then`, `merge_with`, `zip_with` |
/// | [Back-pressure](#back-pressure) | `limit_rate`, `on_backpressure_latest` |
/// | [Sharing](#sharing) | `share`, `replay`, `cache` |
/// | [Side effects](#side-effects) | `do_on_next`, `do_finally`, `log` |
/// | [Resources](#resources), [context](#context) | `using`, `context_put`, `context_capture` |
/// | [Reading](#reading) | `into_stream`, `subscribe`, `started`, `block_last` |
/// | [Input](#input), [output](#output) | `from_reader`, `forward`, `write_to` |
/// | [Naming the type](#naming-the-type) | `boxed`, `boxed_once` |
/// | [Rails](#rails) | `parallel` |
#[pin_project]
#[must_use = "a Flux does nothing until it is polled or subscribed to"]
pub struct Flux<T, P = Boxed<T>> {
    pipeline: Pipeline<T, P>,
    #[pin]
    _pinned: NeedsPinning,
}

/// Keeps a half-read Flux from being moved into an operator. The compiler quotes the next line to
/// whoever needs `Unpin`.
struct NeedsPinning(PhantomPinned); // Call `into_stream()` first, or use `pin!`.

/// A boxed [`Flux`] that can run only once. See [`Flux::boxed_once`].
pub type FluxOnce<T> = Flux<T, BoxedOnce<T>>;

impl<T, P> Flux<T, P> {
    #[inline]
    pub(crate) fn from_pipeline(pipeline: Pipeline<T, P>) -> Self {
        let _pinned = NeedsPinning(PhantomPinned);
        Self { pipeline, _pinned }
    }
}

/// # Naming the type
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Erases the chain's type.
    ///
    /// The result is `Clone + Send + Sync`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// let either: [Flux<u8>; 2] = [Flux::just(7).boxed(), Flux::never().boxed()];
    /// assert_eq!(either[0].clone().collect_list().block()?, [7]);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "hide")]
    pub fn boxed(self) -> Flux<T>
    where
        P: Repeatable,
    {
        Flux::from_pipeline(self.pipeline.erase(Boxed::new))
    }

    /// Erases the type of a chain whose sources or closures are not `Clone`.
    ///
    /// ```
    /// # use tokio_flux::{Flux, FluxOnce};
    /// let once: FluxOnce<u8> = Flux::from_stream(futures::stream::once(async { 7 })).boxed_once();
    /// assert_eq!(once.collect_list().block()?, [7]);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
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
    const IS_BARE: bool = P::IS_BARE;

    #[inline(always)]
    fn open(self, env: Env<'_>) -> Result<Stage<P::Stream>, Closed<T>> {
        self.pipeline.open(env)
    }
}

#[doc(hidden)]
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
