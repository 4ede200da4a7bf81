use super::Mono;
use crate::operator::optional::some;
use crate::stage::{Composed, Repeatable, Source};
use crate::{Flux, FluxOnce};

/// # Repeating
///
/// These are guards. An error ends them.
impl<T: Send + 'static, P: Repeatable<Item = T>> Mono<T, P> {
    /// Subscribes again at each completion, `times` more times.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).repeat(2).collect_list().await?, [7, 7, 7]);
    /// # Ok(()) }
    /// ```
    pub fn repeat(self, times: u64) -> Flux<T, Composed<P, u64, T>> {
        self.flux().repeat(times)
    }

    /// Subscribes again at each completion, without end.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::just(7).repeat_forever().take(3).collect_list().await?, [7, 7, 7]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "cycle")]
    pub fn repeat_forever(self) -> Flux<T, Composed<P, u64, T>> {
        self.repeat(u64::MAX)
    }

    /// Subscribes again at each completion for which `again` returns true.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let mut answers = [true, false].into_iter();
    /// assert_eq!(Mono::just(7).repeat_while(move || answers.next().unwrap()).count().await?, 2);
    /// # Ok(()) }
    /// ```
    pub fn repeat_while<F>(self, again: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnMut() -> bool + Send + 'static,
    {
        self.flux().repeat_while(again)
    }

    /// Subscribes again at each value of the source that `companion` makes, and completes with that.
    ///
    /// `companion` is given a Flux that says how many values each run had. If its source ends during a
    /// run, so does that run, unless the ending came with the value that started it. It is a guard.
    ///
    /// ```text
    /// runs       ─7|    ─7|    ─7|
    /// companion    └───x  └───x  └|
    /// output     ─7──────7──────7─|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let polls = Mono::just(7).repeat_when(|runs| runs.take(2).delay_elements(secs(1)));
    /// assert_eq!(polls.count().elapsed().await?, (secs(2), 3));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "repeatWhen")]
    pub fn repeat_when<F, S>(self, companion: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnOnce(FluxOnce<u64>) -> S + Send + 'static,
        S: Source,
    {
        self.flux().repeat_when(companion)
    }
}

impl<T: Send + 'static, P: Repeatable<Item = Option<T>>> Mono<Option<T>, P> {
    /// Subscribes again after each `None`, when the source that `companion` makes emits a value.
    ///
    /// `companion` is given a Flux that numbers the `None`s from 0. If its source completes, this
    /// gives `None`. It is a guard.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let polls = Mono::<Option<u8>>::empty().repeat_when_empty(|misses| misses.take(3).delay_elements(secs(1)));
    /// assert_eq!(polls.elapsed().await?, (secs(3), None));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "repeatWhenEmpty")]
    pub fn repeat_when_empty<F, S>(self, companion: F) -> Mono<Option<T>, Composed<P, F, Option<T>>>
    where
        F: FnOnce(FluxOnce<u64>) -> S + Send + 'static,
        S: Source,
    {
        self.compose(companion, |upstream, companion, env| {
            let numbered = |runs: FluxOnce<u64>| {
                companion(runs.index().map(|(run, _)| run as u64).boxed_once())
            };
            Mono::new(upstream)
                .repeat_when(numbered)
                .convert(some)
                .first()
                .stage(env)
        })
    }
}
