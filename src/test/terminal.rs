//! The steps that end a script.

use std::fmt::Debug;
use std::time::Duration;

use super::run::{Action, Verdict};
use super::{StepVerifier, Verification};
use crate::types::Signal;
use crate::{Error, ErrorKind};

/// # The last step
impl<T: Debug + Send + 'static> StepVerifier<T> {
    /// Expects completion.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Flux::<u8>::empty()).expect_complete().verify();
    /// ```
    #[doc(alias = "expectComplete")]
    #[track_caller]
    pub fn expect_complete(self) -> Verification<T> {
        Verification(self.expect("expect_complete", |signal| match signal {
            Signal::Complete => Verdict::Done,
            other => Verdict::wrong("completion", &other),
        }))
    }

    /// Expects an error of this `kind`.
    ///
    /// ```
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Flux::<u8>::empty().single()).expect_error(ErrorKind::NoElement).verify();
    /// ```
    #[doc(alias = "expectError")]
    #[track_caller]
    pub fn expect_error(self, kind: ErrorKind) -> Verification<T> {
        self.expect_failure(
            "expect_error",
            format!("an error of kind {kind:?}"),
            move |error| error.kind() == kind,
        )
    }

    /// Expects an error with this `message`.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::<u8>::error("lost")).expect_error_message("lost").verify();
    /// ```
    #[doc(alias = "expectErrorMessage")]
    #[track_caller]
    pub fn expect_error_message(self, message: &str) -> Verification<T> {
        let (expected, message) = (format!("the error {message:?}"), message.to_owned());
        self.expect_failure("expect_error_message", expected, move |error| {
            error.to_string() == message
        })
    }

    /// Expects an error that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::{Error, Mono};
    /// # use tokio_flux::test::StepVerifier;
    /// let is_io = |error: &Error| error.downcast_ref::<std::io::Error>().is_some();
    /// StepVerifier::create(Mono::blocking(|| std::fs::read("no such file"))).expect_error_matches(is_io).verify();
    /// ```
    #[doc(alias("expectErrorMatches", "verifyErrorMatches"))]
    #[track_caller]
    pub fn expect_error_matches(
        self,
        predicate: impl Fn(&Error) -> bool + Send + 'static,
    ) -> Verification<T> {
        self.expect_failure(
            "expect_error_matches",
            "an error that matches".into(),
            predicate,
        )
    }

    /// Expects an error, and shows it to `check`, whose panic fails the step.
    ///
    /// ```
    /// # use tokio_flux::{Error, Mono};
    /// # use tokio_flux::test::StepVerifier;
    /// let check = |error: &Error| assert!(error.to_string().contains("lost"));
    /// StepVerifier::create(Mono::<u8>::error("lost")).expect_error_satisfies(check).verify();
    /// ```
    #[doc(alias("expectErrorSatisfies", "consumeErrorWith", "verifyErrorSatisfies"))]
    #[track_caller]
    pub fn expect_error_satisfies(
        self,
        check: impl Fn(&Error) + Send + 'static,
    ) -> Verification<T> {
        self.expect_failure("expect_error_satisfies", "an error".into(), move |error| {
            check(error);
            true
        })
    }

    /// Expects no signal for `time`, and then cancels.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::with_virtual_time(Flux::<u8>::never).expect_timeout(secs(3600)).verify();
    /// ```
    #[doc(alias("expectTimeout", "verifyTimeout"))]
    #[track_caller]
    pub fn expect_timeout(self, time: Duration) -> Verification<T> {
        self.step("expect_timeout", Action::Silence(time))
            .then_cancel()
    }

    /// Cancels the pipeline.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Flux::from_iter(1..)).expect_next(1).then_cancel().verify();
    /// ```
    #[doc(alias = "thenCancel")]
    #[track_caller]
    pub fn then_cancel(self) -> Verification<T> {
        Verification(self.step("then_cancel", Action::Cancel))
    }

    /// [Expects completion](Self::expect_complete), and [verifies](Verification::verify).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::just(7)).expect_next(7).verify_complete();
    /// ```
    #[doc(alias = "verifyComplete")]
    #[track_caller]
    pub fn verify_complete(self) -> Duration {
        self.expect_complete().verify()
    }

    /// [Expects an error](Self::expect_error), and [verifies](Verification::verify).
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::with_virtual_time(|| Mono::<u8>::never().timeout(secs(1))).verify_error(ErrorKind::Timeout);
    /// ```
    #[doc(alias = "verifyError")]
    #[track_caller]
    pub fn verify_error(self, kind: ErrorKind) -> Duration {
        self.expect_error(kind).verify()
    }

    /// [Expects an error's message](Self::expect_error_message), and [verifies](Verification::verify).
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::<u8>::error("lost")).verify_error_message("lost");
    /// ```
    #[doc(alias = "verifyErrorMessage")]
    #[track_caller]
    pub fn verify_error_message(self, message: &str) -> Duration {
        self.expect_error_message(message).verify()
    }

    #[track_caller]
    fn expect_failure(
        self,
        name: &str,
        expected: String,
        accepts: impl Fn(&Error) -> bool + Send + 'static,
    ) -> Verification<T> {
        Verification(self.expect(name, move |signal| match &signal {
            Signal::Error(error) if accepts(error) => Verdict::Done,
            _ => Verdict::wrong(&expected, &signal),
        }))
    }
}
