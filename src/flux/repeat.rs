use super::Flux;
use crate::FluxOnce;
use crate::operator::recover::repeat;
use crate::stage::{Composed, Repeatable, Source};

/// # Repeating
///
/// These are guards. An error ends them.
impl<T: Send + 'static, P: Repeatable<Item = T>> Flux<T, P> {
    /// Subscribes again at each completion, `times` more times.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream   ─1─2|
    /// repeat(1)  ─1─2─1─2|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).repeat(2).collect_list().await?, [7, 7, 7]);
    /// # Ok(()) }
    /// ```
    pub fn repeat(self, times: u64) -> Flux<T, Composed<P, u64, T>> {
        self.compose(times, repeat::repeat)
    }

    /// Subscribes again at each completion, without end.
    ///
    /// It is a guard.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).repeat_forever().take(3).collect_list().await?, [7, 7, 7]);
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
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let mut answers = [true, false].into_iter();
    /// assert_eq!(Flux::just(7).repeat_while(move || answers.next().unwrap()).count().await?, 2);
    /// # Ok(()) }
    /// ```
    pub fn repeat_while<F>(self, again: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnMut() -> bool + Send + 'static,
    {
        self.compose(again, repeat::repeat_while)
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
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let polls = Flux::just(7).repeat_when(|runs| runs.take(2).delay_elements(secs(1)));
    /// assert_eq!(polls.count().elapsed().await?, (secs(2), 3));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "repeatWhen")]
    pub fn repeat_when<F, S>(self, companion: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnOnce(FluxOnce<u64>) -> S + Send + 'static,
        S: Source,
    {
        self.compose(companion, |upstream, companion, env| {
            repeat::repeat_when(upstream, |runs| companion(runs.into()), env)
        })
    }
}
