use std::cmp::Ordering;

use super::{Flux, FluxOnce};
use crate::BoxError;
use crate::operator::call::{Constant, Identity, Thunk};
use crate::operator::flatten::Spread;
use crate::operator::step::Stepped;
use crate::operator::transform::{
    Apply, Converted, FilterMap, Handle, Index, Map, MapAsync, Scan, ScanFirst, TryMap, Unwrapped,
    deferred, signal, started,
};
use crate::stage::{Composed, Count, Late, Publisher, Source};
use crate::types::{Flow, Signal};

/// # Transforming
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Applies `f` to each value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).map(|n| n * 10).collect_list().await?, [10, 20, 30]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("map_ok", "cast"))]
    #[inline]
    pub fn map<U, F>(self, f: F) -> Flux<U, Map<P, F>>
    where
        F: FnMut(T) -> U + Send + 'static,
        U: Send + 'static,
    {
        self.step(Apply::plain(f))
    }

    /// Applies `f` to each value, and fails at its first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::from_iter(["1", "2"]).try_map(str::parse::<u8>);
    /// assert_eq!(numbers.collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn try_map<U, E, F>(self, f: F) -> Flux<U, TryMap<P, F>>
    where
        F: FnMut(T) -> Result<U, E> + Send + 'static,
        U: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.step(Apply::fallible(f))
    }

    /// Awaits `f` for each value, one at a time.
    ///
    /// For several at once, use [`flat_map`](Self::flat_map).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let doubled = Flux::range(1, 2).map_async(|n| async move { n * 2 });
    /// assert_eq!(doubled.collect_list().await?, [2, 4]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "then")]
    pub fn map_async<U, F, Fut>(self, f: F) -> Flux<U, MapAsync<P, F>>
    where
        F: FnMut(T) -> Fut + Send + 'static,
        Fut: Future<Output = U> + Send + 'static,
        U: Send + 'static,
    {
        self.lift(|upstream| MapAsync { upstream, call: f })
    }

    /// Awaits `f` for each value, one at a time, and fails at its first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::just("7").try_map_async(|text| async move { text.parse::<u8>() });
    /// assert_eq!(numbers.collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "and_then")]
    pub fn try_map_async<U, E, F, Fut>(self, f: F) -> Flux<U, Unwrapped<MapAsync<P, F>>>
    where
        F: FnMut(T) -> Fut + Send + 'static,
        Fut: Future<Output = Result<U, E>> + Send + 'static,
        U: Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        self.map_async(f).step(Apply::fallible(Identity))
    }

    /// Applies `f` to each value, and emits the results that are `Some`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::from_iter(["1", "x", "3"]).map_not_null(|text| text.parse::<u8>().ok());
    /// assert_eq!(numbers.collect_list().await?, [1, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("mapNotNull", "filter_map", "ofType", "try_filter_map"))]
    #[inline]
    pub fn map_not_null<U, F>(self, f: F) -> Flux<U, Stepped<P, FilterMap<F>>>
    where
        F: FnMut(T) -> Option<U> + Send + 'static,
        U: Send + 'static,
    {
        self.step(FilterMap(f))
    }

    /// Lets `f` emit a value, skip it, complete or fail.
    ///
    /// ```
    /// # use tokio_flux::types::Flow;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let halves = Flux::from_iter(1..).handle(|n| match n {
    ///     5 => Flow::Complete,
    ///     n if n % 2 == 0 => Flow::Emit(n / 2),
    ///     _ => Flow::Skip,
    /// });
    /// assert_eq!(halves.collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "map_while")]
    #[inline]
    pub fn handle<U, F>(self, f: F) -> Flux<U, Stepped<P, Handle<F>>>
    where
        F: FnMut(T) -> Flow<U> + Send + 'static,
        U: Send + 'static,
    {
        self.step(Handle(f))
    }

    /// Pairs each value with its position, from 0.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(['a', 'b']).index().collect_list().await?, [(0, 'a'), (1, 'b')]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "enumerate")]
    #[inline]
    pub fn index(self) -> Flux<(usize, T), Stepped<P, Index>> {
        self.step(Index)
    }

    /// Emits `seed`, and then each running result of folding the values into it.
    ///
    /// ```text
    /// upstream  ──1──2──3|
    /// scan(0)   0─1──3──6|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).scan(0, |sum, n| sum + n).collect_list().await?, [0, 1, 3, 6]);
    /// # Ok(()) }
    /// ```
    pub fn scan<A, F>(self, seed: A, f: F) -> Flux<A, Scan<P, Constant<A>, F>>
    where
        F: FnMut(A, T) -> A + Send + 'static,
        A: Clone + Send + 'static,
    {
        self.lift(|upstream| Scan {
            upstream,
            seed: Constant::new(seed),
            f,
        })
    }

    /// As [`scan`](Self::scan), with a seed that is made at each subscription.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let words = Flux::from_iter(["a", "b"]).scan_with(String::new, |text, word| text + word);
    /// assert_eq!(words.collect_list().await?, ["", "a", "ab"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "scanWith")]
    pub fn scan_with<A, S, F>(self, seed: S, f: F) -> Flux<A, Scan<P, Thunk<S>, F>>
    where
        S: FnOnce() -> A + Send + 'static,
        F: FnMut(A, T) -> A + Send + 'static,
        A: Clone + Send + 'static,
    {
        self.lift(|upstream| Scan {
            upstream,
            seed: Thunk::new(seed),
            f,
        })
    }

    /// As [`scan`](Self::scan), with the first value as the seed.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter([2, 1, 3]).scan_first(i32::max).collect_list().await?, [2, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn scan_first<F>(self, f: F) -> Flux<T, Stepped<P, ScanFirst<F>>>
    where
        F: FnMut(T, T) -> T + Send + 'static,
        T: Clone,
    {
        self.step(ScanFirst(f))
    }

    /// Emits the values in ascending order.
    ///
    /// It holds them all until upstream completes.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter([2, 3, 1]).sort().collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn sort(self) -> Flux<T, Spread<Composed<P, (), Vec<T>>>>
    where
        T: Ord,
    {
        self.collect_sorted_list().flux().lift(Spread)
    }

    /// As [`sort`](Self::sort), in the order of `compare`.
    ///
    /// Equal values keep their order.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let falling = Flux::from_iter([2, 3, 1]).sort_by(|a, b| b.cmp(a));
    /// assert_eq!(falling.collect_list().await?, [3, 2, 1]);
    /// # Ok(()) }
    /// ```
    pub fn sort_by<F>(self, compare: F) -> Flux<T, Spread<Composed<P, F, Vec<T>>>>
    where
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        self.collect_sorted_list_by(compare).flux().lift(Spread)
    }

    /// Emits every signal as a value, the ending too, and then completes.
    ///
    /// It is a guard, so it sees a refusal too, but what follows stays where it was placed.
    ///
    /// ```
    /// # use tokio_flux::types::Signal;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let signals = Flux::just(7).concat_with(Flux::error("lost")).materialize().collect_list().await?;
    /// assert!(matches!(signals[..], [Signal::Next(7), Signal::Error(_)]));
    /// # Ok(()) }
    /// ```
    pub fn materialize(self) -> Flux<Signal<T>, Composed<P, Count, Signal<T>>> {
        self.compose(Count::Many, signal::materialize)
    }

    /// Goes on with what `f` makes of the first signal and of the whole Flux, that signal included.
    ///
    /// It is a guard, and holds the first value.
    ///
    /// `f` is a value closure, and what it returns is an inner.
    ///
    /// ```
    /// # use tokio_flux::types::Signal;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::from_iter(["name", "ada", "alan"]).switch_on_first(|first, rows| {
    ///     rows.skip(usize::from(matches!(first, Signal::Next("name"))))
    /// });
    /// assert_eq!(rows.collect_list().await?, ["ada", "alan"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "switchOnFirst")]
    pub fn switch_on_first<F, S>(self, f: F) -> Flux<S::Item, Composed<P, F, S::Item>>
    where
        F: FnOnce(Signal<T>, FluxOnce<T>) -> S + Send + 'static,
        S: Source,
        T: Clone,
    {
        self.compose(f, |upstream, f, env| {
            let started = Flux::new(upstream)
                .compose((), started::started)
                .into_mono();
            started
                .flat_map_many(|mut whole| f(whole.signal(), Flux::new(whole).boxed_once()))
                .stage(env)
        })
    }

    /// Hands the Flux to `f`, so that a function of your own reads as part of the chain.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).pipe(|numbers| numbers.count()).await?, 3);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "as")]
    pub fn pipe<R>(self, f: impl FnOnce(Self) -> R) -> R {
        f(self)
    }

    /// Adds the operators that `f` does, now.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// fn evens(numbers: Flux<u32>) -> Flux<u32> {
    ///     numbers.filter(|n| n % 2 == 0).boxed()
    /// }
    /// assert_eq!(Flux::range(1, 4).boxed().transform(evens).collect_list().await?, [2, 4]);
    /// # Ok(()) }
    /// ```
    pub fn transform<U, Q>(self, f: impl FnOnce(Self) -> Flux<U, Q>) -> Flux<U, Q> {
        f(self)
    }

    /// Adds the operators that `f` does, at each subscription.
    ///
    /// `f` must not block.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbered = Flux::from_iter(['a', 'b']).transform_deferred(|letters| {
    ///     let mut numbers = 1..;
    ///     letters.map(move |_| numbers.next())
    /// });
    /// assert_eq!(numbered.repeat(1).collect_list().await?, [1, 2, 1, 2].map(Some));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "transformDeferred")]
    pub fn transform_deferred<F, S>(self, f: F) -> Flux<S::Item, Late<P, F, S::Item>>
    where
        F: FnOnce(Self) -> S + Send + 'static,
        S: Source,
    {
        self.compose_late(f, |upstream, f, env| {
            deferred::transform_deferred(upstream, |upstream| f(Flux::from_pipeline(upstream)), env)
        })
    }
}

impl<T: Send + 'static, P: Publisher<Item = Signal<T>>> Flux<Signal<T>, P> {
    /// Turns signals back into values and an ending.
    ///
    /// ```
    /// # use tokio_flux::types::Signal;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let signals = Flux::from_iter([Signal::Next(1), Signal::Complete, Signal::Next(2)]);
    /// assert_eq!(signals.dematerialize().collect_list().await?, [1]);
    /// # Ok(()) }
    /// ```
    pub fn dematerialize(self) -> Flux<T, Converted<P, Signal<T>, T>> {
        self.convert(signal::dematerialize)
    }
}
