//! The test kit itself: what it says when a step fails, and where.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use tokio_flux::test::{PublisherProbe, StepVerifier, TestPublisher};
use tokio_flux::{ErrorKind, Flux, Mono};

use crate::support::*;

thread_local! {
    static PANICKED_AT: Cell<Option<(String, u32)>> = const { Cell::new(None) };
}

/// The message of `test`, which must panic on the line of this call.
#[track_caller]
fn failure<R>(test: impl FnOnce() -> R) -> String {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            PANICKED_AT.set(info.location().map(|at| (at.file().into(), at.line())));
            print(info);
        }));
    });
    let payload = panic::catch_unwind(AssertUnwindSafe(test)).err().unwrap();
    let line = panic::Location::caller().line();
    assert_eq!(PANICKED_AT.take(), Some((file!().into(), line)));
    let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
    text.unwrap_or_else(|| *payload.downcast().unwrap())
}

/// Checks a failed step's message, and that it has the line of this call.
#[track_caller]
fn fails<R>(test: impl FnOnce() -> R, step: &str) -> String {
    let (message, line) = (failure(test), panic::Location::caller().line());
    let start = format!("step {step}, at {}:{line}:", file!());
    assert!(message.starts_with(&start), "{message}");
    message.split_once(": ").unwrap().1.into()
}

fn one() -> StepVerifier<i32> {
    StepVerifier::with_virtual_time(|| after(10, 1))
}

#[test]
fn a_failed_step_says_which_what_was_expected_and_what_came() {
    let why = fails(|| one().expect_next(2).verify_complete(), "1, expect_next");
    assert_eq!(why, "expected the value 2, got the value 1");
    let why = fails(|| one().verify_complete(), "1, expect_complete");
    assert_eq!(why, "expected completion, got the value 1");
    let (read, kind) = (one().expect_next(1), ErrorKind::Invalid);
    let why = fails(|| read.verify_error(kind), "2, expect_error");
    assert_eq!(why, "expected an error of kind Invalid, got completion");
    let why = fails(|| one().expect_timeout(HOUR).verify(), "1, expect_timeout");
    assert!(why.ends_with("for 3600s, got the value 1 after 10ms"));

    let broken = StepVerifier::create(fails_after(1)).expect_next_count(2);
    let why = failure(|| broken.described_as("both rows").verify_complete());
    assert!(why.starts_with("step 1, \"both rows\", at "));
    assert!(why.ends_with("expected value 2 of 2, got the Failed error \"broken\""));
    let checked = one().assert_next(|n| assert!(n > 1, "too small"));
    assert!(failure(|| checked.verify_complete()).ends_with("too small"));
    let hung = StepVerifier::create(Mono::<u8>::never()).expect_complete();
    assert!(failure(|| hung.verify_within(ms(5))).contains("still waiting"));
}

#[test]
fn an_awaited_script_fails_at_its_await() {
    let (paused, real) = (current_thread(true), current_thread(false));
    let script = || one().expect_next(2).expect_complete().verify_async();
    let why = failure(|| paused.block_on(async { script().await }));
    assert!(why.ends_with("expected the value 2, got the value 1"));
    let why = failure(|| real.block_on(async { script().await }));
    assert!(why.starts_with("virtual time needs verify()"));
}

#[test]
fn other_checks_panic_at_the_tests_line_too() {
    let source = TestPublisher::<i32>::create();
    assert!(failure(|| source.assert_subscribers(1)).ends_with("got 0"));
    assert!(failure(|| source.assert_cancelled()).contains("not been cancelled"));
    source.complete();
    assert_eq!(failure(|| source.emit([1])), "a value after the ending");
    let script = one().expect_next(1).expect_complete();
    let outcome = script.verify_then_assert_that();
    assert!(failure(|| outcome.took_less_than(ms(10))).ends_with("took 10ms"));
    assert!(failure(|| outcome.has_dropped_error_with_message("x")).contains("no dropped"));
}

#[test]
fn a_script_that_only_cancels_has_subscribed() {
    let probe = PublisherProbe::of(Flux::<u8>::never());
    StepVerifier::create(probe.flux()).then_cancel().verify();
    probe.assert_was_cancelled();
}

#[test]
fn a_source_that_a_task_subscribes_to_is_ready_for_the_first_action() {
    let source = TestPublisher::create();
    let flux = source.flux();
    StepVerifier::create(Flux::defer(|| flux).share())
        .then(move || source.emit([7]))
        .expect_next(7)
        .verify_complete();
}

#[test]
fn dropping_a_test_publisher_is_no_completion() {
    let source = TestPublisher::create();
    let flux = source.flux();
    StepVerifier::with_virtual_time(|| flux)
        .then(move || source.next(7))
        .expect_next(7)
        .expect_timeout(HOUR)
        .verify();
}

#[test]
fn a_delay_in_real_time_is_silent_for_all_of_its_length() {
    for _ in 0..20 {
        let script = StepVerifier::create(after(2, 7)).expect_no_event(ms(2));
        script.expect_next(7).verify_complete();
    }
}
