use std::iter;
use std::marker::PhantomData;
use std::panic::Location;

use futures::{Stream, stream};
use num_traits::{PrimInt, WrappingAdd};
use tokio::sync::mpsc::Receiver;

use super::Flux;
use crate::operator::call::{Fallible, Identity, Thunk};
use crate::operator::create::{
    BlockingProducer, Callable, Defer, Empty, Fail, FromIter, FromStream, Generator, Just, Never,
    Range, create,
};
use crate::operator::transform::{Apply, Unwrapped};
use crate::stage::{Composed, Count, Pipeline, Publisher, Source};
use crate::types::{Emitter, FluxSink, Overflow};
use crate::{BoxError, Error};

/// How many values `create` queues.
const CREATE_CAPACITY: usize = 65_536;

/// The recipe of `create`.
type Created<F, T> = Composed<F, (Count, usize, Overflow), T>;

/// # Sources
impl<T: Send + 'static> Flux<T> {
    /// Emits `value`.
    ///
    /// For several values, use [`from_iter`](Self::from_iter).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "once")]
    #[inline]
    pub fn just(value: T) -> Flux<T, Just<T>> {
        Flux::new(Just::new(value))
    }

    /// Completes at once.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::<u8>::empty().count().await?, 0);
    /// # Ok(()) }
    /// ```
    pub fn empty() -> Flux<T, Empty<T>> {
        Flux::new(Empty(PhantomData))
    }

    /// Fails at once with `error`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::<u8>::error("no rows").count().await.unwrap_err();
    /// assert_eq!(error.to_string(), "no rows");
    /// # Ok(()) }
    /// ```
    pub fn error(error: impl Into<BoxError> + 'static) -> Flux<T, Fail<T>> {
        Flux::new(Fail(Error::new(error), PhantomData))
    }

    /// Never emits and never ends.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let silent = Flux::<u8>::never().timeout(Duration::from_secs(1));
    /// assert_eq!(silent.count().await.unwrap_err().kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "pending")]
    pub fn never() -> Flux<T, Never<T>> {
        Flux::new(Never(PhantomData))
    }

    /// Calls `make` at each subscription, and goes on with the Flux or Mono that it returns.
    ///
    /// This is how to retry a source that can run only once.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let lines = Flux::defer(|| Flux::from_stream(futures::stream::once(async { "line" })));
    /// assert_eq!(lines.retry(2).collect_list().await?, ["line"]);
    /// # Ok(()) }
    /// ```
    pub fn defer<F, S>(make: F) -> Flux<T, Defer<Thunk<F>>>
    where
        F: FnOnce() -> S + Send + 'static,
        S: Source<Item = T>,
    {
        Flux::new(Defer(Thunk::new(make)))
    }

    /// Emits `count` integers, from `start` upward.
    ///
    /// It fails with `Invalid` if `count` is negative or the last value would overflow.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(5, 3).collect_list().await?, [5, 6, 7]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn range(start: T, count: T) -> Flux<T, Range<T>>
    where
        T: PrimInt + WrappingAdd,
    {
        Flux::from_pipeline(Pipeline::new(Range::new(start, count)))
    }

    /// Emits the items of `values`, which is read, and dropped, in the first stage.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(["a", "b"]).collect_list().await?, ["a", "b"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("fromIterable", "from_iterable", "iter", "fromArray"))]
    #[expect(
        clippy::should_implement_trait,
        reason = "`FromIterator` cannot be lazy"
    )]
    #[inline]
    pub fn from_iter<I>(values: I) -> Flux<T, FromIter<I>>
    where
        I: IntoIterator<Item = T, IntoIter: Send> + Send + 'static,
    {
        Flux::new(FromIter(values))
    }

    /// Emits the `Ok` items of `results`, and fails at the first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::from_try_iter(["1", "x"].map(str::parse::<u8>));
    /// assert!(numbers.collect_list().await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn from_try_iter<I, E>(results: I) -> Flux<T, Unwrapped<FromIter<I>>>
    where
        I: IntoIterator<Item = Result<T, E>, IntoIter: Send> + Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        Flux::from_iter(results).step(Apply::fallible(Identity))
    }

    /// Emits the items of `stream`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let stream = futures::stream::iter([1, 2]);
    /// assert_eq!(Flux::from_stream(stream).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "fromStream")]
    pub fn from_stream<S>(stream: S) -> Flux<T, FromStream<S>>
    where
        S: Stream<Item = T> + Send + 'static,
    {
        Flux::new(FromStream(stream))
    }

    /// Emits the `Ok` items of `stream`, and fails at the first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let stream = futures::stream::iter([Ok(1), Err("lost"), Ok(3)]);
    /// assert!(Flux::from_try_stream(stream).collect_list().await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn from_try_stream<S, E>(stream: S) -> Flux<T, Unwrapped<FromStream<S>>>
    where
        S: Stream<Item = Result<T, E>> + Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        Flux::from_stream(stream).step(Apply::fallible(Identity))
    }

    /// Emits what a Tokio channel receives, and completes when it is closed and empty.
    ///
    /// A drop closes the channel. For Tokio's other channels, give the wrappers of `tokio-stream` to
    /// [`from_stream`](Self::from_stream).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, receiver) = tokio::sync::mpsc::channel(8);
    /// tokio::spawn(async move { sender.send(7).await });
    /// assert_eq!(Flux::from_receiver(receiver).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("mpsc", "ReceiverStream"))]
    pub fn from_receiver(receiver: Receiver<T>) -> Flux<T, Composed<Receiver<T>, (), T>> {
        Flux::new(Composed::new(receiver, (), |mut receiver, (), env| {
            Flux::from_stream(stream::poll_fn(move |cx| receiver.poll_recv(cx))).stage(env)
        }))
    }

    /// Emits what a blocking closure sends: for cursors that borrow, or are not `Send`.
    ///
    /// The closure is a stage of its own, on `bounded_elastic` unless a
    /// [`subscribe_on`](Self::subscribe_on) follows, which then places nothing else. It runs up to 256
    /// values ahead of the reader, and then waits in [`send`](Emitter::send), where it keeps its
    /// thread but lets another job run in its place. Dropping the Flux makes `send` fail.
    ///
    /// A scheduler takes as many of these at once as it has threads, or one fewer on an executor of
    /// your own. One more is `Rejected`. It is `Invalid` on `immediate`, and on a current-thread runtime
    /// or one-thread executor of your own. On `single` it takes its turn among the jobs, but on a
    /// second thread, so that the first goes on while it waits.
    ///
    /// ```
    /// # use tokio_flux::{Flux, ok};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let words = Flux::blocking(|out| {
    ///     let text = String::from("borrowed while sending");
    ///     for word in text.split(' ') {
    ///         out.send(word.len())?;
    ///     }
    ///     ok(())
    /// });
    /// assert_eq!(words.collect_list().await?, [8, 5, 7]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn blocking<F, E>(produce: F) -> Flux<T, BlockingProducer<F, T>>
    where
        F: FnOnce(&mut Emitter<'_, T>) -> Result<(), E> + Send + 'static,
        E: Into<BoxError> + 'static, // No type for `E`? Write `tokio_flux::ok(())`.
    {
        let (site, item) = (Location::caller(), PhantomData);
        Flux::new(BlockingProducer {
            produce,
            site,
            item,
        })
    }

    /// Fails with what `make` returns, which is called at each subscription.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::<u8>::error_with(|| "no rows").count().await.unwrap_err();
    /// assert_eq!(error.to_string(), "no rows");
    /// # Ok(()) }
    /// ```
    pub fn error_with<F, E>(make: F) -> Flux<T, Composed<F, (), T>>
    where
        F: FnOnce() -> E + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        Flux::new(Composed::new(make, (), |make, (), env| {
            Callable::new(Fallible(Thunk::new(|| Err(make()))), ())
                .subscribe(env)
                .erase()
        }))
    }

    /// Emits the values of a Flux, a Mono, or an `Option` of either.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_source(Some(Mono::just(7))).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "from")]
    pub fn from_source<S: Source<Item = T>>(source: S) -> Flux<T, Composed<S, (), T>> {
        Flux::new(Composed::new(source, (), |source, (), env| {
            source.stage(env)
        }))
    }

    /// Calls `next` for each value that is asked for, until it returns `None`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let mut stack = vec![1, 2];
    /// assert_eq!(Flux::generate(move || stack.pop()).collect_list().await?, [2, 1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "from_fn")]
    pub fn generate<F>(next: F) -> Flux<T, FromIter<iter::FromFn<F>>>
    where
        F: FnMut() -> Option<T> + Send + 'static,
    {
        Flux::from_iter(iter::from_fn(next))
    }

    /// As [`generate`](Self::generate), and lends `state` to each call.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let powers = Flux::generate_with(1, |n| Some(std::mem::replace(n, *n * 2)));
    /// assert_eq!(powers.take(4).collect_list().await?, [1, 2, 4, 8]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "unfold")]
    pub fn generate_with<S, F>(state: S, next: F) -> Flux<T, FromIter<Generator<S, F>>>
    where
        S: Send + 'static,
        F: FnMut(&mut S) -> Option<T> + Send + 'static,
    {
        Flux::from_iter(Generator { state, next })
    }

    /// As [`generate_with`](Self::generate_with), and fails at the first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::try_generate_with("1 x".split(' '), |words| words.next().map(str::parse::<u8>));
    /// assert!(numbers.collect_list().await.is_err());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_unfold")]
    pub fn try_generate_with<S, F, E>(
        state: S,
        next: F,
    ) -> Flux<T, Unwrapped<FromIter<Generator<S, F>>>>
    where
        S: Send + 'static,
        F: FnMut(&mut S) -> Option<Result<T, E>> + Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        Flux::from_try_iter(Generator { state, next })
    }

    /// Emits what is pushed into the sink that `register` is given: for APIs that call back.
    ///
    /// It is a guard. It queues up to 65,536 values for a slow reader, and then fails with
    /// `Overflow`. A drop calls the sink's [`on_cancel`](FluxSink::on_cancel) callbacks. For a
    /// producer that can block, use [`blocking`](Self::blocking).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let events = Flux::create(|sink| {
    ///     std::thread::spawn(move || {
    ///         (1..=3).for_each(|n| sink.next(n));
    ///         sink.complete();
    ///     });
    /// });
    /// assert_eq!(events.collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn create<F>(register: F) -> Flux<T, Created<F, T>>
    where
        F: FnOnce(FluxSink<T>) + Send + 'static,
    {
        Self::create_with(CREATE_CAPACITY, Overflow::Error, register)
    }

    /// As [`create`](Self::create), with a queue of `capacity` and a rule for when it is full.
    ///
    /// ```
    /// # use tokio_flux::types::Overflow;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let latest = Flux::create_with(2, Overflow::DropOldest, |sink| {
    ///     (1..=5).for_each(|n| sink.next(n));
    ///     sink.complete();
    /// });
    /// assert_eq!(latest.collect_list().await?, [4, 5]);
    /// # Ok(()) }
    /// ```
    pub fn create_with<F>(
        capacity: usize,
        overflow: Overflow,
        register: F,
    ) -> Flux<T, Created<F, T>>
    where
        F: FnOnce(FluxSink<T>) + Send + 'static,
    {
        Flux::new(Composed::new(
            register,
            (Count::Many, capacity, overflow),
            create,
        ))
    }

    /// The same as [`create`](Self::create), whose sink serves one thread as well as many.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let events = Flux::push(|sink| {
    ///     sink.next(7);
    ///     sink.complete();
    /// });
    /// assert_eq!(events.collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    pub fn push<F>(register: F) -> Flux<T, Created<F, T>>
    where
        F: FnOnce(FluxSink<T>) + Send + 'static,
    {
        Self::create(register)
    }

    /// The same as [`create_with`](Self::create_with).
    ///
    /// ```
    /// # use tokio_flux::types::Overflow;
    /// # use tokio_flux::Flux;
    /// let latest = Flux::push_with(2, Overflow::DropOldest, |sink| {
    ///     (1..=5).for_each(|n| sink.next(n));
    ///     sink.complete();
    /// });
    /// assert_eq!(latest.collect_list().block()?, [4, 5]);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn push_with<F>(capacity: usize, overflow: Overflow, register: F) -> Flux<T, Created<F, T>>
    where
        F: FnOnce(FluxSink<T>) + Send + 'static,
    {
        Self::create_with(capacity, overflow, register)
    }
}
