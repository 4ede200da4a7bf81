use super::Flux;
use crate::operator::flatten::{DEFAULT_CONCURRENCY, FlatMap, Mode};
use crate::stage::{Publisher, Source};

/// # Flattening
///
/// The closure returns an *inner*: a Flux or a Mono. It is called, and the inner is first polled, in
/// the stage where the operator stands, and that placement goes on after it. An inner that has to
/// wait leaves the stage, so give blocking inners a scheduler of their own.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Runs an inner for each value, 256 at once, and emits their values as they come.
    ///
    /// Started inners go on, up to 32 values each, while the reader is busy elsewhere. The first
    /// error cancels the others.
    ///
    /// ```text
    /// upstream  ─a──b───────|
    /// inner a    └──────1|
    /// inner b       └2────3|
    /// output    ─────2──1─3─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let waits = Flux::from_iter([30, 10, 20])
    ///     .flat_map(|ms| Mono::delay(Duration::from_millis(ms)).map(move |()| ms));
    /// assert_eq!(waits.collect_list().await?, [10, 20, 30]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("flatMap", "buffer_unordered", "flat_map_unordered"))]
    pub fn flat_map<F, S>(self, f: F) -> Flux<S::Item, FlatMap<P, F>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.flat_map_with(DEFAULT_CONCURRENCY, f)
    }

    /// As [`flat_map`](Self::flat_map), with at most `concurrency` inners at once.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::range(1, 3).flat_map_with(2, |n| Flux::from_iter([n, -n]));
    /// assert_eq!(pairs.count().await?, 6);
    /// # Ok(()) }
    /// ```
    pub fn flat_map_with<F, S>(self, concurrency: usize, f: F) -> Flux<S::Item, FlatMap<P, F>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Interleaved(concurrency), f))
    }

    /// Runs inners as [`flat_map`](Self::flat_map) does, but emits their values in source order.
    ///
    /// An inner keeps its place among the 256 until all of its values are out. An error does not wait
    /// its turn; with [`map_on`](Self::map_on) it does.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let waits = Flux::from_iter([30, 10, 20])
    ///     .flat_map_sequential(|ms| Mono::delay(Duration::from_millis(ms)).map(move |()| ms));
    /// assert_eq!(waits.collect_list().await?, [30, 10, 20]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("flatMapSequential", "buffered"))]
    pub fn flat_map_sequential<F, S>(self, f: F) -> Flux<S::Item, FlatMap<P, F>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.flat_map_sequential_with(DEFAULT_CONCURRENCY, f)
    }

    /// As [`flat_map_sequential`](Self::flat_map_sequential), with at most `concurrency` inners at once.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::range(1, 2).flat_map_sequential_with(8, |n| Flux::from_iter([n, -n]));
    /// assert_eq!(pairs.collect_list().await?, [1, -1, 2, -2]);
    /// # Ok(()) }
    /// ```
    pub fn flat_map_sequential_with<F, S>(
        self,
        concurrency: usize,
        f: F,
    ) -> Flux<S::Item, FlatMap<P, F>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Sequential(concurrency), f))
    }

    /// Runs an inner for each value, one after another.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let runs = Flux::range(1, 2).concat_map(|n| Flux::range(n * 10, 2));
    /// assert_eq!(runs.collect_list().await?, [10, 11, 20, 21]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatMap")]
    pub fn concat_map<F, S>(self, f: F) -> Flux<S::Item, FlatMap<P, F>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Concat, f))
    }
}
