use std::marker::PhantomData;
use std::panic::Location;

use tokio_util::sync::CancellationToken;

use super::Mono;
use crate::operator::call::{Fallible, Identity, Once, Plain, Thunk};
use crate::operator::create::{Blocking, Callable, Cancellable, Defer, Fail, Just, Never, create};
use crate::operator::transform::{Apply, MapAsync, Unwrapped};
use crate::stage::{Composed, Count, Publisher};
use crate::types::{MonoSink, Overflow};
use crate::{BoxError, Error, Flux};

/// The recipe that awaits the fallible future which `C` makes from an `A`.
type Awaited<A, C> = Unwrapped<MapAsync<Just<A>, C>>;

/// # Sources
// The compiler quotes the line of a bound that it cannot infer, so some here end with a hint.
impl<T: Send + 'static> Mono<T> {
    /// Gives `value`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "ready")]
    #[inline]
    pub fn just(value: T) -> Mono<T, Just<T>> {
        Mono::new(Just::new(value))
    }

    /// Fails at once with `error`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<u8>::error("no row").await.unwrap_err().to_string(), "no row");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "err")]
    pub fn error(error: impl Into<BoxError> + 'static) -> Mono<T, Fail<T>> {
        Mono::new(Fail(Error::new(error), PhantomData))
    }

    /// Never ends.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let silent = Mono::<u8>::never().timeout(Duration::from_secs(1));
    /// assert_eq!(silent.await.unwrap_err().kind(), ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "pending")]
    pub fn never() -> Mono<T, Never<T>> {
        Mono::new(Never(PhantomData))
    }

    /// Calls `make` at each subscription, and goes on with the Mono that it returns.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let fresh = Mono::defer(|| Mono::from_future(async { "7".parse::<u8>() }));
    /// assert_eq!(fresh.retry(2).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn defer<F, Q>(make: F) -> Mono<T, Defer<Thunk<F>>>
    where
        F: FnOnce() -> Mono<T, Q> + Send + 'static,
        Q: Publisher<Item = T>,
    {
        Mono::new(Defer(Thunk::new(make)))
    }

    /// Awaits `future`.
    ///
    /// It can run only once; to retry, use [`from_async`](Self::from_async). For a future that cannot
    /// fail, use [`into_mono`](crate::IntoMono::into_mono).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::from_future(async { "7".parse::<u8>() }).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias("fromFuture", "fromCompletionStage"))]
    pub fn from_future<Fut, E>(future: Fut) -> Mono<T, Awaited<Fut, Identity>>
    where
        Fut: Future<Output = Result<T, E>> + Send + 'static,
        E: Into<BoxError> + Send + 'static, // No type for `E`? Write `tokio_flux::ok(value)`.
    {
        let (upstream, call) = (Just::new(future), Identity);
        Mono::new(MapAsync { upstream, call }).step(Apply::fallible(Identity))
    }

    /// Calls `make` at each subscription, and awaits the future that it returns.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let manifest = Mono::from_async(|| tokio::fs::read("Cargo.toml")).retry(2);
    /// assert!(!manifest.await?.is_empty());
    /// # Ok(()) }
    /// ```
    pub fn from_async<F, Fut, E>(make: F) -> Mono<T, Awaited<(), Thunk<F>>>
    where
        F: FnOnce() -> Fut + Send + 'static,
        Fut: Future<Output = Result<T, E>> + Send + 'static,
        E: Into<BoxError> + Send + 'static, // No type for `E`? Write `tokio_flux::ok(value)`.
    {
        let (upstream, call) = (Just::new(()), Thunk::new(make));
        Mono::new(MapAsync { upstream, call }).step(Apply::fallible(Identity))
    }

    /// Gives the result of `f`, which runs where it is polled unless it is placed.
    ///
    /// If it blocks, use [`blocking`](Self::blocking).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::from_callable(|| "7".parse::<u8>()).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "fromCallable")]
    #[inline]
    pub fn from_callable<F, E>(f: F) -> Mono<T, Callable<Fallible<Thunk<F>>>>
    where
        F: FnOnce() -> Result<T, E> + Send + 'static,
        E: Into<BoxError> + 'static, // No type for `E`? Write `tokio_flux::ok(value)`.
    {
        Mono::new(Callable::new(Fallible(Thunk::new(f)), ()))
    }

    /// As [`from_callable`](Self::from_callable), for an `f` that cannot fail.
    ///
    /// ```
    /// # use tokio_flux::{Mono, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sum = Mono::from_supplier(|| (1..=4).sum::<u32>()).subscribe_on(schedulers::parallel());
    /// assert_eq!(sum.await?, 10);
    /// # Ok(()) }
    /// ```
    #[doc(alias("fromSupplier", "lazy"))]
    #[inline]
    pub fn from_supplier<F>(f: F) -> Mono<T, Callable<Plain<Thunk<F>>>>
    where
        F: FnOnce() -> T + Send + 'static,
    {
        Mono::new(Callable::new(Plain(Thunk::new(f)), ()))
    }

    /// Runs `f` on `bounded_elastic`, or on the scheduler of a [`subscribe_on`](Self::subscribe_on).
    ///
    /// If the Mono is dropped while `f` is queued, `f` never starts. Once started, it runs to its end.
    /// If `f` uses `?` or cannot fail, end it with [`ok`](crate::ok).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let manifest = Mono::blocking(|| std::fs::read("Cargo.toml")).await?;
    /// assert!(!manifest.is_empty());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "spawn_blocking")]
    #[track_caller]
    #[inline]
    pub fn blocking<F, E>(f: F) -> Mono<T, Blocking<Fallible<Thunk<F>>>>
    where
        F: FnOnce() -> Result<T, E> + Send + 'static,
        E: Into<BoxError> + 'static, // No type for `E`? Write `tokio_flux::ok(value)`.
    {
        Mono::new(Blocking(Fallible(Thunk::new(f)), Location::caller()))
    }

    /// As [`blocking`](Self::blocking), and gives `f` a token that is cancelled when the Mono is
    /// dropped or times out, or its scheduler is disposed.
    ///
    /// ```
    /// # use tokio_flux::{Error, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let search = Mono::from_cancellable(|token| {
    ///     let mut candidates = (1_u64..).take_while(|_| !token.is_cancelled());
    ///     candidates.find(|n| n * n > 50).ok_or_else(Error::cancelled)
    /// });
    /// assert_eq!(search.await?, 8);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn from_cancellable<F, E>(f: F) -> Mono<T, Cancellable<Fallible<Once<F>>>>
    where
        F: FnOnce(CancellationToken) -> Result<T, E> + Send + 'static,
        E: Into<BoxError> + 'static, // No type for `E`? Write `tokio_flux::ok(value)`.
    {
        Mono::new(Cancellable(Fallible(Once::new(f)), Location::caller()))
    }

    /// Fails with what `make` returns, which is called at each subscription.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::<u8>::error_with(|| "no row").await.unwrap_err().to_string(), "no row");
    /// # Ok(()) }
    /// ```
    pub fn error_with<F, E>(make: F) -> Mono<T, Composed<F, (), T>>
    where
        F: FnOnce() -> E + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        Flux::error_with(make).into_mono()
    }

    /// Gives what is sent to the sink that `register` is given: for APIs that call back.
    ///
    /// It is a guard. A drop calls the sink's [`on_cancel`](MonoSink::on_cancel) callbacks.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let reply = Mono::create(|sink| drop(std::thread::spawn(move || sink.success(7))));
    /// assert_eq!(reply.await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn create<F>(register: F) -> Mono<T, Composed<F, (), T>>
    where
        F: FnOnce(MonoSink<T>) + Send + 'static,
    {
        Mono::new(Composed::new(register, (), |register, (), env| {
            create(
                |sink| register(MonoSink(sink)),
                (Count::One, 1, Overflow::DropLatest),
                env,
            )
        }))
    }
}

impl Mono<()> {
    /// As [`from_supplier`](Self::from_supplier), for an `f` that has only an effect.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Mono::from_runnable(move || sender.send("ran").unwrap()).await?;
    /// assert_eq!(seen.recv()?, "ran");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "fromRunnable")]
    pub fn from_runnable<F: FnOnce() + Send + 'static>(
        f: F,
    ) -> Mono<(), Callable<Plain<Thunk<F>>>> {
        Self::from_supplier(f)
    }
}
