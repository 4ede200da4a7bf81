use std::hash::Hash;

use super::Flux;
use crate::error::nonzero;
use crate::operator::call::Identity;
use crate::operator::flatten::expand::{Order, expand};
use crate::operator::flatten::{
    DEFAULT_CONCURRENCY, FlatMap, Mode, Spread, by_key, delay_error, switch,
};
use crate::operator::transform::Map;
use crate::stage::{Composed, Count, Publisher, Source};
use crate::types::Signal;

/// The recipe of the `_delay_error` forms.
type Delayed<P, F, T> = Composed<P, (Mode, F), T>;
/// The recipe of `flat_map_signals`.
type BySignal<P, T, F> = FlatMap<Composed<P, Count, Signal<T>>, F>;
/// The recipe of `flat_map_sequential_by_key`.
type ByKey<P, G, F, T> = Composed<P, (usize, G, F), T>;

/// # Flattening
///
/// The closure returns an *inner*: a Flux or a Mono. It is called, and the inner is first polled, in
/// the stage where the operator stands, and that placement goes on after it. An inner that has to
/// wait leaves the stage, so give blocking inners a scheduler of their own. If one with a timeout
/// gives up its thread, what comes before the timeout stays, and the rest leaves to wait for it.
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
    #[doc(alias("try_buffer_unordered", "for_each_concurrent"))]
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
    /// ```text
    /// upstream  ─a──b───────|
    /// inner a    └──────1|
    /// inner b       └2────3|
    /// output    ────────12─3|
    /// ```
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
    #[doc(alias = "try_buffered")]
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
    /// ```text
    /// upstream  ─1─2|
    /// inners     └a──b|└c──d|
    /// output    ──a──b──c──d|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let runs = Flux::range(1, 2).concat_map(|n| Flux::range(n * 10, 2));
    /// assert_eq!(runs.collect_list().await?, [10, 11, 20, 21]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("concatMap", "flat_map"))]
    pub fn concat_map<F, S>(self, f: F) -> Flux<S::Item, FlatMap<P, F>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Concat, f))
    }

    /// As [`flat_map_with`](Self::flat_map_with), and keeps an error back until all has ended.
    ///
    /// There is one ending, so any later error goes to
    /// [`on_error_dropped`](crate::hooks::on_error_dropped). To get them all, use
    /// [`Mono::attempt`](crate::Mono::attempt) on each inner. It is a guard, but `f` and what
    /// follows stay where they were placed.
    ///
    /// ```text
    /// inner a  ──✗
    /// inner b  ─1───2|
    /// output   ─1───2✗
    /// ```
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let parse = |text: &'static str| Mono::from_callable(move || text.parse::<u8>());
    /// let numbers = Flux::from_iter(["1", "x", "3"]).flat_map_delay_error(8, parse);
    /// assert_eq!(numbers.on_error_return(0).collect_list().await?, [1, 3, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "flatMapDelayError")]
    pub fn flat_map_delay_error<F, S>(
        self,
        concurrency: usize,
        f: F,
    ) -> Flux<S::Item, Delayed<P, F, S::Item>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.delay_errors(Mode::Interleaved(concurrency), f)
    }

    /// As [`flat_map_delay_error`](Self::flat_map_delay_error), with the values in source order.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let parse = |text: &'static str| Mono::from_callable(move || text.parse::<u8>());
    /// let numbers = Flux::from_iter(["1", "x", "3"]).flat_map_sequential_delay_error(8, parse);
    /// assert_eq!(numbers.on_error_return(0).collect_list().await?, [1, 3, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "flatMapSequentialDelayError")]
    pub fn flat_map_sequential_delay_error<F, S>(
        self,
        concurrency: usize,
        f: F,
    ) -> Flux<S::Item, Delayed<P, F, S::Item>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.delay_errors(Mode::Sequential(concurrency), f)
    }

    /// As [`flat_map_delay_error`](Self::flat_map_delay_error), with one inner after another.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let parse = |text: &'static str| Mono::from_callable(move || text.parse::<u8>());
    /// let numbers = Flux::from_iter(["1", "x", "3"]).concat_map_delay_error(parse);
    /// assert_eq!(numbers.on_error_return(0).collect_list().await?, [1, 3, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatMapDelayError")]
    pub fn concat_map_delay_error<F, S>(self, f: F) -> Flux<S::Item, Delayed<P, F, S::Item>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.delay_errors(Mode::Concat, f)
    }

    fn delay_errors<F, S>(self, mode: Mode, f: F) -> Flux<S::Item, Delayed<P, F, S::Item>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.try_compose(mode.checked().map(|mode| (mode, f)), delay_error::flat_map)
    }

    /// Runs one inner at a time for each key, `concurrency` keys at once, and emits in source order.
    ///
    /// So a queue consumer can commit the offset of whatever comes out. `f` is called when its
    /// value's turn comes. An error comes after every earlier result, and no later value starts once
    /// it is known. It holds up to `concurrency` + 256 values or results, with any number of keys.
    ///
    /// ```text
    /// upstream  ─a1─a2─b1───────|
    /// key a      └────1└───2
    /// key b            └3
    /// output    ──────1────23───|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let orders = Flux::from_iter([("ada", 30), ("ada", 10), ("bob", 20)]);
    /// let handle = |(_, cost)| Mono::just(cost).delay_element(ms(cost));
    /// let done = orders.flat_map_sequential_by_key(8, |order| order.0, handle).collect_list();
    /// assert_eq!(done.elapsed().await?, (ms(40), vec![30, 10, 20]));
    /// # Ok(()) }
    /// ```
    pub fn flat_map_sequential_by_key<K, G, F, S>(
        self,
        concurrency: usize,
        key: G,
        f: F,
    ) -> Flux<S::Item, ByKey<P, G, F, S::Item>>
    where
        G: FnMut(&T) -> K + Send + 'static,
        K: Hash + Eq + Send + Sync + 'static,
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        let arguments =
            nonzero("concurrency", concurrency).map(|concurrency| (concurrency, key, f));
        self.try_compose(arguments, by_key::flat_map_sequential_by_key)
    }

    /// As [`flat_map`](Self::flat_map), with an inner for the ending too.
    ///
    /// It is a guard, but `f` and what follows stay where they were placed.
    ///
    /// ```
    /// # use tokio_flux::types::Signal;
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let lines = Flux::just("row").flat_map_signals(|signal| match signal {
    ///     Signal::Next(row) => Mono::just(row),
    ///     Signal::Error(_) => Mono::just("failed"),
    ///     Signal::Complete => Mono::just("done"),
    /// });
    /// assert_eq!(lines.collect_list().await?, ["row", "done"]);
    /// # Ok(()) }
    /// ```
    pub fn flat_map_signals<F, S>(self, f: F) -> Flux<S::Item, BySignal<P, T, F>>
    where
        F: FnMut(Signal<T>) -> S + Send + 'static,
        S: Source,
    {
        self.materialize().flat_map(f)
    }

    /// Emits the items of the collection or iterator that `f` makes from each value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let letters = Flux::from_iter(["ab", "c"]).flat_map_iterable(str::chars);
    /// assert_eq!(letters.collect_list().await?, ['a', 'b', 'c']);
    /// # Ok(()) }
    /// ```
    #[doc(alias("flatMapIterable", "flatten"))]
    #[inline]
    pub fn flat_map_iterable<F, I>(self, f: F) -> Flux<I::Item, Spread<Map<P, F>>>
    where
        F: FnMut(T) -> I + Send + 'static,
        I: IntoIterator<Item: Send + 'static, IntoIter: Send + 'static> + Send + 'static,
    {
        self.map(f).lift(Spread)
    }

    /// The same as [`flat_map_iterable`](Self::flat_map_iterable), which keeps the order too.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 2).concat_map_iterable(|n| [n, -n]).collect_list().await?, [1, -1, 2, -2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatMapIterable")]
    pub fn concat_map_iterable<F, I>(self, f: F) -> Flux<I::Item, Spread<Map<P, F>>>
    where
        F: FnMut(T) -> I + Send + 'static,
        I: IntoIterator<Item: Send + 'static, IntoIter: Send + 'static> + Send + 'static,
    {
        self.flat_map_iterable(f)
    }

    /// Runs an inner for each value, and cancels it when the next value comes.
    ///
    /// It completes when upstream and the last inner have.
    ///
    /// If the next value is there already as an inner starts, that inner first emits what it has
    /// ready: 256 values, and more for up to 100 ms, but no more than 65,536.
    ///
    /// ```text
    /// upstream  ─a─────b──|
    /// inner a    └─1─2─✂
    /// inner b          └─3──4|
    /// output    ───1─2───3──4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let search = |query| Mono::just(query).delay_element(ms(25));
    /// let results = Flux::from_iter(["t", "to", "tok"]).delay_elements(ms(10)).switch_map(search);
    /// assert_eq!(results.collect_list().await?, ["tok"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "switchMap")]
    pub fn switch_map<F, S>(self, f: F) -> Flux<S::Item, Composed<P, F, S::Item>>
    where
        F: FnMut(T) -> S + Send + 'static,
        S: Source,
    {
        self.compose(f, switch::switch_map)
    }

    /// Emits the values, then those of the inner that `children` makes from each, and so on down.
    ///
    /// It goes level by level, one inner at a time, and holds the inners that have yet to run. It
    /// needs no stack, so it can follow any number of pages.
    ///
    /// ```text
    /// tree    1 ─┬─ 2 ── 4
    ///            └─ 3
    /// output  1 2 3 4
    /// ```
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pages = Flux::just(1).expand(|&page| (page < 3).then(|| Mono::just(page + 1)));
    /// assert_eq!(pages.collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn expand<F, S>(self, children: F) -> Flux<T, Composed<P, (Order, F), T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        self.compose((Order::BreadthFirst, children), expand)
    }

    /// As [`expand`](Self::expand), with each value's descendants straight after it.
    ///
    /// It holds the inners on the path from the root.
    ///
    /// An error ends only its own branch, and comes out when the rest has been walked.
    ///
    /// ```text
    /// tree    1 ─┬─ 2 ── 4
    ///            └─ 3
    /// output  1 2 4 3
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tree = Flux::just(1).expand_deep(|&n| Flux::range(n * 2, 2).filter(|&n| n < 5));
    /// assert_eq!(tree.collect_list().await?, [1, 2, 4, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "expandDeep")]
    pub fn expand_deep<F, S>(self, children: F) -> Flux<T, Composed<P, (Order, F), T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source<Item = T>,
    {
        self.compose((Order::DepthFirst, children), expand)
    }
}

/// # When the values are sources
impl<S: Source, P: Publisher<Item = S>> Flux<S, P> {
    /// Runs the sources as [`flat_map`](Self::flat_map) runs inners.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 4).window(2).merge_all().count().await?, 4);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "flatten_unordered")]
    pub fn merge_all(self) -> Flux<S::Item, FlatMap<P, Identity>> {
        self.try_lift(|upstream| {
            FlatMap::new(upstream, Mode::Interleaved(DEFAULT_CONCURRENCY), Identity)
        })
    }

    /// Runs the sources as [`flat_map_sequential`](Self::flat_map_sequential) runs inners.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).window(2).merge_all_sequential().collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn merge_all_sequential(self) -> Flux<S::Item, FlatMap<P, Identity>> {
        self.try_lift(|upstream| {
            FlatMap::new(upstream, Mode::Sequential(DEFAULT_CONCURRENCY), Identity)
        })
    }

    /// Runs the sources one after another.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).window(2).concat_all().collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_flatten")]
    pub fn concat_all(self) -> Flux<S::Item, FlatMap<P, Identity>> {
        self.try_lift(|upstream| FlatMap::new(upstream, Mode::Concat, Identity))
    }

    /// Runs each source until the next comes, as [`switch_map`](Self::switch_map) does.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let replies = Flux::from_iter([20, 10].map(|n| Mono::just(n).delay_element(ms(n))));
    /// assert_eq!(replies.switch_on_next().collect_list().await?, [10]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "switchOnNext")]
    pub fn switch_on_next(self) -> Flux<S::Item, Composed<P, Identity, S::Item>> {
        self.compose(Identity, switch::switch_map)
    }
}
