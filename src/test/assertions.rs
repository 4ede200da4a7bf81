use std::sync::Arc;
use std::time::Duration;

use crate::Error;
use crate::hooks::Recorder;

/// Checks on a verification that has passed: what it dropped, and how long it took.
///
/// Each panics if it does not hold. Only what was dropped under the pipeline's context counts.
///
/// ```
/// # use std::time::Duration;
/// # use tokio_flux::Flux;
/// # use tokio_flux::test::StepVerifier;
/// let late = Flux::create(|sink| {
///     sink.complete();
///     sink.next(7);
/// });
/// let outcome = StepVerifier::create(late).expect_complete().verify_then_assert_that();
/// outcome.has_dropped_exactly(&[7]).has_not_dropped_errors().took_less_than(Duration::from_secs(10));
/// ```
#[derive(Debug)]
pub struct Assertions {
    pub(super) took: Duration,
    pub(super) recorder: Arc<Recorder>,
}

impl Assertions {
    /// Checks that `count` errors had no receiver.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono, test::StepVerifier};
    /// let both = Flux::<u8>::merge_delay_error([Mono::error("first"), Mono::error("second")]);
    /// let outcome = StepVerifier::create(both).expect_error_message("first").verify_then_assert_that();
    /// outcome.has_dropped_errors(1);
    /// ```
    #[doc(alias = "hasDroppedErrors")]
    #[track_caller]
    pub fn has_dropped_errors(&self, count: usize) -> &Self {
        let errors = self.recorder.errors.lock().clone();
        assert!(
            errors.len() == count,
            "expected {count} dropped errors, got {errors:?}"
        );
        self
    }

    /// Checks that every error had a receiver.
    #[doc(alias = "hasNotDroppedErrors")]
    #[track_caller]
    pub fn has_not_dropped_errors(&self) -> &Self {
        self.has_dropped_errors(0)
    }

    /// Checks that `predicate` accepts an error that had no receiver.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono, test::StepVerifier};
    /// let both = Flux::<u8>::merge_delay_error([Mono::error("first"), Mono::error("second")]);
    /// let outcome = StepVerifier::create(both).expect_error_message("first").verify_then_assert_that();
    /// outcome.has_dropped_error_matching(|error| error.to_string().starts_with("sec"));
    /// ```
    #[doc(alias(
        "hasDroppedErrorMatching",
        "hasDroppedErrorWithMessageContaining",
        "hasDroppedErrorsMatching"
    ))]
    #[track_caller]
    pub fn has_dropped_error_matching(&self, predicate: impl Fn(&Error) -> bool) -> &Self {
        let errors = self.recorder.errors.lock().clone();
        assert!(
            errors.iter().any(predicate),
            "no dropped error matches, of {errors:?}"
        );
        self
    }

    /// Checks that an error with this `message` had no receiver.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono, test::StepVerifier};
    /// let both = Flux::<u8>::merge_delay_error([Mono::error("first"), Mono::error("second")]);
    /// let outcome = StepVerifier::create(both).expect_error_message("first").verify_then_assert_that();
    /// outcome.has_dropped_error_with_message("second");
    /// ```
    #[doc(alias = "hasDroppedErrorWithMessage")]
    #[track_caller]
    pub fn has_dropped_error_with_message(&self, message: &str) -> &Self {
        self.has_dropped_error_matching(|error| error.to_string() == message)
    }

    /// Checks that these values, and no others, were produced after their reader had gone.
    #[doc(alias("hasDroppedExactly", "hasDropped", "hasDroppedElements"))]
    #[track_caller]
    pub fn has_dropped_exactly<T: PartialEq + std::fmt::Debug + 'static>(
        &self,
        expected: &[T],
    ) -> &Self {
        let values = self.recorder.values.lock();
        let dropped: Vec<_> = values
            .iter()
            .map(|value| value.downcast_ref::<T>())
            .collect();
        assert!(
            dropped.iter().copied().eq(expected.iter().map(Some)),
            "expected {expected:?} to be dropped, got {dropped:?}"
        );
        self
    }

    /// Checks that no value was produced after its reader had gone.
    ///
    /// ```
    /// # use tokio_flux::{Mono, test::StepVerifier};
    /// let script = StepVerifier::create(Mono::just(7)).expect_next(7).expect_complete();
    /// script.verify_then_assert_that().has_not_dropped_elements();
    /// ```
    #[doc(alias = "hasNotDroppedElements")]
    #[track_caller]
    pub fn has_not_dropped_elements(&self) -> &Self {
        let count = self.recorder.values.lock().len();
        assert!(count == 0, "expected no dropped values, got {count}");
        self
    }

    /// Checks that the script took less than `limit` on its own clock.
    #[doc(alias = "tookLessThan")]
    #[track_caller]
    pub fn took_less_than(&self, limit: Duration) -> &Self {
        assert!(
            self.took < limit,
            "expected less than {limit:?}, took {:?}",
            self.took
        );
        self
    }

    /// Checks that the script took more than `limit` on its own clock.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Mono, test::StepVerifier};
    /// let script = StepVerifier::with_virtual_time(|| Mono::delay(Duration::from_secs(61))).expect_next(());
    /// script.expect_complete().verify_then_assert_that().took_more_than(Duration::from_secs(60));
    /// ```
    #[doc(alias = "tookMoreThan")]
    #[track_caller]
    pub fn took_more_than(&self, limit: Duration) -> &Self {
        assert!(
            self.took > limit,
            "expected more than {limit:?}, took {:?}",
            self.took
        );
        self
    }
}
