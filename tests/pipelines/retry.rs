//! What is retried, how often and after how long.

use std::sync::mpsc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_flux::ErrorKind::{Failed, Panicked, RetryExhausted, Timeout};
use tokio_flux::{Mono, Retry};

use crate::support::*;

/// The waits between the tries of a source that always fails.
async fn delays(policy: Retry) -> Vec<Duration> {
    let (sender, tries) = mpsc::channel();
    let failing = Mono::<()>::from_callable(move || {
        sender.send(Instant::now()).unwrap();
        Err("broken")
    });
    assert_eq!(kind(failing.retry_when(policy).await), RetryExhausted);
    let tries: Vec<_> = tries.try_iter().collect();
    tries.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn a_flux_starts_again_from_its_first_value() {
    run(async || {
        let retried = fails_after(2).retry(2);
        assert_eq!(
            signals(retried).await,
            (vec![0, 1, 0, 1, 0, 1], Some(Failed))
        );
    });
}

#[test]
fn retrying_stops_at_the_first_success() {
    each_pool(async |pool| {
        let tries = Counter::default();
        let flaky = Mono::blocking(move || match tries.bump() {
            0..3 => Err("broken"),
            failures => Ok(failures),
        });
        assert_eq!(flaky.subscribe_on(&pool).retry(9).await.unwrap(), 3);
    });
}

#[test]
fn delays_follow_the_policy() {
    run_paused(async || {
        assert_eq!(delays(Retry::max(2)).await, [ms(0); 2]);
        assert_eq!(delays(Retry::fixed_delay(2, ms(10))).await, [ms(10); 2]);
        let doubling = Retry::backoff(4, ms(1000))
            .jitter(0.0)
            .max_backoff(ms(5000));
        assert_eq!(delays(doubling).await, [1000, 2000, 4000, 5000].map(ms));
    });
}

/// A thousand doublings overflow any integer.
#[test]
fn a_thousand_backoffs_stay_within_their_bounds() {
    run_paused(async || {
        let policy = Retry::backoff(1000, ms(10)).max_backoff(ms(1000));
        let delays = delays(policy).await;
        assert_eq!(delays.len(), 1000);
        assert!(
            delays
                .iter()
                .all(|delay| (ms(10)..=ms(1000)).contains(delay))
        );
        assert!(delays[7..].iter().all(|&delay| delay >= ms(500)));
        assert!(
            delays[7..].iter().any(|&delay| delay != delays[7]),
            "no jitter"
        );
    });
}

#[test]
fn a_panic_or_a_filtered_error_passes_through_at_once() {
    run(async || {
        let tries = Counter::default();
        let counted = Mono::just(0).map(tries.tap());
        let panicking = counted.clone().map(|_| panic!("broken"));
        assert_eq!(kind::<()>(panicking.retry(9).await), Panicked);
        let failing = counted.try_map(|_| Err::<(), _>("broken"));
        let timeouts = Retry::max(9).filter(|error| error.kind() == Timeout);
        assert_eq!(kind(failing.retry_when(timeouts).await), Failed);
        assert_eq!(tries.get(), 2);
    });
}

#[test]
fn each_try_has_its_own_timeout() {
    run_paused(async || {
        let start = Instant::now();
        let retried = Mono::<()>::never().timeout(ms(10)).retry(2);
        assert_eq!(kind(retried.await), Timeout);
        assert_eq!(start.elapsed(), ms(30));
    });
}
