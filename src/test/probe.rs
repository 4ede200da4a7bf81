use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use crate::operator::peek::tap::observe;
use crate::stage::Count;
use crate::types::TapEvent;
use crate::{Flux, Mono, Source};

/// A source that remembers whether it was subscribed to, read or cancelled.
///
/// Use it to find out which branch a pipeline took. Its clones share what they remember, and each
/// `assert_` method panics if it does not hold.
///
/// ```
/// # use tokio_flux::{Flux, Mono};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let fallback = tokio_flux::test::PublisherProbe::of(Mono::just(0));
/// assert_eq!(Flux::just(7).switch_if_empty(fallback.flux()).collect_list().await?, [7]);
/// fallback.assert_was_not_subscribed();
/// # Ok(()) }
/// ```
pub struct PublisherProbe<T> {
    source: Flux<T>,
    pub(super) counts: Arc<Counts>,
}

#[derive(Debug, Default)]
pub(super) struct Counts {
    subscribed: AtomicUsize,
    pub(super) requested: AtomicUsize,
    cancelled: AtomicUsize,
}

impl<T: Send + 'static> PublisherProbe<T> {
    /// Makes a probe that passes on the signals of `source`.
    pub fn of(source: impl Source<Item = T> + Clone) -> Self {
        Self {
            source: Flux::from_source(source).boxed(),
            counts: Arc::default(),
        }
    }

    /// Makes a probe that completes at once.
    ///
    /// ```
    /// # use tokio_flux::test::PublisherProbe;
    /// assert_eq!(PublisherProbe::<u8>::empty().flux().block_last().unwrap(), None);
    /// ```
    pub fn empty() -> Self {
        Self::of(Flux::empty())
    }

    /// Gives the Flux to put in the pipeline.
    pub fn flux(&self) -> Flux<T> {
        self.watch(self.source.clone(), Count::Many)
    }

    /// Gives a Mono of the first value, which fails with `NoElement` if there is none.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.mono().block().unwrap(), 1);
    /// ```
    pub fn mono(&self) -> Mono<T> {
        let first = self.source.clone().first().single().flux().boxed();
        self.watch(first, Count::One).into_mono()
    }

    fn watch<U: Send + 'static>(&self, source: Flux<U>, count: Count) -> Flux<U> {
        let counts = Arc::clone(&self.counts);
        let listener = move |event: TapEvent<'_, U>| {
            let count = match event {
                TapEvent::Subscribe => &counts.subscribed,
                TapEvent::Request => &counts.requested,
                TapEvent::Cancel => &counts.cancelled,
                _ => return,
            };
            count.fetch_add(1, SeqCst);
        };
        source.compose((count, listener), observe).boxed()
    }

    /// Says how many times it has been subscribed to.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// probe.flux().concat_with(probe.flux()).block_last().unwrap();
    /// assert_eq!(probe.subscribe_count(), 2);
    /// ```
    #[doc(alias = "subscribeCount")]
    pub fn subscribe_count(&self) -> usize {
        self.counts.subscribed.load(SeqCst)
    }

    /// Says whether it has been subscribed to.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().block_last().unwrap(), Some(3));
    /// assert!(probe.was_subscribed());
    /// ```
    #[doc(alias = "wasSubscribed")]
    pub fn was_subscribed(&self) -> bool {
        self.subscribe_count() > 0
    }

    /// Says whether it has been asked for a value.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().block_last().unwrap(), Some(3));
    /// assert!(probe.was_requested());
    /// ```
    #[doc(alias = "wasRequested")]
    pub fn was_requested(&self) -> bool {
        self.counts.requested.load(SeqCst) > 0
    }

    /// Says whether a reader has left before the ending.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().block_first().unwrap(), Some(1));
    /// assert!(probe.was_cancelled());
    /// ```
    #[doc(alias = "wasCancelled")]
    pub fn was_cancelled(&self) -> bool {
        self.counts.cancelled.load(SeqCst) > 0
    }

    /// Checks that it has been subscribed to.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().block_last().unwrap(), Some(3));
    /// probe.assert_was_subscribed();
    /// ```
    #[doc(alias = "assertWasSubscribed")]
    #[track_caller]
    pub fn assert_was_subscribed(&self) {
        assert!(
            self.was_subscribed(),
            "the probe has not been subscribed to"
        );
    }

    /// Checks that it has not been subscribed to.
    #[doc(alias = "assertWasNotSubscribed")]
    #[track_caller]
    pub fn assert_was_not_subscribed(&self) {
        assert!(!self.was_subscribed(), "the probe has been subscribed to");
    }

    /// Checks that it has been asked for a value.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().block_last().unwrap(), Some(3));
    /// probe.assert_was_requested();
    /// ```
    #[doc(alias = "assertWasRequested")]
    #[track_caller]
    pub fn assert_was_requested(&self) {
        assert!(
            self.was_requested(),
            "the probe has not been asked for a value"
        );
    }

    /// Checks that it has not been asked for a value.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().take(0).block_last().unwrap(), None);
    /// probe.assert_was_not_requested();
    /// ```
    #[doc(alias = "assertWasNotRequested")]
    #[track_caller]
    pub fn assert_was_not_requested(&self) {
        assert!(
            !self.was_requested(),
            "the probe has been asked for a value"
        );
    }

    /// Checks that it has been cancelled.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().block_first().unwrap(), Some(1));
    /// probe.assert_was_cancelled();
    /// ```
    #[doc(alias = "assertWasCancelled")]
    #[track_caller]
    pub fn assert_was_cancelled(&self) {
        assert!(self.was_cancelled(), "the probe has not been cancelled");
    }

    /// Checks that it has not been cancelled.
    ///
    /// ```
    /// # use tokio_flux::{Flux, test::PublisherProbe};
    /// let probe = PublisherProbe::of(Flux::range(1, 3));
    /// assert_eq!(probe.flux().block_last().unwrap(), Some(3));
    /// probe.assert_was_not_cancelled();
    /// ```
    #[doc(alias = "assertWasNotCancelled")]
    #[track_caller]
    pub fn assert_was_not_cancelled(&self) {
        assert!(!self.was_cancelled(), "the probe has been cancelled");
    }
}

impl<T> Clone for PublisherProbe<T> {
    fn clone(&self) -> Self {
        Self {
            source: self.source.clone(),
            counts: Arc::clone(&self.counts),
        }
    }
}

impl<T> fmt::Debug for PublisherProbe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PublisherProbe").field(&self.counts).finish()
    }
}
