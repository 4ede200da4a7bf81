use super::Flux;
use crate::operator::{peek, resource};
use crate::stage::{Composed, Publisher, Source};
use crate::types::{SignalType, Tracked};
use crate::{BoxError, Mono};

/// # Resources
impl<T: Send + 'static> Flux<T> {
    /// Holds what `acquire` gives for as long as the source that `make` returns is running.
    ///
    /// `acquire` and `make` are placed as a source is. `release` is called exactly once, before the
    /// ending is passed on or at a drop. It runs in a guard, and must not block.
    ///
    /// ```
    /// # use tokio_flux::{Error, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let open = || Ok::<_, Error>(vec![7]);
    /// let rows = Flux::using(open, |table| Flux::just(table[0]), move |_| sender.send("closed").unwrap());
    /// assert_eq!((rows.collect_list().await?, seen.recv()?), (vec![7], "closed"));
    /// # Ok(()) }
    /// ```
    pub fn using<R, E, A, M, S, F>(
        acquire: A,
        make: M,
        release: F,
    ) -> Flux<T, Composed<A, (M, F), T>>
    where
        A: FnOnce() -> Result<R, E> + Send + 'static,
        M: FnOnce(&mut R) -> S + Send + 'static,
        F: FnOnce(R) + Send + 'static,
        R: Send + 'static,
        E: Into<BoxError> + 'static,
        S: Source<Item = T>,
    {
        Flux::new(Composed::new(acquire, (make, release), resource::using))
    }

    /// As [`using`](Self::using), for a resource that takes a wait to acquire and to release.
    ///
    /// The Flux or Mono that `release` returns runs exactly once, in a task at home that a drop does
    /// not cancel. The ending waits for it, and is its error if it fails. A drop cancels `acquire`.
    /// If part of that has gone to another task, it goes on for as long as it has only its own jobs
    /// to wait for, and a resource that it then gives is released. No retry, repeat or fallback
    /// follows. Jobs of a pipeline that a future in `acquire` awaits are left to finish too.
    ///
    /// ```text
    /// acquire  ──r
    /// source     └─1─2|
    /// release          └──|
    /// output   ────1─2────|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::using_when(Mono::just("connection"), |_| Flux::just(7), |_| Mono::delay(secs(1)));
    /// assert_eq!(rows.collect_list().elapsed().await?, (secs(1), vec![7]));
    /// # Ok(()) }
    /// ```
    #[doc(alias("usingWhen", "bracket"))]
    pub fn using_when<R, A, M, S, F, C>(
        acquire: Mono<R, A>,
        make: M,
        release: F,
    ) -> Flux<T, Composed<A, (M, F), T>>
    where
        A: Publisher<Item = R>,
        M: FnOnce(&mut R) -> S + Send + 'static,
        F: FnOnce(R) -> C + Send + 'static,
        R: Send + 'static,
        S: Source<Item = T>,
        C: Source,
    {
        acquire
            .flux()
            .compose((make, release), |acquire, (make, release), env| {
                resource::using_when(acquire, (make, |resource, _| release(resource)), env)
            })
    }

    /// As [`using_when`](Self::using_when), and tells `release` how the subscription ended.
    ///
    /// ```
    /// # use tokio_flux::types::SignalType;
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let finish = move |_, ending| {
    ///     let statement = if ending == SignalType::Complete { "commit" } else { "rollback" };
    ///     Mono::from_callable(move || sender.send(statement))
    /// };
    /// let rows = Flux::using_when_with(Mono::just("transaction"), |_| Flux::<u8>::error("lost"), finish);
    /// assert!(rows.collect_list().await.is_err() && seen.recv()? == "rollback");
    /// # Ok(()) }
    /// ```
    pub fn using_when_with<R, A, M, S, F, C>(
        acquire: Mono<R, A>,
        make: M,
        release: F,
    ) -> Flux<T, Composed<A, (M, F), T>>
    where
        A: Publisher<Item = R>,
        M: FnOnce(&mut R) -> S + Send + 'static,
        F: FnOnce(R, SignalType) -> C + Send + 'static,
        R: Send + 'static,
        S: Source<Item = T>,
        C: Source,
    {
        acquire
            .flux()
            .compose((make, release), resource::using_when)
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Wraps each value, so that it goes to `callback` if anything after this drops it.
    ///
    /// Whoever uses a value takes it with [`Tracked::into_inner`]. `callback` must not block. A value
    /// whose own `Drop` cleans up needs none of this.
    ///
    /// ```
    /// # use tokio_flux::types::Tracked;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, unused) = std::sync::mpsc::channel();
    /// let numbers = Flux::range(1, 2).do_on_discard(move |n| sender.send(n).unwrap());
    /// numbers.filter(|n| **n == 2).map(Tracked::into_inner).then().await?;
    /// assert_eq!(unused.iter().collect::<Vec<_>>(), [1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnDiscard")]
    pub fn do_on_discard<F>(self, callback: F) -> Flux<Tracked<T>, Composed<P, F, Tracked<T>>>
    where
        F: Fn(T) + Send + Sync + 'static,
    {
        self.compose(callback, peek::do_on_discard)
    }
}
