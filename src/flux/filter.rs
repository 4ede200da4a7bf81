use std::hash::Hash;
use std::time::Duration;

use super::Flux;
use crate::Mono;
use crate::operator::call::Not;
use crate::operator::filter::{
    Changes, Distinct, Filter, Ignore, Skip, SkipLast, SkipWhile, Take, TakeLast, TakeUntil,
    TakeWhile, until_other,
};
use crate::operator::flatten::{Spread, trigger};
use crate::operator::step::Stepped;
use crate::operator::time::Delay;
use crate::stage::{Composed, Publisher, Source};

/// The key of a value that is its own.
pub(super) type Itself<T> = fn(&T) -> T;

/// # Filtering
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Keeps the values that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 5).filter(|n| n % 2 == 0).collect_list().await?, [2, 4]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn filter<F>(self, predicate: F) -> Flux<T, Stepped<P, Filter<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(Filter(predicate))
    }

    /// Emits the first `count` values, and cancels upstream with the last of them.
    ///
    /// `take(0)` never subscribes to upstream.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(1..).take(2).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn take(self, count: usize) -> Flux<T, Take<P>> {
        Flux::from_pipeline(
            self.pipeline
                .lift_unsubscribed(|upstream| Take { upstream, count }),
        )
    }

    /// Emits values for as long as `predicate` accepts them.
    ///
    /// The first that it refuses is dropped.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(1..).take_while(|&n| n < 3).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("takeWhile", "try_take_while"))]
    #[inline]
    pub fn take_while<F>(self, predicate: F) -> Flux<T, Stepped<P, TakeWhile<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(TakeWhile(predicate))
    }

    /// Emits values up to and including the first that `predicate` accepts.
    ///
    /// To stop when a future resolves, as `StreamExt::take_until` does, use
    /// [`take_until_other`](Self::take_until_other).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(1..).take_until(|&n| n == 3).collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "takeUntil")]
    #[inline]
    pub fn take_until<F>(self, predicate: F) -> Flux<T, Stepped<P, TakeUntil<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(TakeUntil(predicate))
    }

    /// Emits the last `count` values.
    ///
    /// It holds that many until upstream completes.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 5).take_last(2).collect_list().await?, [4, 5]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "takeLast")]
    pub fn take_last(self, count: usize) -> Flux<T, Spread<Stepped<P, TakeLast>>> {
        self.step(TakeLast(count)).lift(Spread)
    }

    /// Completes when `other` first emits or completes, and cancels both.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5
    /// other     ──────x
    /// output    ─1─2─3|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take_until_other(Mono::delay(ms(35)));
    /// assert_eq!(ticks.collect_list().await?, [0, 1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("takeUntilOther", "take_until"))]
    pub fn take_until_other<S: Source>(self, other: S) -> Flux<T, Composed<P, S, T>> {
        self.compose(other, until_other::take_until_other)
    }

    /// Completes when `limit` has passed since the subscription, if not before.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5
    /// output    ─1─2─3|       at the limit
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::interval(ms(10)).take_for(ms(35)).collect_list().await?, [0, 1, 2]);
    /// # Ok(()) }
    /// ```
    pub fn take_for(self, limit: Duration) -> Flux<T, Composed<P, Mono<(), Delay>, T>> {
        self.take_until_other(Mono::delay(limit))
    }

    /// Drops the first `count` values.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 4).skip(2).collect_list().await?, [3, 4]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn skip(self, count: usize) -> Flux<T, Stepped<P, Skip>> {
        self.step(Skip(count))
    }

    /// Drops values until `predicate` refuses one, and emits that and the rest.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter([1, 5, 2]).skip_while(|&n| n < 3).collect_list().await?, [5, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("skipWhile", "try_skip_while"))]
    #[inline]
    pub fn skip_while<F>(self, predicate: F) -> Flux<T, Stepped<P, SkipWhile<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(SkipWhile(predicate))
    }

    /// Drops values until `predicate` accepts one, and emits that and the rest.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 4).skip_until(|&n| n == 3).collect_list().await?, [3, 4]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "skipUntil")]
    #[inline]
    pub fn skip_until<F>(self, predicate: F) -> Flux<T, Stepped<P, SkipWhile<Not<F>>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(SkipWhile(Not(predicate)))
    }

    /// Drops the last `count` values.
    ///
    /// It holds that many, so each comes out that many values late.
    ///
    /// ```text
    /// upstream      ─1─2─3─4|
    /// skip_last(2)  ─────1─2|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 4).skip_last(2).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "skipLast")]
    pub fn skip_last(self, count: usize) -> Flux<T, Stepped<P, SkipLast>> {
        self.step(SkipLast(count))
    }

    /// Drops values until `other` first emits or completes, and then cancels `other`.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1─2─3─4|
    /// other     ────x
    /// output    ─────3─4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(ms(10)).take(4).skip_until_other(Mono::delay(ms(25)));
    /// assert_eq!(ticks.collect_list().await?, [2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "skipUntilOther")]
    pub fn skip_until_other<S: Source>(self, other: S) -> Flux<T, Composed<P, S, T>> {
        self.compose(other, until_other::skip_until_other)
    }

    /// Drops values until `delay` has passed since the subscription.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1─2─3─4|
    /// output    ─────3─4|     after the delay
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::interval(ms(10)).take(4).skip_for(ms(25)).collect_list().await?, [2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn skip_for(self, delay: Duration) -> Flux<T, Composed<P, Mono<(), Delay>, T>> {
        self.skip_until_other(Mono::delay(delay))
    }

    /// Keeps the values whose inner, which `predicate` makes, first emits `true`.
    ///
    /// It runs one inner at a time, and holds its value meanwhile.
    ///
    /// ```text
    /// upstream  ─1───────2───────3|
    /// inners     └─true  └─false └─true
    /// output    ───1───────────────3|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let even = Flux::range(1, 4).filter_when(|&n| Mono::just(n % 2 == 0));
    /// assert_eq!(even.collect_list().await?, [2, 4]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("filterWhen", "try_filter"))]
    pub fn filter_when<F, S>(self, predicate: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source<Item = bool>,
    {
        self.compose(predicate, trigger::filter_when)
    }

    /// Drops values that have been seen before.
    ///
    /// It keeps a clone of each one that it emits.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter([1, 2, 1, 3]).distinct().collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "unique")]
    pub fn distinct(self) -> Flux<T, Stepped<P, Distinct<Itself<T>>>>
    where
        T: Clone + Hash + Eq,
    {
        self.distinct_by_key(T::clone)
    }

    /// Drops values whose key has been seen before.
    ///
    /// It keeps every key.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let words = Flux::from_iter(["a", "b", "cd"]).distinct_by_key(|word| word.len());
    /// assert_eq!(words.collect_list().await?, ["a", "cd"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "unique_by")]
    pub fn distinct_by_key<K, F>(self, key: F) -> Flux<T, Stepped<P, Distinct<F>>>
    where
        F: FnMut(&T) -> K + Send + 'static,
        K: Hash + Eq + Send + 'static,
    {
        self.step(Distinct(key))
    }

    /// Drops values that equal the one before.
    ///
    /// It keeps a clone of the last.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let levels = Flux::from_iter([1, 1, 2, 1]).distinct_until_changed();
    /// assert_eq!(levels.collect_list().await?, [1, 2, 1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("distinctUntilChanged", "dedup"))]
    pub fn distinct_until_changed(self) -> Flux<T, Stepped<P, Changes<Itself<T>>>>
    where
        T: Clone + PartialEq,
    {
        self.distinct_until_changed_by_key(T::clone)
    }

    /// Drops values whose key equals that of the one before.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tens = Flux::from_iter([11, 12, 21, 13]).distinct_until_changed_by_key(|n| n / 10);
    /// assert_eq!(tens.collect_list().await?, [11, 21, 13]);
    /// # Ok(()) }
    /// ```
    pub fn distinct_until_changed_by_key<K, F>(self, key: F) -> Flux<T, Stepped<P, Changes<F>>>
    where
        F: FnMut(&T) -> K + Send + 'static,
        K: PartialEq + Send + 'static,
    {
        self.step(Changes(key))
    }

    /// Drops every value, and passes on the ending.
    ///
    /// To await that, use [`then`](Self::then).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).ignore_elements().count().await?, 0);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "ignoreElements")]
    pub fn ignore_elements(self) -> Flux<T, Stepped<P, Ignore<T>>> {
        self.step(Ignore::default())
    }
}
