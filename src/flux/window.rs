use std::hash::Hash;
use std::time::Duration;

use super::buffer::{CutEvery, CutOn, OpenEvery, OpenWhen};
use super::filter::Itself;
use super::{Flux, FluxOnce};
use crate::operator::batch::cut::{self, ByKey, ByPredicate, BySize, Rule};
use crate::operator::batch::overlap::{self, LastBatches, Sliding};
use crate::operator::batch::timed::{self, Limits};
use crate::operator::batch::window::{Opens, group_by, overlapping_windows, windows};
use crate::operator::step::Stepped;
use crate::stage::{Composed, Publisher, Source};

/// The windows whose ends `P` marks.
type Windows<T, P> = Flux<FluxOnce<T>, Composed<P, Opens, FluxOnce<T>>>;
type OverlappingWindows<T, P> = Flux<FluxOnce<T>, Composed<P, (), FluxOnce<T>>>;
type Group<K, T> = (K, FluxOnce<T>);

/// # Windows and groups
///
/// A window is a batch that can be read while it fills. [`window`](Self::window) says what they all
/// hold and cancel. All are guards, but a predicate or a key is a value closure, and is placed.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Splits the values into windows of `size`, each a Flux that can be read as it fills.
    ///
    /// It is a guard. It holds 256 values in all, and then it waits; a window that is complete when it
    /// is emitted takes up to 128 with it. If that starves one reader while the others read nothing,
    /// it holds up to 100,000, or more if windows overlap.
    ///
    /// It then fails with `Overflow`: after five seconds if only windows with no reader hold values,
    /// or else after ten minutes with nothing read. But if a `flat_map` reads the windows, has room
    /// for more, and is held up by its own reader, it waits for that one.
    ///
    /// An error reaches the open window too. Dropping a window drops its values, and upstream is
    /// cancelled when this Flux and the open window have both been dropped.
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5|
    /// windows    ├1─2|   └5|
    ///                └3─4|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sums = Flux::range(1, 5).window(2).concat_map(|window| window.fold(0, |sum, n| sum + n));
    /// assert_eq!(sums.collect_list().await?, [3, 7, 5]);
    /// # Ok(()) }
    /// ```
    pub fn window(self, size: usize) -> Windows<T, Stepped<P, BySize>> {
        self.cut_by_size(size).compose(Opens::WhenUsed, windows)
    }

    /// Ends a [window](Self::window) when it has `size` values, or `limit` after it opened.
    ///
    /// The next opens at once, so windows may be empty.
    ///
    /// ```text
    /// upstream  ─1─2─3───4───────|
    /// windows   └1─2─3|└─4────|└─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let counts = Flux::interval(ms(10)).take(4).window_timeout(3, ms(100)).concat_map(Flux::count);
    /// assert_eq!(counts.collect_list().await?, [3, 1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "windowTimeout")]
    pub fn window_timeout(
        self,
        size: usize,
        limit: Duration,
    ) -> Flux<FluxOnce<T>, Composed<P, Limits, FluxOnce<T>>> {
        self.try_compose(Limits::new(size, limit), timed::window_timeout)
    }

    /// Opens a [window](Self::window) at once and then each `period`.
    ///
    /// They may be empty.
    ///
    /// ```text
    /// upstream  ─1─2──┆─────┆─3─|
    /// windows   └1─2─|└────|└─3─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let counts = Flux::interval(ms(10)).take(4).window_for(ms(35)).concat_map(Flux::count);
    /// assert_eq!(counts.collect_list().await?, [3, 1]);
    /// # Ok(()) }
    /// ```
    pub fn window_for(self, period: Duration) -> Windows<T, CutEvery<P, T>> {
        self.cut_every(period).compose(Opens::AtOnce, windows)
    }

    /// Opens a [window](Self::window) at once and at each value of `boundary`, and completes with either.
    ///
    /// ```text
    /// upstream  ─1─2────3─|
    /// boundary  ──────x────
    /// windows   └1─2─|└─3─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let windows = Flux::interval(ms(10)).take(4).window_on(Flux::interval(ms(35)));
    /// assert_eq!(windows.concat_map(Flux::count).collect_list().await?, [3, 1]);
    /// # Ok(()) }
    /// ```
    pub fn window_on<S: Source>(self, boundary: S) -> Windows<T, CutOn<P, S, T>> {
        self.compose(boundary, cut::by_boundary)
            .compose(Opens::AtOnce, windows)
    }

    /// Ends a [window](Self::window) with each value that `predicate` accepts.
    ///
    /// ```text
    /// upstream  ─a─B─c─d─E|      capitals are accepted
    /// windows    a─B|
    ///                c─d─E|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let lines = Flux::from_iter("a;bc;".chars()).window_until(|&c| c == ';');
    /// assert_eq!(lines.concat_map(Flux::collect::<String>).collect_list().await?, ["a;", "bc;"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "windowUntil")]
    pub fn window_until<F>(self, predicate: F) -> Windows<T, Stepped<P, ByPredicate<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(ByPredicate(Rule::Until, predicate))
            .compose(Opens::WhenUsed, windows)
    }

    /// Opens a [window](Self::window) with each value that `predicate` accepts.
    ///
    /// The first may be empty.
    ///
    /// ```text
    /// upstream  ─a─B─c─D─e|      capitals are accepted
    /// windows    a─|
    ///              B─c─|
    ///                  D─e|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tags = Flux::from_iter("#a#bc".chars()).window_until_before(|&c| c == '#');
    /// assert_eq!(tags.concat_map(Flux::collect::<String>).collect_list().await?, ["", "#a", "#bc"]);
    /// # Ok(()) }
    /// ```
    pub fn window_until_before<F>(self, predicate: F) -> Windows<T, Stepped<P, ByPredicate<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(ByPredicate(Rule::UntilBefore, predicate))
            .compose(Opens::WhenUsed, windows)
    }

    /// Ends a [window](Self::window), even an empty one, at each value that `predicate` refuses, and
    /// drops that.
    ///
    /// ```text
    /// upstream  ─a─b─X─X─c|      X is refused
    /// windows    a─b─| | c|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let fields = Flux::from_iter("a,,bc".chars()).window_while(|&c| c != ',');
    /// assert_eq!(fields.concat_map(Flux::collect::<String>).collect_list().await?, ["a", "", "bc"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "windowWhile")]
    pub fn window_while<F>(self, predicate: F) -> Windows<T, Stepped<P, ByPredicate<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(ByPredicate(Rule::While, predicate))
            .compose(Opens::WhenUsed, windows)
    }

    /// Makes a [window](Self::window) of each run of equal values.
    ///
    /// ```text
    /// upstream  ─1─1─2─2|
    /// windows    1─1─|
    ///                2─2|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let runs = Flux::from_iter([1, 1, 2]).window_until_changed().concat_map(Flux::count);
    /// assert_eq!(runs.collect_list().await?, [2, 1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "windowUntilChanged")]
    pub fn window_until_changed(self) -> Windows<T, Stepped<P, ByKey<Itself<T>>>>
    where
        T: Clone + PartialEq,
    {
        self.window_until_changed_by_key(T::clone)
    }

    /// Makes a [window](Self::window) of each run of values with equal keys.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tens = Flux::from_iter([11, 12, 21]).window_until_changed_by_key(|n| n / 10);
    /// assert_eq!(tens.concat_map(Flux::count).collect_list().await?, [2, 1]);
    /// # Ok(()) }
    /// ```
    pub fn window_until_changed_by_key<K, F>(self, key: F) -> Windows<T, Stepped<P, ByKey<F>>>
    where
        F: FnMut(&T) -> K + Send + 'static,
        K: PartialEq + Send + 'static,
    {
        self.step(ByKey(key)).compose(Opens::WhenUsed, windows)
    }

    /// Opens a [window](Self::window) of `size` at every `skip`th value.
    ///
    /// ```text
    /// upstream              ─1─2─3|
    /// window_sliding(2, 1)   ├1─2|
    ///                          ├2─3|
    ///                            └3|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let windows = Flux::range(1, 3).window_sliding(2, 1).concat_map(Flux::collect_list);
    /// assert_eq!(windows.collect_list().await?, [vec![1, 2], vec![2, 3], vec![3]]);
    /// # Ok(()) }
    /// ```
    pub fn window_sliding(
        self,
        size: usize,
        skip: usize,
    ) -> OverlappingWindows<T, Stepped<P, Sliding>>
    where
        T: Clone,
    {
        self.open_sliding(size, skip)
            .compose((), overlapping_windows)
    }

    /// Opens and ends [windows](Self::window) as [`buffer_when`](Self::buffer_when) does batches.
    ///
    /// Unlike that, it completes as soon as `openings` does, and ends the windows that are open.
    ///
    /// ```text
    /// upstream  ─1─2─3─4───5|
    /// openings  ──x══════╡
    /// windows     └2─3─4─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let openings = Flux::interval_after(ms(15), ms(100));
    /// let windows = Flux::interval(ms(10)).take(5).window_when(openings, |_| Mono::delay(ms(20)));
    /// assert_eq!(windows.merge_all().collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "windowWhen")]
    pub fn window_when<S, F, E>(
        self,
        openings: S,
        closing: F,
    ) -> OverlappingWindows<T, OpenWhen<P, S, F, T>>
    where
        S: Source,
        F: FnMut(&S::Item) -> E + Send + 'static,
        E: Source,
        T: Clone,
    {
        self.compose((openings, closing), |upstream, spans, env| {
            overlap::by_spans(upstream, spans, LastBatches::EndAtOnce, env)
        })
        .compose((), overlapping_windows)
    }

    /// Opens a [window](Self::window) at once and then each `period`, and ends it after `span`.
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5─6|
    /// windows   └1─2| └4─5|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let windows = Flux::interval(ms(10)).take(5).window_for_every(ms(25), ms(35));
    /// assert_eq!(windows.merge_all().collect_list().await?, [0, 1, 3, 4]);
    /// # Ok(()) }
    /// ```
    pub fn window_for_every(
        self,
        span: Duration,
        period: Duration,
    ) -> OverlappingWindows<T, OpenEvery<P, T>>
    where
        T: Clone,
    {
        self.open_every(span, period)
            .compose((), overlapping_windows)
    }

    /// Emits each new key, with a Flux of the values that have it.
    ///
    /// Groups are queued and cancelled as [windows](Self::window) are. They stay open until upstream
    /// ends, so read them all at once, or use
    /// [`flat_map_sequential_by_key`](Self::flat_map_sequential_by_key) if there are many.
    ///
    /// A key whose group has been dropped gets a new one, which begins with the values that were left
    /// unread. So this Flux completes when its groups have been read. A group that is dropped with
    /// nothing read loses its first value. In `flat_map` the new group is a new inner, and may overtake
    /// what the old one has yet to emit.
    ///
    /// ```text
    /// upstream  ─1─2─3─4|
    /// odd        └1───3─|
    /// even         └2───4|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let groups = Flux::range(1, 5).group_by(|n| n % 2);
    /// let counts = groups.flat_map(|(key, group)| group.count().map(move |count| (key, count)));
    /// assert_eq!(counts.collect_sorted_list().await?, [(0, 2), (1, 3)]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "groupBy")]
    pub fn group_by<K, F>(self, key: F) -> Flux<Group<K, T>, Composed<P, F, Group<K, T>>>
    where
        F: FnMut(&T) -> K + Send + 'static,
        K: Clone + Hash + Eq + Send + 'static,
    {
        self.compose(key, group_by)
    }
}
