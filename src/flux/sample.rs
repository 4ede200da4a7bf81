use std::time::Duration;

use super::Flux;
use crate::error::nonzero;
use crate::operator::time::{After, Interval, When, sample};
use crate::stage::{Composed, Publisher, Source};

/// # Sampling
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Emits the latest value, if it is new, each `period` and at completion.
    ///
    /// It is a guard, and holds the latest value.
    ///
    /// ```text
    /// upstream  ─1─2─┆────┆─3─4|
    /// output    ─────2─────────4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::interval(ms(10)).take(4).sample(ms(25)).collect_list().await?, [1, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "throttle_last")]
    pub fn sample(self, period: Duration) -> Flux<T, Composed<P, Flux<u64, Interval>, T>> {
        self.try_compose(
            nonzero("period", period).map(Flux::interval),
            sample::sample,
        )
    }

    /// As [`sample`](Self::sample), at each value of `sampler`.
    ///
    /// If `sampler` completes first, so does this, and the value that it holds is dropped.
    ///
    /// ```text
    /// upstream  ─1─2───────3─4|
    /// sampler   ─────x───x─────
    /// output    ─────2────────4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let samples = Flux::interval(ms(10)).sample_when(Mono::delay(ms(25)));
    /// assert_eq!(samples.collect_list().await?, [1]);
    /// # Ok(()) }
    /// ```
    pub fn sample_when<S: Source>(self, sampler: S) -> Flux<T, Composed<P, S, T>> {
        self.compose(sampler, sample::sample)
    }

    /// Emits a value, and drops those that come in the next `span`.
    ///
    /// It is a guard.
    ///
    /// ```text
    /// upstream  ─1─2─3──4─5|
    /// output    ─1═════─4══|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::interval(ms(10)).take(5).sample_first(ms(25)).collect_list().await?, [0, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("sampleFirst", "throttle_first"))]
    pub fn sample_first(self, span: Duration) -> Flux<T, Composed<P, Duration, T>> {
        self.compose(span, |upstream, span, env| {
            sample::sample_first(upstream, After::new(span, env), env)
        })
    }

    /// As [`sample_first`](Self::sample_first), until the source that `span` makes signals.
    ///
    /// ```text
    /// upstream  ─1─2─3──4─5|
    /// spans      └────x └───
    /// output    ─1──────4──|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let samples = Flux::interval(ms(10)).take(5).sample_first_when(|_| Mono::delay(ms(25)));
    /// assert_eq!(samples.collect_list().await?, [0, 3]);
    /// # Ok(()) }
    /// ```
    pub fn sample_first_when<F, S>(self, span: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source,
    {
        self.compose(span, |upstream, span, env| {
            sample::sample_first(upstream, When::new(span, env), env)
        })
    }

    /// Emits a value once `quiet` has passed without another, or at completion.
    ///
    /// It is a guard, and holds the latest value.
    ///
    /// ```text
    /// upstream  ─1─2─────3─4|
    /// output    ──────2─────4|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let typed = Flux::from_iter(["t", "to", "tok"]).delay_elements(ms(10)).concat_with(Flux::never());
    /// assert_eq!(typed.sample_timeout(ms(50)).first().await?, Some("tok"));
    /// # Ok(()) }
    /// ```
    #[doc(alias("sampleTimeout", "debounce"))]
    pub fn sample_timeout(self, quiet: Duration) -> Flux<T, Composed<P, Duration, T>> {
        self.compose(quiet, |upstream, quiet, env| {
            sample::sample_timeout(upstream, After::new(quiet, env), env)
        })
    }

    /// As [`sample_timeout`](Self::sample_timeout), until the source that `quiet` makes signals.
    ///
    /// ```text
    /// upstream  ─1─2─────3|
    /// quiet      └✂└──x  └✂
    /// output    ──────2───3|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let samples = Flux::interval(ms(10)).take(4).sample_timeout_when(|&n| Mono::delay(ms(4 + 4 * n)));
    /// assert_eq!(samples.collect_list().await?, [0, 1, 3]);
    /// # Ok(()) }
    /// ```
    pub fn sample_timeout_when<F, S>(self, quiet: F) -> Flux<T, Composed<P, F, T>>
    where
        F: FnMut(&T) -> S + Send + 'static,
        S: Source,
    {
        self.compose(quiet, |upstream, quiet, env| {
            sample::sample_timeout(upstream, When::new(quiet, env), env)
        })
    }
}
