use std::fmt;
use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;

use futures::StreamExt;

use super::PublisherProbe;
use crate::sinks::{self, Refusal, Sink};
use crate::stage::Publisher;
use crate::{BoxError, HotFlux};

/// A source that a test drives by hand. It derefs to a [`PublisherProbe`], which has its `flux()` and
/// `mono()`.
///
/// It queues whatever its subscribers have not read. Its clones drive the same source, and dropping
/// them does not end it.
///
/// ```
/// # use tokio_flux::test::StepVerifier;
/// let source = tokio_flux::test::TestPublisher::create();
/// let driver = source.clone();
/// StepVerifier::create(source.flux().map(|n: i32| n * 10).take(1))
///     .then(move || driver.assert_subscribers(1).next(7))
///     .expect_next(70)
///     .verify_complete();
/// source.assert_cancelled();
/// ```
pub struct TestPublisher<T> {
    sink: Sink<T>,
    probe: PublisherProbe<T>,
}

impl<T: Clone + Send + 'static> TestPublisher<T> {
    /// Makes one whose subscribers get the signals from when they join.
    pub fn create() -> Self {
        Self::new(sinks::multicast(usize::MAX))
    }

    /// Makes one whose subscribers get every signal, however late they join.
    ///
    /// ```
    /// # use tokio_flux::test::StepVerifier;
    /// let source = tokio_flux::test::TestPublisher::create_cold();
    /// source.emit([1, 2]);
    /// StepVerifier::create(source.flux()).expect_next_sequence([1, 2]).verify_complete();
    /// ```
    #[doc(alias = "createCold")]
    pub fn create_cold() -> Self {
        Self::new(sinks::replay())
    }

    fn new((sink, flux): (Sink<T>, HotFlux<T>)) -> Self {
        // Each subscriber holds the sink, which would complete it by being dropped.
        let flux = flux.compose(sink.clone(), |hot, sink, env| {
            let stage = hot.subscribe(env);
            stage
                .with(|stream| stream.inspect(move |_| _ = &sink))
                .erase()
        });
        Self {
            sink,
            probe: PublisherProbe::of(flux),
        }
    }

    /// Emits `value`. It panics after an ending, as the next three do.
    #[track_caller]
    pub fn next(&self, value: T) {
        if let Err(refused) = self.sink.try_emit_next(value) {
            let has_ended = refused.reason == Refusal::Terminated;
            assert!(!has_ended, "a value after the ending");
        }
    }

    /// Emits `values`, and completes.
    ///
    /// ```
    /// # use tokio_flux::test::{StepVerifier, TestPublisher};
    /// let source = TestPublisher::<u8>::create_cold();
    /// source.emit([1, 2]);
    /// StepVerifier::create(source.flux()).expect_next_count(2).verify_complete();
    /// ```
    #[track_caller]
    pub fn emit(&self, values: impl IntoIterator<Item = T>) {
        for value in values {
            self.next(value);
        }
        self.complete();
    }

    /// Completes.
    ///
    /// ```
    /// # use tokio_flux::test::{StepVerifier, TestPublisher};
    /// let source = TestPublisher::<u8>::create_cold();
    /// source.complete();
    /// StepVerifier::create(source.flux()).verify_complete();
    /// ```
    #[track_caller]
    pub fn complete(&self) {
        assert!(self.sink.try_emit_complete().is_ok(), "a second ending");
    }

    /// Fails with `error`.
    ///
    /// ```
    /// # use tokio_flux::test::{StepVerifier, TestPublisher};
    /// let source = TestPublisher::<u8>::create_cold();
    /// source.error("lost");
    /// StepVerifier::create(source.mono()).verify_error_message("lost");
    /// ```
    #[track_caller]
    pub fn error(&self, error: impl Into<BoxError> + 'static) {
        assert!(self.sink.try_emit_error(error).is_ok(), "a second ending");
    }

    /// Checks that it has `count` subscribers now.
    #[doc(alias = "assertSubscribers")]
    #[track_caller]
    pub fn assert_subscribers(&self, count: usize) -> &Self {
        let actual = self.sink.current_subscriber_count();
        assert!(
            actual == count,
            "expected {count} subscribers, got {actual}"
        );
        self
    }

    /// Checks that it has no subscriber now.
    ///
    /// ```
    /// tokio_flux::test::TestPublisher::<u8>::create().assert_no_subscribers();
    /// ```
    #[doc(alias = "assertNoSubscribers")]
    #[track_caller]
    pub fn assert_no_subscribers(&self) -> &Self {
        self.assert_subscribers(0)
    }

    /// Checks that a subscriber has left before the ending.
    #[doc(alias = "assertCancelled")]
    #[track_caller]
    pub fn assert_cancelled(&self) -> &Self {
        self.assert_was_cancelled();
        self
    }

    /// Checks that no subscriber has left before the ending.
    ///
    /// ```
    /// # use tokio_flux::test::{StepVerifier, TestPublisher};
    /// let source = TestPublisher::<u8>::create_cold();
    /// source.emit([1, 2]);
    /// StepVerifier::create(source.flux().count()).expect_next(2).verify_complete();
    /// source.assert_not_cancelled();
    /// ```
    #[doc(alias = "assertNotCancelled")]
    #[track_caller]
    pub fn assert_not_cancelled(&self) -> &Self {
        self.assert_was_not_cancelled();
        self
    }

    /// Checks that it has been asked for at least `count` values in all.
    ///
    /// ```
    /// # use tokio_flux::test::{StepVerifier, TestPublisher};
    /// let source = TestPublisher::<u8>::create_cold();
    /// source.emit([1, 2]);
    /// StepVerifier::create(source.flux().take(2)).expect_next_count(2).verify_complete();
    /// source.assert_min_requested(2);
    /// ```
    #[doc(alias = "assertMinRequested")]
    #[track_caller]
    pub fn assert_min_requested(&self, count: usize) -> &Self {
        let actual = self.counts.requested.load(SeqCst);
        assert!(
            actual >= count,
            "expected at least {count} requests, got {actual}"
        );
        self
    }

    /// Checks that it has been asked for at most `count` values in all.
    ///
    /// ```
    /// # use tokio_flux::test::{StepVerifier, TestPublisher};
    /// let source = TestPublisher::<u8>::create_cold();
    /// source.emit([1, 2]);
    /// StepVerifier::create(source.flux().take(1)).expect_next(1).verify_complete();
    /// source.assert_max_requested(1);
    /// ```
    #[doc(alias = "assertMaxRequested")]
    #[track_caller]
    pub fn assert_max_requested(&self, count: usize) -> &Self {
        let actual = self.counts.requested.load(SeqCst);
        assert!(
            actual <= count,
            "expected at most {count} requests, got {actual}"
        );
        self
    }
}

impl<T> Deref for TestPublisher<T> {
    type Target = PublisherProbe<T>;

    fn deref(&self) -> &PublisherProbe<T> {
        &self.probe
    }
}

impl<T> Clone for TestPublisher<T> {
    fn clone(&self) -> Self {
        Self {
            sink: self.sink.clone(),
            probe: self.probe.clone(),
        }
    }
}

impl<T> fmt::Debug for TestPublisher<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TestPublisher").field(&self.probe).finish()
    }
}
