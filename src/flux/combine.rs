use super::{Flux, FluxOnce};
use crate::operator::batch::spans::EitherSpan;
use crate::operator::batch::window::group_join;
use crate::operator::combine::join::{self, Pairs};
use crate::operator::combine::latest;
use crate::operator::combine::race::{self, Winner};
use crate::operator::combine::zip::{self, ZipWith};
use crate::operator::create::FromIter;
use crate::operator::flatten::Spread;
use crate::operator::step::Stepped;
use crate::stage::{Composed, Publisher, Source};

type Item<S> = <S as Source>::Item;
/// The recipe that pairs the values of `P` with those of the source `S`.
type Paired<P, T, S> = Composed<P, S, (T, Item<S>)>;
/// The recipe that gives the spans of both sides of a join.
type Spans<P, T, S, F, G> = Composed<P, (S, F, G), EitherSpan<T, Item<S>>>;
type Joined<P, T, S, F, G> = Spread<Stepped<Spans<P, T, S, F, G>, Pairs>>;
type Group<T, S> = (T, FluxOnce<Item<S>>);
type GroupJoined<P, T, S, F, G> = Composed<Spans<P, T, S, F, G>, (), Group<T, S>>;

/// # Combining two sources
///
/// These are guards. Their inputs go on, a bounded way, while the reader is busy elsewhere, and an
/// error from one cancels the others.
impl<T: Send + 'static, U: Send + 'static> Flux<(T, U)> {
    /// Pairs the values of two sources by position, as [`zip_with`](Self::zip_with) does.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::zip(Flux::range(1, 5), Flux::from_iter(['a', 'b']));
    /// assert_eq!(pairs.collect_list().await?, [(1, 'a'), (2, 'b')]);
    /// # Ok(()) }
    /// ```
    pub fn zip<A, B>(left: A, right: B) -> Flux<(T, U), ZipWith<Composed<A, (), T>, B>>
    where
        A: Source<Item = T>,
        B: Source<Item = U>,
    {
        Flux::from_source(left).zip_with(right)
    }

    /// Emits the latest values of both sources whenever either has a new one.
    ///
    /// It is a guard, and keeps the latest of each. It completes when both have, or at once when one
    /// completes with no value.
    ///
    /// ```text
    /// left    ─1─────2─────|
    /// right   ────a─────b|
    /// output  ────1a─2a─2b─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::combine_latest(Flux::just('a'), Flux::interval(ms(10)).take(2));
    /// assert_eq!(pairs.collect_list().await?, [('a', 0), ('a', 1)]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "combineLatest")]
    pub fn combine_latest<A, B>(left: A, right: B) -> Flux<(T, U), Paired<A, T, B>>
    where
        A: Source<Item = T>,
        B: Source<Item = U>,
        T: Clone,
        U: Clone,
    {
        Flux::new(Composed::new(left, right, latest::combine_latest))
    }
}

/// # Combining a list
impl<T: Send + 'static> Flux<Vec<T>> {
    /// Emits one value from each source at a time, until any has no more.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::zip_all([Flux::range(1, 2), Flux::range(10, 5)]);
    /// assert_eq!(rows.collect_list().await?, [[1, 10], [2, 11]]);
    /// # Ok(()) }
    /// ```
    pub fn zip_all<S: Source<Item = T>>(
        sources: impl IntoIterator<Item = S>,
    ) -> Flux<Vec<T>, Composed<Vec<S>, (), Vec<T>>> {
        Flux::new(Composed::new(Vec::from_iter(sources), (), zip::zip_all))
    }

    /// As [`combine_latest`](Self::combine_latest), for any number of sources of one type.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rows = Flux::combine_latest_all([Flux::range(1, 1), Flux::range(10, 2)]);
    /// assert_eq!(rows.collect_list().await?, [[1, 10], [1, 11]]);
    /// # Ok(()) }
    /// ```
    pub fn combine_latest_all<S>(
        sources: impl IntoIterator<Item = S>,
    ) -> Flux<Vec<T>, Composed<Vec<S>, (), Vec<T>>>
    where
        S: Source<Item = T>,
        T: Clone,
    {
        Flux::new(Composed::new(
            Vec::from_iter(sources),
            (),
            latest::combine_latest_all,
        ))
    }
}

/// # Racing
impl<T: Send + 'static> Flux<T> {
    /// Follows the source that first emits, completes or fails, and cancels the others.
    ///
    /// It is a guard. With no source it completes at once.
    ///
    /// ```text
    /// a       ───1─2|
    /// b       ─8─────9|
    /// output  ─8─────9|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let mirrors = [30, 10].map(|n| Flux::just(n).delay_subscription(ms(n)));
    /// assert_eq!(Flux::first_with_signal(mirrors).collect_list().await?, [10]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("firstWithSignal", "race", "amb"))]
    pub fn first_with_signal<S: Source<Item = T>>(
        sources: impl IntoIterator<Item = S>,
    ) -> Flux<T, Composed<Vec<S>, Winner, T>> {
        Flux::new(Composed::new(
            Vec::from_iter(sources),
            Winner::Signal,
            race::first_of,
        ))
    }

    /// Follows the source that first emits a value, and cancels the others.
    ///
    /// It is a guard. If all end without one, it fails with `NoElement`, whose source is the last of
    /// their errors.
    ///
    /// ```text
    /// a       ─✗
    /// b       ───8─9|
    /// output  ───8─9|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let mirrors = [Flux::error("down").boxed(), Flux::just(7).delay_elements(ms(10)).boxed()];
    /// assert_eq!(Flux::first_with_value(mirrors).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("firstWithValue", "select_ok"))]
    pub fn first_with_value<S: Source<Item = T>>(
        sources: impl IntoIterator<Item = S>,
    ) -> Flux<T, Composed<Vec<S>, Winner, T>> {
        Flux::new(Composed::new(
            Vec::from_iter(sources),
            Winner::Value,
            race::first_of,
        ))
    }
}

/// # Combining with another
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Pairs values by position, until either side has no more.
    ///
    /// It is a guard. Each side is read a bounded way ahead, and an error cancels the other.
    ///
    /// ```text
    /// this    ─1──2──3─|
    /// other   ──a────b|
    /// output  ──1a───2b|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::from_iter(1..).zip_with(Flux::from_iter(['a', 'b']));
    /// assert_eq!(pairs.collect_list().await?, [(1, 'a'), (2, 'b')]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("zipWith", "zip"))]
    pub fn zip_with<S: Source>(self, other: S) -> Flux<(T, S::Item), ZipWith<P, S>> {
        self.lift(|upstream| ZipWith(upstream, other))
    }

    /// Pairs values with the items of `values` by position, until either has no more.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::from_iter(['a', 'b']).zip_with_iterable(1..);
    /// assert_eq!(pairs.collect_list().await?, [('a', 1), ('b', 2)]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "zipWithIterable")]
    pub fn zip_with_iterable<U, I>(
        self,
        values: I,
    ) -> Flux<(T, U), ZipWith<P, Flux<U, FromIter<I>>>>
    where
        I: IntoIterator<Item = U, IntoIter: Send> + Send + 'static,
        U: Send + 'static,
    {
        self.zip_with(Flux::from_iter(values))
    }

    /// Pairs each value with the latest of `other`, and drops those that come before its first.
    ///
    /// It is a guard, and keeps the latest of `other`. It completes with this Flux, or at once if
    /// `other` completes with no value.
    ///
    /// ```text
    /// this    ─1───2────3──|
    /// other   ───a───b──────
    /// output  ─────2a───3b─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let prices = Flux::interval(ms(10)).take(3).with_latest_from(Mono::just('$').delay_element(ms(15)));
    /// assert_eq!(prices.collect_list().await?, [(1, '$'), (2, '$')]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "withLatestFrom")]
    pub fn with_latest_from<S: Source<Item: Clone>>(
        self,
        other: S,
    ) -> Flux<(T, S::Item), Paired<P, T, S>> {
        self.compose(other, latest::with_latest_from)
    }

    /// Follows whichever of this Flux and `other` signals first, and cancels the other.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ────✂
    /// other     ───a──b|
    /// output    ───a──b|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::never().or(Flux::just(7)).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "amb")]
    pub fn or<S: Source<Item = T>>(self, other: S) -> Flux<T, Composed<P, S, T>> {
        self.compose(other, race::or)
    }

    /// Pairs the values of this Flux and of `other` that are open at the same time.
    ///
    /// A value is open until the source that `left_end` or `right_end` makes from it first emits or
    /// completes. It is a guard, holds every open value, and completes when both sides have.
    /// It follows both for up to 256 openings and closings while the reader is busy.
    ///
    /// ```text
    /// this    ─1═════ ─2═══|
    /// other   ───a═ ──b════|
    /// output  ───1a───1b2b─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let clicks = Flux::interval(ms(10)).take(3);
    /// let pairs = Flux::just("ad").join(clicks, |_| Mono::delay(ms(25)), |_| Mono::just(()));
    /// assert_eq!(pairs.collect_list().await?, [("ad", 0), ("ad", 1)]);
    /// # Ok(()) }
    /// ```
    pub fn join<S, F, G, A, B>(
        self,
        other: S,
        left_end: F,
        right_end: G,
    ) -> Flux<(T, S::Item), Joined<P, T, S, F, G>>
    where
        S: Source<Item: Clone>,
        F: FnMut(&T) -> A + Send + 'static,
        G: FnMut(&S::Item) -> B + Send + 'static,
        A: Source,
        B: Source,
        T: Clone,
    {
        self.compose((other, left_end, right_end), join::spans)
            .step(Pairs)
            .lift(Spread)
    }

    /// As [`join`](Self::join), and emits each value once, with a Flux of its partners.
    ///
    /// Those are queued as the values of a [`window`](Self::window) are.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let clicks = Flux::interval(ms(10)).take(3);
    /// let groups = Flux::just("ad").group_join(clicks, |_| Mono::delay(ms(25)), |_| Mono::just(()));
    /// assert_eq!(groups.flat_map(|(_, clicks)| clicks.count()).collect_list().await?, [2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "groupJoin")]
    pub fn group_join<S, F, G, A, B>(
        self,
        other: S,
        left_end: F,
        right_end: G,
    ) -> Flux<Group<T, S>, GroupJoined<P, T, S, F, G>>
    where
        S: Source<Item: Clone>,
        F: FnMut(&T) -> A + Send + 'static,
        G: FnMut(&S::Item) -> B + Send + 'static,
        A: Source,
        B: Source,
    {
        self.compose((other, left_end, right_end), join::spans)
            .compose((), group_join)
    }
}
