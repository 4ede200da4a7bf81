use std::cmp::Ordering;

use super::Flux;
use crate::operator::combine::merge::MergeWith;
use crate::operator::combine::sorted::{self, Among};
use crate::operator::create::FromIter;
use crate::operator::flatten::{Mode, delay_error, flatten_list};
use crate::stage::{Composed, Publisher, Source};

/// The recipe that flattens the list of sources `I`.
pub(crate) type Listed<I, T> = Composed<FromIter<I>, Mode, T>;
/// The recipe of a sorted merge.
type Sorted<S, F, T> = Composed<Vec<S>, (Among, F), T>;

/// # Merging a list
///
/// The sources are all subscribed to at once, and each goes on a bounded way while the reader is
/// busy elsewhere. Box the sources if their types differ. Those that do not compare values run the
/// sources as [`flat_map`](Self::flat_map) runs inners, and are not guards.
impl<T: Send + 'static> Flux<T> {
    /// Emits the values of all the sources as they come.
    ///
    /// An error cancels the others.
    ///
    /// ```text
    /// a       ─1────3|
    /// b       ───2─────4|
    /// output  ─1─2──3──4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let replies = [30, 10, 20].map(|n| Mono::just(n).delay_element(ms(n)));
    /// assert_eq!(Flux::merge(replies).collect_list().await?, [10, 20, 30]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "select_all")]
    pub fn merge<I>(sources: I) -> Flux<T, Listed<I, T>>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::from_iter(sources).compose(Mode::Merge, flatten_list)
    }

    /// As [`merge`](Self::merge), and keeps an error back as
    /// [`flat_map_delay_error`](Self::flat_map_delay_error) does.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::merge_delay_error([Mono::error("lost").boxed(), Mono::just(7).boxed()]);
    /// assert_eq!(numbers.on_error_return(0).collect_list().await?, [7, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergeDelayError")]
    pub fn merge_delay_error<I>(sources: I) -> Flux<T, Listed<I, T>>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::from_iter(sources).compose(Mode::Merge, delay_error::flatten_list)
    }

    /// As [`merge`](Self::merge), with the values in the order of the list.
    ///
    /// ```text
    /// a       ─1────3|
    /// b       ───2─────4|
    /// output  ─1────32─4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let replies = [30, 10, 20].map(|n| Mono::just(n).delay_element(ms(n)));
    /// assert_eq!(Flux::merge_sequential(replies).collect_list().elapsed().await?, (ms(30), vec![30, 10, 20]));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergeSequential")]
    pub fn merge_sequential<I>(sources: I) -> Flux<T, Listed<I, T>>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::from_iter(sources).compose(Mode::MergeSequential, flatten_list)
    }

    /// As [`merge_sequential`](Self::merge_sequential), and keeps an error back until all has ended.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::merge_sequential_delay_error([Mono::error("lost").boxed(), Mono::just(7).boxed()]);
    /// assert_eq!(numbers.on_error_return(0).collect_list().await?, [7, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergeSequentialDelayError")]
    pub fn merge_sequential_delay_error<I>(sources: I) -> Flux<T, Listed<I, T>>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::from_iter(sources).compose(Mode::MergeSequential, delay_error::flatten_list)
    }

    /// Merges sorted sources into one, by waiting for a value from each and emitting the least.
    ///
    /// It is a guard. Of equal values, that of the earlier source goes first.
    ///
    /// ```text
    /// a       ─1────4|
    /// b       ───2─────3|
    /// output  ───1──2──34|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sorted = Flux::merge_comparing([[1, 4], [2, 3]].map(Flux::from_iter), i32::cmp);
    /// assert_eq!(sorted.collect_list().await?, [1, 2, 3, 4]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("mergeComparing", "kmerge"))]
    pub fn merge_comparing<S, F>(
        sources: impl IntoIterator<Item = S>,
        compare: F,
    ) -> Flux<T, Sorted<S, F, T>>
    where
        S: Source<Item = T>,
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        Flux::new(Composed::new(
            Vec::from_iter(sources),
            (Among::All, compare),
            sorted::merge_sorted,
        ))
    }

    /// As [`merge_comparing`](Self::merge_comparing), and keeps an error back until all has ended.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sources = [Flux::error("lost").boxed(), Flux::range(1, 2).boxed()];
    /// let sorted = Flux::merge_comparing_delay_error(sources, i32::cmp);
    /// assert_eq!(sorted.on_error_return(0).collect_list().await?, [1, 2, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergeComparingDelayError")]
    pub fn merge_comparing_delay_error<S, F>(
        sources: impl IntoIterator<Item = S>,
        compare: F,
    ) -> Flux<T, Sorted<S, F, T>>
    where
        S: Source<Item = T>,
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        Flux::new(Composed::new(
            Vec::from_iter(sources),
            (Among::All, compare),
            sorted::merge_sorted_delay_error,
        ))
    }

    /// Emits the least of the values that are ready, without waiting for a slow source.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// a       ─1────4|
    /// b       ───2──3|
    /// output  ─1─2──34|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sources = [Flux::just(1).delay_elements(ms(10)).boxed(), Flux::just(5).boxed(), Flux::just(3).boxed()];
    /// assert_eq!(Flux::merge_priority(sources, i32::cmp).collect_list().await?, [3, 5, 1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergePriority")]
    pub fn merge_priority<S, F>(
        sources: impl IntoIterator<Item = S>,
        compare: F,
    ) -> Flux<T, Sorted<S, F, T>>
    where
        S: Source<Item = T>,
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        Flux::new(Composed::new(
            Vec::from_iter(sources),
            (Among::Ready, compare),
            sorted::merge_sorted,
        ))
    }

    /// As [`merge_priority`](Self::merge_priority), and keeps an error back until all has ended.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sources = [Flux::error("lost").boxed(), Flux::range(1, 2).boxed()];
    /// let numbers = Flux::merge_priority_delay_error(sources, i32::cmp);
    /// assert_eq!(numbers.on_error_return(0).collect_list().await?, [1, 2, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergePriorityDelayError")]
    pub fn merge_priority_delay_error<S, F>(
        sources: impl IntoIterator<Item = S>,
        compare: F,
    ) -> Flux<T, Sorted<S, F, T>>
    where
        S: Source<Item = T>,
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        Flux::new(Composed::new(
            Vec::from_iter(sources),
            (Among::Ready, compare),
            sorted::merge_sorted_delay_error,
        ))
    }
}

/// # Merging with another
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Emits the values of this Flux and of `other` as they come, until both have completed.
    ///
    /// It is a guard. Both go on a bounded way while the reader is busy, and an error cancels the other.
    ///
    /// ```text
    /// this    ─1────3|
    /// other   ───2─────4|
    /// output  ─1─2──3──4|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 2).merge_with(Mono::just(9)).count().await?, 3);
    /// # Ok(()) }
    /// ```
    #[doc(alias("mergeWith", "select", "merge"))]
    pub fn merge_with<S: Source<Item = T>>(self, other: S) -> Flux<T, MergeWith<P, S>> {
        self.lift(|upstream| MergeWith(upstream, other))
    }

    /// Merges this sorted Flux with another, as [`merge_comparing`](Self::merge_comparing) does.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sorted = Flux::from_iter([1, 4]).merge_comparing_with(Flux::range(2, 2), i32::cmp);
    /// assert_eq!(sorted.collect_list().await?, [1, 2, 3, 4]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergeComparingWith")]
    pub fn merge_comparing_with<S, F>(self, other: S, compare: F) -> Flux<T, Composed<P, (S, F), T>>
    where
        S: Source<Item = T>,
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        self.compose((other, compare), sorted::merge_sorted_with)
    }
}
