//! Sizes, counts and durations of zero, one and the maximum.

use std::fmt::Debug;
use std::time::Duration;

use futures::poll;
use tokio_flux::ErrorKind::{Failed, Invalid, RetryExhausted, Timeout};
use tokio_flux::{Flux, Mono, Publisher, Retry, schedulers};

use crate::support::*;

/// No fallback or retry may hide the refusal.
#[track_caller]
fn assert_refused<T: Debug + Send + 'static>(
    setting: &str,
    flux: Flux<T, impl Publisher<Item = T>>,
) {
    let error = flux
        .on_error_resume(|_| Flux::empty())
        .block_last()
        .unwrap_err();
    assert_eq!(error.kind(), Invalid);
    assert!(error.to_string().contains(setting), "{error}");
}

/// Each setting that cannot be zero, or is out of range.
#[test]
fn a_bad_setting_is_refused_by_name() {
    let (src, pool) = (|| Flux::range(0, 3), schedulers::parallel());
    assert_refused("size", src().buffer(0));
    assert_refused("concurrency", src().flat_map_with(0, soon));
    assert_refused("concurrency", src().flat_map_sequential_with(0, soon));
    assert_refused("concurrency", src().map_on(&pool, 0, |n| n));
    assert_refused("concurrency", src().try_map_on(&pool, 0, ok));
    assert_refused("period", Flux::interval(Duration::ZERO));
    assert_refused("count", Flux::range(0, -1));
    assert_refused("count", Flux::range(u8::MAX, 2));
    let policy = || Retry::backoff(1, ms(10));
    assert_refused("max_backoff", src().retry_when(policy().max_backoff(ms(1))));
    for bad in [-0.5, f64::NAN] {
        assert_refused("jitter", src().retry_when(policy().jitter(bad)));
        assert_refused("multiplier", src().retry_when(policy().multiplier(bad)));
    }
}

#[test]
fn a_range_may_be_empty_or_reach_the_largest_value() {
    run(async || {
        assert_eq!(values(Flux::range(i32::MAX, 0)).await, [0; 0]);
        assert_eq!(values(Flux::range(u64::MAX, 1)).await, [u64::MAX]);
        assert_eq!(values(Flux::range(1, u8::MAX)).await.last(), Some(&u8::MAX));
        assert_eq!(values(Flux::range(i8::MIN, i8::MAX)).await.len(), 127);
    });
}

#[test]
fn sizes_of_one_and_the_maximum_work() {
    each_pool(async |pool| {
        let src = || Flux::range(0, 3);
        for size in [1, usize::MAX] {
            assert_eq!(values(src().take(size)).await, upto(size.min(3) as i32));
            assert_eq!(values(src().buffer(size)).await.concat(), upto(3));
            assert_eq!(values(src().flat_map_with(size, soon)).await.len(), 3);
            assert_eq!(
                values(src().flat_map_sequential_with(size, soon)).await,
                upto(3)
            );
            assert_eq!(values(src().map_on(&pool, size, |n| n)).await, upto(3));
        }
    });
}

#[test]
fn take_zero_runs_nothing() {
    run(async || {
        let calls = Counter::default();
        assert_eq!(values(Flux::just(0).map(calls.tap()).take(0)).await, [0; 0]);
        assert_eq!(values(Flux::<i32>::never().take(0)).await, [0; 0]);
        assert_eq!(calls.get(), 0);
    });
}

#[test]
fn durations_of_zero_and_one_nanosecond_work() {
    run_paused(async || {
        for limit in [Duration::ZERO, Duration::from_nanos(1)] {
            Mono::delay(limit).await.unwrap();
            assert_eq!(Mono::just(7).timeout(limit).await.unwrap(), 7);
            assert_eq!(kind(Mono::<()>::never().timeout(limit).await), Timeout);
        }
        let ticks = Flux::interval(Duration::from_nanos(1));
        assert_eq!(values(ticks.take(3)).await, [0, 1, 2]);
    });
}

#[test]
fn the_longest_duration_waits_without_overflow() {
    run_paused(async || {
        let (max, failing) = (Duration::MAX, Flux::error("broken"));
        for waiting in [
            Mono::delay(max).flux().map(|()| 0).boxed(),
            Flux::interval(max).boxed(),
            Flux::never().timeout(max).boxed(),
            failing
                .clone()
                .retry_when(Retry::fixed_delay(1, max))
                .boxed(),
            failing.retry_when(Retry::backoff(u64::MAX, max)).boxed(),
        ] {
            let mut first = Box::pin(waiting.first());
            assert!(poll!(&mut first).is_pending());
            tokio::time::sleep(HOUR).await;
            assert!(poll!(&mut first).is_pending());
        }
    });
}

#[test]
fn zero_retries_is_one_try() {
    run(async || {
        assert_eq!(
            signals(fails_after(1).retry(0)).await,
            (vec![0], Some(Failed))
        );
        let exhausted = fails_after(1).retry_when(Retry::max(0));
        assert_eq!(signals(exhausted).await, (vec![0], Some(RetryExhausted)));
    });
}
