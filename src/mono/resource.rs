use super::Mono;
use crate::operator::{peek, resource};
use crate::stage::{Composed, Publisher, Source};
use crate::types::{SignalType, Tracked};
use crate::{BoxError, Flux};

/// # Resources
impl<T: Send + 'static> Mono<T> {
    /// Holds what `acquire` gives for as long as the Mono that `make` returns is running.
    ///
    /// `acquire` and `make` are placed as a source is. `release` is called exactly once, before the
    /// outcome is passed on or at a drop. It runs in a guard, and must not block.
    ///
    /// ```
    /// # use tokio_flux::{Error, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let open = || Ok::<_, Error>(vec![7]);
    /// let rows = Mono::using(open, |table| Mono::just(table[0]), move |_| sender.send("closed").unwrap());
    /// assert_eq!((rows.await?, seen.recv()?), (7, "closed"));
    /// # Ok(()) }
    /// ```
    pub fn using<R, E, A, M, S, F>(
        acquire: A,
        make: M,
        release: F,
    ) -> Mono<T, Composed<A, (M, F), T>>
    where
        A: FnOnce() -> Result<R, E> + Send + 'static,
        M: FnOnce(&mut R) -> Mono<T, S> + Send + 'static,
        F: FnOnce(R) + Send + 'static,
        R: Send + 'static,
        E: Into<BoxError> + 'static,
        S: Publisher<Item = T>,
    {
        Mono::new(Composed::new(acquire, (make, release), resource::using))
    }

    /// As [`using`](Self::using), for a resource that takes a wait to acquire and to release.
    ///
    /// The Flux or Mono that `release` returns runs exactly once, in a task at home that a drop does
    /// not cancel. The outcome waits for it, and is its error if it fails. A drop cancels `acquire`.
    /// What a job of it that is under way then gives is released: see [`Flux::using_when`].
    ///
    /// ```text
    /// acquire  ──r
    /// inner      └─1
    /// release        └──|
    /// output   ─────────1
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Mono::using_when(Mono::just("connection"), |_| Mono::just(7), |_| Mono::delay(secs(1)));
    /// assert_eq!(rows.elapsed().await?, (secs(1), 7));
    /// # Ok(()) }
    /// ```
    #[doc(alias("usingWhen", "bracket"))]
    pub fn using_when<R, A, M, S, F, C>(
        acquire: Mono<R, A>,
        make: M,
        release: F,
    ) -> Mono<T, Composed<A, (M, F), T>>
    where
        A: Publisher<Item = R>,
        M: FnOnce(&mut R) -> Mono<T, S> + Send + 'static,
        F: FnOnce(R) -> C + Send + 'static,
        R: Send + 'static,
        S: Publisher<Item = T>,
        C: Source,
    {
        Flux::using_when(acquire, make, release).into_mono()
    }

    /// As [`using_when`](Self::using_when), and tells `release` how the subscription ended.
    ///
    /// ```
    /// # use tokio_flux::types::SignalType;
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let finish = move |_, ending| {
    ///     let statement = if ending == SignalType::Complete { "commit" } else { "rollback" };
    ///     Mono::from_callable(move || sender.send(statement))
    /// };
    /// let rows = Mono::using_when_with(Mono::just("transaction"), |_| Mono::<u8>::error("lost"), finish);
    /// assert!(rows.await.is_err() && seen.recv()? == "rollback");
    /// # Ok(()) }
    /// ```
    pub fn using_when_with<R, A, M, S, F, C>(
        acquire: Mono<R, A>,
        make: M,
        release: F,
    ) -> Mono<T, Composed<A, (M, F), T>>
    where
        A: Publisher<Item = R>,
        M: FnOnce(&mut R) -> Mono<T, S> + Send + 'static,
        F: FnOnce(R, SignalType) -> C + Send + 'static,
        R: Send + 'static,
        S: Publisher<Item = T>,
        C: Source,
    {
        acquire.compose((make, release), resource::using_when)
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Wraps the value, so that it goes to `callback` if anything after this drops it.
    ///
    /// Whoever uses a value takes it with [`Tracked::into_inner`]. `callback` must not block. A value
    /// whose own `Drop` cleans up needs none of this.
    ///
    /// ```
    /// # use tokio_flux::types::Tracked;
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, unused) = std::sync::mpsc::channel();
    /// let numbers = Mono::just(1).do_on_discard(move |n| sender.send(n).unwrap());
    /// numbers.filter(|n| **n == 2).map_some(Tracked::into_inner).await?;
    /// assert_eq!(unused.iter().collect::<Vec<_>>(), [1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnDiscard")]
    pub fn do_on_discard<F>(self, callback: F) -> Mono<Tracked<T>, Composed<P, F, Tracked<T>>>
    where
        F: Fn(T) + Send + Sync + 'static,
    {
        self.compose(callback, peek::do_on_discard)
    }
}
