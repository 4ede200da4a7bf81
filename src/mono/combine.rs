use std::time::Duration;

use super::Mono;
use crate::flux::merge::Listed;
use crate::hooks::Undelivered;
use crate::operator::call::Once;
use crate::operator::combine::both::both;
use crate::operator::combine::equal;
use crate::operator::combine::merge::MergeWith;
use crate::operator::combine::race::{self, Winner};
use crate::operator::filter::{Ignore, Then};
use crate::operator::flatten::trigger;
use crate::operator::reduce::Collect;
use crate::operator::step::Stepped;
use crate::stage::{Composed, Publisher, Repeatable, Source};
use crate::types::Flow;
use crate::{Error, Flux};

/// The Mono of the value of `P` and that of the Mono or closure `A`.
type Pair<T, U, P, A> = Mono<(T, U), Composed<P, A, (T, U)>>;
type Triple<T, U, V, P, Q, R> = Mono<(T, U, V), Composed<P, (Mono<U, Q>, Mono<V, R>), (T, U, V)>>;
/// The Mono of the values of the list of Monos `I`.
type All<T, I> = Mono<Vec<T>, Stepped<Listed<I, T>, Collect<Vec<T>>>>;
/// The Mono that waits for the list of sources `I`.
type Waited<T, I> = Mono<(), Stepped<Listed<I, T>, Then<()>>>;
type Raced<T, P> = Mono<T, Composed<Vec<Mono<T, P>>, Winner, T>>;

/// # Combining
///
/// All but `zip_when` are guards.
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Runs this Mono and `other` at once, and gives both values.
    ///
    /// It is a guard. It holds the value that comes first, and an error cancels the other.
    ///
    /// ```text
    /// upstream  ─1
    /// other     ─────a
    /// output    ─────(1,a)
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(1).zip_with(Mono::just('a')).await?, (1, 'a'));
    /// # Ok(()) }
    /// ```
    #[doc(alias("zipWith", "try_join"))]
    pub fn zip_with<U, Q>(self, other: Mono<U, Q>) -> Pair<T, U, P, Mono<U, Q>>
    where
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.compose(other, both)
    }

    /// Emits this Mono's value and those of `other` as they come.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(1).merge_with(Mono::just(2)).count().await?, 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "mergeWith")]
    pub fn merge_with<S: Source<Item = T>>(self, other: S) -> Flux<T, MergeWith<P, S>> {
        self.flux().merge_with(other)
    }

    /// Gives the value together with that of the Mono that `f` makes from it.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just("ada").zip_when(|name| Mono::just(name.len())).await?, ("ada", 3));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "zipWhen")]
    pub fn zip_when<U, F, Q>(self, f: F) -> Pair<T, U, P, Once<F>>
    where
        F: FnOnce(&T) -> Mono<U, Q> + Send + 'static,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.compose(Once::new(f), trigger::zip_when)
    }

    /// Runs this Mono and `other` at once, and gives `()` when both have ended.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::delay(secs(1)).and(Mono::delay(secs(2))).elapsed().await?, (secs(2), ()));
    /// # Ok(()) }
    /// ```
    pub fn and<S: Source>(self, other: S) -> Mono<(), Composed<P, S, ()>> {
        self.compose(other, |upstream, other, env| {
            let other = Flux::from_source(other).step(Ignore::default());
            Flux::new(upstream).merge_with(other).then().stage(env)
        })
    }

    /// Gives the first outcome of this Mono and `other`, and cancels the slower.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ───✂
    /// other     ───a
    /// output    ───a
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::never().or(Mono::just(7)).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias("select", "race"))]
    pub fn or<Q: Publisher<Item = T>>(
        self,
        other: Mono<T, Q>,
    ) -> Mono<T, Composed<P, Mono<T, Q>, T>> {
        self.compose(other, race::or)
    }

    /// Subscribes a second time if there is no outcome within `delay`, and gives the first value.
    ///
    /// The slower attempt is cancelled. Once both are running, it fails only if both do, with the
    /// later error. It is a guard.
    ///
    /// ```text
    /// first   ─────────────✂
    /// second  (delay)──────7
    /// output  ─────────────7
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// static CALLS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    /// let call = Mono::defer(|| match CALLS.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
    ///     0 => Mono::delay(secs(60)),
    ///     _ => Mono::delay(ms(10)),
    /// });
    /// assert_eq!(call.hedge(ms(50)).elapsed().await?, (ms(60), ()));
    /// # Ok(()) }
    /// ```
    pub fn hedge(self, delay: Duration) -> Mono<T, Composed<P, Duration, T>>
    where
        P: Repeatable,
    {
        self.compose(delay, race::hedge)
    }
}

/// # Waiting for several
///
/// Every source is subscribed to at once. Box those of a list if their types differ.
impl<T: Send + 'static> Mono<T> {
    /// Gives the values of two Monos, as [`zip_with`](Self::zip_with) does.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::zip(Mono::just(1), Mono::just('a')).await?, (1, 'a'));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_join")]
    pub fn zip<U, P, Q>(left: Mono<T, P>, right: Mono<U, Q>) -> Pair<T, U, P, Mono<U, Q>>
    where
        P: Publisher<Item = T>,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        left.zip_with(right)
    }

    /// As [`zip`](Self::zip), for three.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::zip3(Mono::just(1), Mono::just('a'), Mono::just(true)).await?, (1, 'a', true));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_join3")]
    pub fn zip3<U, V, P, Q, R>(
        a: Mono<T, P>,
        b: Mono<U, Q>,
        c: Mono<V, R>,
    ) -> Triple<T, U, V, P, Q, R>
    where
        P: Publisher<Item = T>,
        Q: Publisher<Item = U>,
        R: Publisher<Item = V>,
        U: Send + 'static,
        V: Send + 'static,
    {
        a.compose((b, c), |a, (b, c), env| {
            Mono::new(a)
                .zip_with(b)
                .zip_with(c)
                .convert(|((a, b), c)| Flow::Emit((a, b, c)))
                .stage(env)
        })
    }

    /// As [`zip`](Self::zip), and lets the other finish if one fails.
    ///
    /// If both fail, the second one's error goes to [`on_error_dropped`](crate::hooks::on_error_dropped).
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let both = Mono::zip_delay_error(Mono::<u8>::error("lost"), Mono::delay(secs(1)));
    /// let (took, outcome) = both.attempt().elapsed().await?;
    /// assert!(took == secs(1) && outcome.is_err());
    /// # Ok(()) }
    /// ```
    #[doc(alias("zipDelayError", "join"))]
    pub fn zip_delay_error<U, P, Q>(
        left: Mono<T, P>,
        right: Mono<U, Q>,
    ) -> Pair<T, U, P, Mono<U, Q>>
    where
        P: Publisher<Item = T>,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        left.compose(right, |left, right, env| {
            let left = Mono::new(left).attempt().convert(undelivered);
            let both = left.zip_with(right.attempt().convert(undelivered));
            let both = both.convert(|outcomes| match outcomes {
                (Ok(left), Ok(right)) => Flow::Emit((left, right)),
                (Err(mut first), _) | (_, Err(mut first)) => {
                    first.take().map_or(Flow::Complete, Flow::Fail)
                }
            });
            both.stage(env)
        })
    }

    /// Gives the values of all the Monos, in their order.
    ///
    /// An error cancels the others. It holds the values that have come.
    ///
    /// ```text
    /// a       ─────1
    /// b       ─2
    /// output  ─────[1,2]
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::zip_all([1, 2, 3].map(Mono::just)).await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_join_all")]
    pub fn zip_all<I, P>(monos: I) -> All<T, I>
    where
        I: IntoIterator<Item = Mono<T, P>, IntoIter: Send> + Send + 'static,
        P: Publisher<Item = T>,
    {
        Flux::merge_sequential(monos).collect_list()
    }

    /// Gives `()` when all the sources have completed.
    ///
    /// An error cancels the others.
    ///
    /// ```text
    /// a       ─1─2───|
    /// b       ──3|
    /// output  ───────()
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::when([secs(1), secs(2)].map(Mono::delay)).elapsed().await?, (secs(2), ()));
    /// # Ok(()) }
    /// ```
    pub fn when<I>(sources: I) -> Waited<T, I>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::merge(sources).then()
    }

    /// As [`when`](Self::when), and keeps an error back as [`Flux::flat_map_delay_error`] does.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let all = Mono::when_delay_error([Mono::error("lost").boxed(), Mono::delay(secs(1)).boxed()]);
    /// let (took, outcome) = all.attempt().elapsed().await?;
    /// assert!(took == secs(1) && outcome.is_err());
    /// # Ok(()) }
    /// ```
    #[doc(alias("whenDelayError", "join_all"))]
    pub fn when_delay_error<I>(sources: I) -> Waited<T, I>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::merge_delay_error(sources).then()
    }

    /// Gives the first outcome of any of the Monos, and cancels the others.
    ///
    /// It is a guard. With no Mono it fails with `NoElement`.
    ///
    /// ```text
    /// a       ───✂
    /// b       ───8
    /// output  ───8
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let mirrors = [30, 10].map(|n| Mono::just(n).delay_element(ms(n)));
    /// assert_eq!(Mono::first_with_signal(mirrors).await?, 10);
    /// # Ok(()) }
    /// ```
    #[doc(alias("firstWithSignal", "select_all"))]
    pub fn first_with_signal<P: Publisher<Item = T>>(
        monos: impl IntoIterator<Item = Mono<T, P>>,
    ) -> Raced<T, P> {
        let monos = Vec::from_iter(monos);
        Mono::new(Composed::new(monos, Winner::Outcome, race::first_of))
    }

    /// Gives the first value of any of the Monos, as [`Flux::first_with_value`] does.
    ///
    /// `None` is a value too. To make it lose, add [`single`](Self::single) to each.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::first_with_value([Mono::error("down").boxed(), Mono::just(7).boxed()]).await?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias("firstWithValue", "select_ok"))]
    pub fn first_with_value<P: Publisher<Item = T>>(
        monos: impl IntoIterator<Item = Mono<T, P>>,
    ) -> Raced<T, P> {
        Flux::first_with_value(monos).into_mono()
    }
}

impl Mono<bool> {
    /// Says whether two sources have equal values in the same order.
    ///
    /// It is a guard, reads each a bounded way ahead, and cancels both at the first difference.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Mono::sequence_equal(Flux::range(1, 3), Flux::from_iter([1, 2, 3])).await?);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "sequenceEqual")]
    pub fn sequence_equal<A, B>(left: A, right: B) -> Mono<bool, Composed<(A, B), (), bool>>
    where
        A: Source<Item: PartialEq<B::Item>>,
        B: Source,
    {
        Mono::new(Composed::new((left, right), (), |both, (), env| {
            equal::sequence_equal(both, |a, b| a == b, env)
        }))
    }

    /// As [`sequence_equal`](Self::sequence_equal), where `is_equal` compares two values.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let same = Mono::sequence_equal_by(Flux::just("OK"), Flux::just("ok"), |a, b| a.eq_ignore_ascii_case(b));
    /// assert!(same.await?);
    /// # Ok(()) }
    /// ```
    pub fn sequence_equal_by<A, B, F>(
        left: A,
        right: B,
        is_equal: F,
    ) -> Mono<bool, Composed<(A, B), F, bool>>
    where
        A: Source,
        B: Source,
        F: FnMut(&A::Item, &B::Item) -> bool + Send + 'static,
    {
        Mono::new(Composed::new(
            (left, right),
            is_equal,
            equal::sequence_equal,
        ))
    }
}

/// Has an error reported if it is dropped while it waits for the other outcome.
fn undelivered<T>(outcome: Result<T, Error>) -> Flow<Result<T, Undelivered>> {
    Flow::Emit(outcome.map_err(|error| Undelivered::new(Some(error))))
}
