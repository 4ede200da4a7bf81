//! Sizes, counts and durations of 0, 1 and the maximum.

use std::time::Duration;

use tokio_flux::schedulers::immediate;
use tokio_flux::types::Overflow;
use tokio_flux::{ErrorKind, Flux, FluxOnce, Mono, Publisher, Retry};

use crate::probe::paused;
use crate::support::{HOUR, kind, ms, signals, values};

type Outcome = (Vec<i32>, Option<ErrorKind>);

const ALL: &[i32] = &[1, 2, 3];

/// 1, 2 and 3, at 10, 20 and 30 ms.
fn three() -> Flux<i32> {
    Flux::range(1, 3).delay_elements(ms(10)).boxed()
}

fn gives(values: &[i32]) -> Outcome {
    (values.to_vec(), None)
}

fn fails(kind: ErrorKind) -> Outcome {
    (Vec::new(), Some(kind))
}

fn refused() -> Outcome {
    fails(ErrorKind::Invalid)
}

/// Each batch as its digits, leaving out the empty ones.
fn batches(batches: Flux<Vec<i32>, impl Publisher<Item = Vec<i32>>>) -> FluxOnce<i32> {
    let digits = |batch: Vec<i32>| batch.into_iter().reduce(|sum, n| sum * 10 + n);
    batches.boxed_once().map_not_null(digits).boxed_once()
}

fn windows(windows: Flux<FluxOnce<i32>, impl Publisher<Item = FluxOnce<i32>>>) -> FluxOnce<i32> {
    batches(windows.boxed_once().concat_map(Flux::collect_list))
}

/// Checks what `$pipeline` gives with `$x` at each of `$limits`.
macro_rules! check {
    ($x:ident in $limits:expr; $($pipeline:expr => $expected:expr;)*) => {$(
        for ($x, expected) in $limits.into_iter().zip($expected) {
            let outcome = signals($pipeline.boxed_once()).await;
            assert_eq!(outcome, expected, "{} with {:?}", stringify!($pipeline), $x);
        }
    )*};
}

#[test]
fn sizes_and_counts_give_a_result_or_a_refusal() {
    paused(async || {
        let always = || [gives(ALL), gives(ALL), gives(ALL)];
        let unless_zero = || [refused(), gives(ALL), gives(ALL)];
        let batched = || [refused(), gives(ALL), gives(&[123])];
        let burst = |sink: tokio_flux::types::FluxSink<i32>| {
            (1..=3).for_each(|n| sink.next(n));
            sink.complete();
        };
        let overflow = |values: &[i32]| (values.to_vec(), Some(ErrorKind::Overflow));
        check! {
            n in [0, 1, usize::MAX];
            three().take_last(n) => [gives(&[]), gives(&[3]), gives(ALL)];
            three().skip(n) => [gives(ALL), gives(&[2, 3]), gives(&[])];
            three().skip_last(n) => [gives(ALL), gives(&[1, 2]), gives(&[])];
            three().element_at(n).flux() => [gives(&[1]), gives(&[2]), fails(ErrorKind::IndexOutOfBounds)];
            three().element_at_or(n, 9).flux() => [gives(&[1]), gives(&[2]), gives(&[9])];
            three().flat_map_delay_error(n, Mono::just) => unless_zero();
            three().flat_map_sequential_delay_error(n, Mono::just) => unless_zero();
            three().flat_map_sequential_by_key(n, |&x| x, Mono::just) => unless_zero();
            batches(three().buffer(n)) => batched();
            batches(Flux::range(1, 3).buffer_ready(n)) => batched();
            batches(three().buffer_timeout(n, HOUR)) => batched();
            batches(three().buffer_sliding(n, 1)) => [refused(), gives(ALL), gives(&[123, 23, 3])];
            batches(three().buffer_sliding(1, n)) => [refused(), gives(ALL), gives(&[1])];
            windows(three().window(n)) => batched();
            windows(three().window_timeout(n, HOUR)) => batched();
            windows(three().window_sliding(n, 1)) => [refused(), gives(ALL), gives(&[123, 23, 3])];
            windows(three().window_sliding(1, n)) => [refused(), gives(ALL), gives(&[1])];
            three().limit_rate(n) => unless_zero();
            three().publish_on_with(immediate(), n) => unless_zero();
            three().rate_limit(1, n) => unless_zero();
            three().on_backpressure_buffer(n) => always();
            three().on_backpressure_buffer_with(n, Overflow::DropOldest, drop) => always();
            three().on_backpressure_buffer_ttl(n, HOUR, drop) => always();
            Flux::create_with(n, Overflow::Error, burst) => [overflow(&[]), overflow(&[1]), gives(ALL)];
            Flux::create_with(n, Overflow::DropOldest, burst) => [gives(&[]), gives(&[3]), gives(ALL)];
            Flux::create_with(n, Overflow::DropLatest, burst) => [gives(&[]), gives(&[1]), gives(ALL)];
        }
        let flaky = || Flux::just(1).concat_with(Flux::error("lost"));
        let failed = |values: &[i32]| (values.to_vec(), Some(ErrorKind::RetryExhausted));
        check! {
            n in [0, 1, u64::MAX];
            Mono::just(1).repeat(n).take(3) => [gives(&[1]), gives(&[1, 1]), gives(&[1, 1, 1])];
            flaky().retry_when(Retry::max(n)).take(3) => [failed(&[1]), failed(&[1, 1]), gives(&[1, 1, 1])];
        }
        check! {
            rate in [0.0, -1.0, f64::NAN, f64::INFINITY, f64::MIN_POSITIVE, 1.0, f64::MAX];
            three().rate_limit(rate, 1).take_for(HOUR) =>
                [refused(), refused(), refused(), refused(), gives(&[1]), gives(ALL), gives(ALL)];
        }
    });
}

#[test]
fn durations_give_a_result_or_a_refusal() {
    paused(async || {
        let unless_zero = || [refused(), gives(ALL), gives(ALL)];
        let batched = || [refused(), gives(ALL), gives(&[123])];
        let delayed = || [gives(ALL), gives(ALL), gives(&[])];
        let timed_out = || fails(ErrorKind::Timeout);
        let first = || three().element_at(0);
        check! {
            d in [Duration::ZERO, ms(1), Duration::MAX];
            three().take_for(d) => [gives(&[]), gives(&[]), gives(ALL)];
            three().skip_for(d) => delayed();
            batches(three().buffer_timeout(9, d)) => batched();
            batches(three().buffer_for(d)) => batched();
            batches(three().buffer_for_every(ms(35), d).take(1)) => [refused(), gives(&[123]), gives(&[123])];
            batches(three().buffer_for_every(d, HOUR)) => [gives(&[]), gives(&[]), gives(&[123])];
            windows(three().window_timeout(9, d)) => batched();
            windows(three().window_for(d)) => batched();
            windows(three().window_for_every(ms(35), d).take(1)) => [refused(), gives(&[123]), gives(&[123])];
            windows(three().window_for_every(d, HOUR)) => [gives(&[]), gives(&[]), gives(&[123])];
            three().sample(d) => [refused(), gives(ALL), gives(&[3])];
            three().sample_first(d) => [gives(ALL), gives(ALL), gives(&[1])];
            three().sample_timeout(d) => [gives(ALL), gives(ALL), gives(&[3])];
            three().timeout_or(d, Mono::just(9)) => [gives(&[9]), gives(&[9]), gives(ALL)];
            three().deadline(d) => [timed_out(), timed_out(), gives(ALL)];
            three().stall_timeout(d) => unless_zero();
            three().delay_elements(d).take_for(HOUR) => delayed();
            three().delay_sequence(d).take_for(HOUR) => delayed();
            three().delay_subscription(d).take_for(HOUR) => delayed();
            three().on_backpressure_buffer_ttl(9, d, drop) => unless_zero();
            Flux::interval_after(d, ms(1)).map(|n| n as i32 + 1).take(3).take_for(HOUR) => delayed();
            first().hedge(d).flux() => [gives(&[1]), gives(&[1]), gives(&[1])];
            first().delay_element(d).flux().take_for(HOUR) => [gives(&[1]), gives(&[1]), gives(&[])];
            first().take_for(d).flux_some() => [gives(&[]), gives(&[]), gives(&[1])];
            Flux::error("lost").retry_when(Retry::backoff(2, d)).take_for(HOUR) =>
                [fails(ErrorKind::RetryExhausted), fails(ErrorKind::RetryExhausted), gives(&[])];
        }
    });
}

#[test]
fn a_period_far_below_the_timers_step_does_not_starve_the_values() {
    crate::probe::threaded(async || {
        let period = Duration::from_nanos(1);
        let count = |batch: Vec<i32>| batch.len();
        let batches = values(three().buffer_for(period).map(count)).await;
        assert_eq!(batches.iter().sum::<usize>(), 3);
        assert_eq!(three().sample(period).last().await.unwrap(), 3);
    });
}

#[test]
fn a_retry_setting_out_of_range_is_refused() {
    paused(async || {
        let policy = || Retry::backoff(1, ms(10));
        for policy in [
            policy().jitter(-0.1),
            policy().jitter(f64::NAN),
            policy().multiplier(0.0),
            policy().multiplier(f64::NAN),
            policy().max_backoff(ms(1)),
        ] {
            assert_eq!(
                kind(Mono::just(1).retry_when(policy).await),
                ErrorKind::Invalid
            );
        }
    });
}
