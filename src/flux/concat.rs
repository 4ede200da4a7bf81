use super::Flux;
use super::merge::Listed;
use crate::Mono;
use crate::operator::create::FromIter;
use crate::operator::filter::Then;
use crate::operator::flatten::{Mode, delay_error, flatten_list};
use crate::operator::reduce::DefaultIfEmpty;
use crate::operator::sequel;
use crate::operator::step::Stepped;
use crate::stage::{Composed, Count, Late, Publisher, Source};

/// # One source after another
impl<T: Send + 'static> Flux<T> {
    /// Subscribes to each source when the one before it has completed.
    ///
    /// ```text
    /// a       ─1─2|
    /// b           └─3|
    /// output  ─1─2──3|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::concat([Flux::range(1, 2), Flux::range(8, 2)]).collect_list().await?, [1, 2, 8, 9]);
    /// # Ok(()) }
    /// ```
    pub fn concat<I>(sources: I) -> Flux<T, Listed<I, T>>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::from_iter(sources).compose(Mode::Concat, flatten_list)
    }

    /// As [`concat`](Self::concat), and keeps an error back as
    /// [`flat_map_delay_error`](Self::flat_map_delay_error) does.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::concat_delay_error([Mono::error("lost").boxed(), Mono::just(7).boxed()]);
    /// assert_eq!(numbers.on_error_return(0).collect_list().await?, [7, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatDelayError")]
    pub fn concat_delay_error<I>(sources: I) -> Flux<T, Listed<I, T>>
    where
        I: IntoIterator<Item: Source<Item = T>, IntoIter: Send> + Send + 'static,
    {
        Flux::from_iter(sources).compose(Mode::Concat, delay_error::flatten_list)
    }
}

/// # Going on
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Goes on with `other` when this Flux completes.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// this    ─1─2|
    /// other       └─3|
    /// output  ─1─2──3|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 2).concat_with(Mono::just(9)).collect_list().await?, [1, 2, 9]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("concatWith", "chain"))]
    pub fn concat_with<S: Source<Item = T>>(self, other: S) -> Flux<T, Composed<P, S, T>> {
        self.compose(other, sequel::concat_with)
    }

    /// Emits `values` when this Flux completes.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(1).concat_with_values([8, 9]).collect_list().await?, [1, 8, 9]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatWithValues")]
    pub fn concat_with_values<I>(self, values: I) -> Flux<T, Composed<P, Flux<T, FromIter<I>>, T>>
    where
        I: IntoIterator<Item = T, IntoIter: Send> + Send + 'static,
    {
        self.concat_with(Flux::from_iter(values))
    }

    /// Emits `values`, and only then subscribes to this Flux.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(9).start_with([1, 2]).collect_list().await?, [1, 2, 9]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "startWith")]
    pub fn start_with<I>(self, values: I) -> Flux<T, Late<P, Flux<T, FromIter<I>>, T>>
    where
        I: IntoIterator<Item = T, IntoIter: Send> + Send + 'static,
    {
        self.start_with_flux(Flux::from_iter(values))
    }

    /// Runs `first`, and subscribes to this Flux when that completes.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// first   ─1─2|
    /// this        └─9|
    /// output  ─1─2──9|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(9).start_with_flux(Flux::range(1, 2)).collect_list().await?, [1, 2, 9]);
    /// # Ok(()) }
    /// ```
    pub fn start_with_flux<S: Source<Item = T>>(self, first: S) -> Flux<T, Late<P, S, T>> {
        self.compose_late(first, |upstream, first, env| {
            sequel::preceded_by(upstream, first.start(env), Count::Many, env)
        })
    }

    /// Emits `value` if this Flux completes with none.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::empty().default_if_empty(7).collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "defaultIfEmpty")]
    pub fn default_if_empty(self, value: T) -> Flux<T, Stepped<P, DefaultIfEmpty<T>>> {
        self.step(DefaultIfEmpty(Some(value)))
    }

    /// Goes on with `other` if this Flux completes with no value.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::empty().switch_if_empty(Flux::range(1, 2)).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "switchIfEmpty")]
    pub fn switch_if_empty<S: Source<Item = T>>(self, other: S) -> Flux<T, Composed<P, S, T>> {
        self.compose(other, sequel::switch_if_empty)
    }

    /// Drops every value, and gives `()` at completion.
    ///
    /// What `StreamExt::then` does is [`map_async`](Self::map_async).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::range(1, 3).then().await.is_ok());
    /// # Ok(()) }
    /// ```
    #[doc(alias("try_for_each", "drain"))]
    pub fn then(self) -> Mono<(), Stepped<P, Then<()>>> {
        self.reduce_by(Then(Some(())))
    }

    /// Drops every value, and goes on with `other` at completion.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// this    ─1─2|
    /// other       └─a|
    /// output  ──────a|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).then_many(Flux::just('a')).collect_list().await?, ['a']);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "thenMany")]
    pub fn then_many<S: Source>(self, other: S) -> Flux<S::Item, Composed<P, S, S::Item>> {
        self.compose(other, sequel::then_many)
    }

    /// As [`then_many`](Self::then_many), for a Mono.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).then_mono(Mono::just("done")).await?, "done");
    /// # Ok(()) }
    /// ```
    pub fn then_mono<U, Q>(self, other: Mono<U, Q>) -> Mono<U, Composed<P, Mono<U, Q>, U>>
    where
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.then_many(other).into_mono()
    }

    /// As [`then_many`](Self::then_many), and gives `()` when `other` has completed too.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::range(1, 3).then_empty(Mono::<()>::error("no commit")).await.is_err());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "thenEmpty")]
    pub fn then_empty<S: Source>(self, other: S) -> Mono<(), ThenEmpty<P, S>> {
        self.then_many(other).then()
    }
}

/// The recipe that waits for the Flux which `P` and `S` make together.
pub(crate) type ThenEmpty<P, S> = Stepped<Composed<P, S, <S as Source>::Item>, Then<()>>;
