use std::fmt::{self, Debug};
use std::panic::Location;
use std::time::Duration;

use super::Verification;
use super::run::{Action, Step, Verdict};
use crate::types::Signal;
use crate::{Error, ErrorKind, Flux, FluxOnce, Source};

/// A script that a Flux or a Mono is checked against, step by step.
///
/// A step that fails panics with its number, its source line, what it expected and what came. The
/// pipeline is read one signal at a time, as the steps have need.
///
/// ```
/// # use std::time::Duration;
/// # use tokio_flux::Flux;
/// use tokio_flux::test::StepVerifier;
/// StepVerifier::with_virtual_time(|| Flux::interval(Duration::from_secs(3600)).take(2))
///     .expect_no_event(Duration::from_secs(3600))
///     .expect_next(0)
///     .expect_next(1)
///     .verify_complete();
/// ```
#[must_use = "nothing is checked until it is verified"]
pub struct StepVerifier<T> {
    pub(super) make: Box<dyn FnOnce() -> FluxOnce<T> + Send>,
    pub(super) is_virtual: bool,
    pub(super) steps: Vec<Step<T>>,
}

impl<T: Debug + Send + 'static> StepVerifier<T> {
    /// Begins a script for `source`, in real time.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::just(7)).expect_next(7).verify_complete();
    /// ```
    pub fn create(source: impl Source<Item = T>) -> Self {
        Self {
            is_virtual: false,
            ..Self::with_virtual_time(|| source)
        }
    }

    /// Begins a script in [virtual time](super#virtual-time), for the source that `make` returns there.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// let took = StepVerifier::with_virtual_time(|| Mono::delay(secs(60))).expect_next(()).verify_complete();
    /// assert_eq!(took, secs(60));
    /// ```
    #[doc(alias = "withVirtualTime")]
    pub fn with_virtual_time<S: Source<Item = T>>(
        make: impl FnOnce() -> S + Send + 'static,
    ) -> Self {
        let make = Box::new(|| Flux::from_source(make()).boxed_once());
        Self {
            make,
            is_virtual: true,
            steps: Vec::new(),
        }
    }

    /// Names the last step, for the message if it fails.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::just(7)).expect_next(7).described_as("the cached value").verify_complete();
    /// ```
    #[doc(alias = "as")]
    pub fn described_as(mut self, description: &str) -> Self {
        if let Some(step) = self.steps.last_mut() {
            step.description = format!("{description:?}");
        }
        self
    }

    /// Expects a value that equals `expected`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Flux::range(1, 2)).expect_next(1).expect_next(2).verify_complete();
    /// ```
    #[doc(alias = "expectNext")]
    #[track_caller]
    pub fn expect_next<U: Debug + Send + 'static>(self, expected: U) -> Self
    where
        T: PartialEq<U>,
    {
        self.expect("expect_next", move |signal| match &signal {
            Signal::Next(value) if *value == expected => Verdict::Done,
            _ => Verdict::wrong(format_args!("the value {expected:?}"), &signal),
        })
    }

    /// Expects each of `expected` in turn.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Flux::range(1, 3)).expect_next_sequence([1, 2, 3]).verify_complete();
    /// ```
    #[doc(alias = "expectNextSequence")]
    #[track_caller]
    pub fn expect_next_sequence<U: Debug + Send + 'static>(
        self,
        expected: impl IntoIterator<Item = U>,
    ) -> Self
    where
        T: PartialEq<U>,
    {
        let expected = Vec::from_iter(expected);
        self.expect_values(
            "expect_next_sequence",
            expected.len(),
            move |index, signal| match signal {
                Signal::Next(value) if *value == expected[index] => Ok(()),
                _ => Err(format!("the value {:?} at index {index}", expected[index])),
            },
        )
    }

    /// Expects `count` values, whatever they are.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Flux::range(1, 1000)).expect_next_count(1000).verify_complete();
    /// ```
    #[doc(alias = "expectNextCount")]
    #[track_caller]
    pub fn expect_next_count(self, count: usize) -> Self {
        self.expect_values(
            "expect_next_count",
            count,
            move |index, signal| match signal {
                Signal::Next(_) => Ok(()),
                _ => Err(format!("value {} of {count}", index + 1)),
            },
        )
    }

    /// Expects a value that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::just(7)).expect_next_matches(|n| n % 2 == 1).verify_complete();
    /// ```
    #[doc(alias = "expectNextMatches")]
    #[track_caller]
    pub fn expect_next_matches(self, predicate: impl Fn(&T) -> bool + Send + 'static) -> Self {
        self.expect("expect_next_matches", move |signal| match &signal {
            Signal::Next(value) if predicate(value) => Verdict::Done,
            _ => Verdict::wrong("a value that matches", &signal),
        })
    }

    /// Expects a value, and gives it to `check`, whose panic fails the step.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::just("ada")).assert_next(|name| assert_eq!(name.len(), 3)).verify_complete();
    /// ```
    #[doc(alias("assertNext", "consumeNextWith", "consume_next_with"))]
    #[track_caller]
    pub fn assert_next(self, mut check: impl FnMut(T) + Send + 'static) -> Self {
        self.expect("assert_next", move |signal| match signal {
            Signal::Next(value) => {
                check(value);
                Verdict::Done
            }
            ending => Verdict::wrong("a value", &ending),
        })
    }

    /// Passes over values for as long as `predicate` accepts them.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Flux::range(1, 10)).then_consume_while(|&n| n < 10).expect_next(10).verify_complete();
    /// ```
    #[doc(alias = "thenConsumeWhile")]
    #[track_caller]
    pub fn then_consume_while(self, predicate: impl Fn(&T) -> bool + Send + 'static) -> Self {
        self.expect("then_consume_while", move |signal| match &signal {
            Signal::Next(value) if predicate(value) => Verdict::More,
            _ => Verdict::Leave(signal),
        })
    }

    /// As [`then_consume_while`](Self::then_consume_while), and gives those values to `check`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// let check = |values: Vec<i32>| assert_eq!(values.iter().sum::<i32>(), 6);
    /// StepVerifier::create(Flux::range(1, 3)).record_while(|_| true, check).verify_complete();
    /// ```
    #[doc(alias("recordWith", "consumeRecordedWith", "expectRecordedMatches"))]
    #[track_caller]
    pub fn record_while(
        self,
        predicate: impl Fn(&T) -> bool + Send + 'static,
        mut check: impl FnMut(Vec<T>) + Send + 'static,
    ) -> Self {
        let mut recorded = Vec::new();
        self.expect("record_while", move |signal| match signal {
            Signal::Next(value) if predicate(&value) => {
                recorded.push(value);
                Verdict::More
            }
            other => {
                check(std::mem::take(&mut recorded));
                Verdict::Leave(other)
            }
        })
    }

    /// Subscribes, which any other first step would do too.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// let probe = tokio_flux::test::PublisherProbe::of(Flux::<u8>::never());
    /// StepVerifier::create(probe.flux()).expect_subscription().then_cancel().verify();
    /// probe.assert_was_cancelled();
    /// ```
    #[doc(alias = "expectSubscription")]
    #[track_caller]
    pub fn expect_subscription(self) -> Self {
        self.step("expect_subscription", Action::Run(Box::new(|| {})))
    }

    /// Expects no signal for `time`. One that comes as that ends is left for the next step.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::with_virtual_time(|| Mono::delay(secs(5))).expect_no_event(secs(5)).expect_next(()).verify_complete();
    /// ```
    #[doc(alias = "expectNoEvent")]
    #[track_caller]
    pub fn expect_no_event(self, time: Duration) -> Self {
        self.step("expect_no_event", Action::Silence(time))
    }

    /// Runs `task`, with the pipeline subscribed to.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # use tokio_flux::test::StepVerifier;
    /// let (sink, jobs) = sinks::unicast(1);
    /// StepVerifier::create(jobs).then(move || sink.try_emit_next(7).unwrap()).expect_next(7).verify_complete();
    /// ```
    #[track_caller]
    pub fn then(self, task: impl FnOnce() + Send + 'static) -> Self {
        self.step("then", Action::Run(Box::new(task)))
    }

    /// Lets `time` pass, and keeps up to 4,096 signals that come meanwhile for the next steps.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// let ticks = StepVerifier::with_virtual_time(|| Flux::interval(secs(1)).take(3));
    /// assert_eq!(ticks.then_await(secs(10)).expect_next_count(3).verify_complete(), secs(10));
    /// ```
    #[doc(alias = "thenAwait")]
    #[track_caller]
    pub fn then_await(self, time: Duration) -> Self {
        self.step("then_await", Action::Await(time))
    }

    /// Lets `time` pass without reading, as a slow reader does.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # use tokio_flux::test::StepVerifier;
    /// let ticks = StepVerifier::with_virtual_time(|| Flux::interval(secs(1)).take(5).on_backpressure_latest());
    /// ticks.expect_next(0).then_pause(secs(10)).expect_next(4).verify_complete();
    /// ```
    #[doc(alias("thenRequest", "then_request"))]
    #[track_caller]
    pub fn then_pause(self, time: Duration) -> Self {
        self.step("then_pause", Action::Pause(time))
    }

    /// `check` says what it expected, if the signal at that index is not it.
    #[track_caller]
    fn expect_values(
        self,
        name: &str,
        count: usize,
        check: impl Fn(usize, &Signal<T>) -> Result<(), String> + Send + 'static,
    ) -> Self {
        let mut seen = 0;
        if count == 0 {
            return self.step(name, Action::Pause(Duration::ZERO));
        }
        self.expect(name, move |signal| {
            seen += 1;
            match check(seen - 1, &signal) {
                Ok(()) if seen < count => Verdict::More,
                Ok(()) => Verdict::Done,
                Err(expected) => Verdict::wrong(expected, &signal),
            }
        })
    }

    #[track_caller]
    fn expect(
        self,
        name: &str,
        check: impl FnMut(Signal<T>) -> Verdict<T> + Send + 'static,
    ) -> Self {
        self.step(name, Action::Expect(Box::new(check)))
    }

    #[track_caller]
    fn step(mut self, name: &str, action: Action<T>) -> Self {
        self.steps.push(Step {
            site: Location::caller(),
            description: name.into(),
            action,
        });
        self
    }
}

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

impl<T> Debug for StepVerifier<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.steps.iter().map(|step| &step.description))
            .finish()
    }
}
