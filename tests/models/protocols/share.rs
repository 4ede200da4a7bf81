//! Subscribing once for many: `connector.rs` and `trigger.rs` in `operator/share`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::*;

/// Fails if `Connector::connection` lets go of the lock before it makes a new one.
#[test]
fn subscribers_that_come_together_share_one_call_of_a_cache() {
    check(2, || {
        let calls = Arc::new(AtomicUsize::new(0));
        let first = Mono::from_supplier(move || calls.fetch_add(1, Relaxed)).cache();
        let second = first.clone();
        race(
            || assert_eq!(block_on(first).unwrap(), 0),
            || assert_eq!(block_on(second).unwrap(), 0),
        );
    });
}

/// Fails if `hot::join` starts the source only when the count is exactly `enough`.
#[test]
fn a_subscriber_that_comes_as_the_last_one_leaves_has_an_ending() {
    check(2, || {
        let shared = Flux::from_iter(0..1).share();
        let leaver = shared.clone();
        let leave = || {
            drop(futures::FutureExt::now_or_never(
                leaver.into_stream().next(),
            ))
        };
        let (values, error) = race(leave, || read(shared));
        assert!(values.len() <= 1 && error.is_none(), "{values:?} {error:?}");
    });
}

/// Fails if `Watch::look` clears `is_due` before it takes the lock.
#[test]
fn a_subscriber_never_overtakes_a_signal_that_the_triggers_task_is_reading() {
    check(2, || {
        let (calls, (signal, trigger)) = (Arc::new(AtomicUsize::new(0)), crate::sinks::one());
        let numbered = Mono::from_supplier(move || calls.fetch_add(1, Relaxed));
        let cached = numbered.cache_invalidate_when(|&call| (call == 0).then_some(trigger));
        assert_eq!(block_on(cached.clone()).unwrap(), 0);
        signal.try_emit_value(()).unwrap();
        assert_eq!(block_on(cached).unwrap(), 1);
    });
}
