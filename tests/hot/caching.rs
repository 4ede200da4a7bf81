//! Cached Monos and Fluxes.

use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use tokio::time::sleep;
use tokio_flux::test::{PublisherProbe, TestPublisher};
use tokio_flux::{ErrorKind, Flux, Mono, hooks};

use crate::support::*;

/// Gives how many times it has run before.
fn numbered() -> Mono<usize> {
    let runs = Counter::default();
    Mono::from_supplier(move || runs.bump()).boxed()
}

fn each_cache(source: impl Fn() -> Mono<usize>) -> [Mono<usize>; 7] {
    [
        source().cache().boxed(),
        source().share().boxed(),
        source().cache_for(Duration::MAX).boxed(),
        source().cache_invalidate_if(|_| false).boxed(),
        source().cache_invalidate_when(|_| Mono::<()>::never()),
        source().flux().cache().single().boxed(),
        source().flux().cache_last(1).single().boxed(),
    ]
}

#[test]
fn a_thousand_callers_share_one_run() {
    run_threaded(async || {
        for cached in each_cache(|| numbered().delay_element(ms(2)).boxed()) {
            let callers = (0..1000).map(|_| tokio::spawn(cached.clone()));
            for run in join_all(callers).await {
                assert_eq!(run.unwrap().unwrap(), 0);
            }
        }
    });
}

#[test]
fn the_others_get_the_value_when_the_first_subscriber_is_dropped_or_panics() {
    run_paused(async || {
        for cached in each_cache(|| numbered().delay_element(HOUR).boxed()) {
            let mut dropped = Box::pin(cached.clone());
            assert!(dropped.as_mut().now_or_never().is_none());
            let broken = cached.clone().map(|_| panic!("in a subscriber")).spawn();
            let other = cached.clone().spawn();
            let crashed = tokio::spawn(async move {
                let _subscriber = dropped;
                panic!("beside a subscriber");
            });
            assert!(crashed.await.is_err());
            assert_eq!(kind::<()>(broken.await), ErrorKind::Panicked);
            assert_eq!((other.await.unwrap(), cached.await.unwrap()), (0, 0));
        }
    });
}

#[test]
fn a_failure_or_a_panic_reaches_those_that_waited_and_is_not_kept() {
    run_paused(async || {
        let flaky = |run| match run {
            0 => Err("down"),
            1 => panic!("in the source"),
            _ => Ok(run),
        };
        for cached in each_cache(|| numbered().delay_element(HOUR).try_map(flaky).boxed()) {
            for expected in [ErrorKind::Failed, ErrorKind::Panicked] {
                for outcome in join_all([cached.clone(), cached.clone()]).await {
                    assert_eq!(kind(outcome), expected);
                }
            }
            assert_eq!(cached.await.unwrap(), 2);
        }
    });
}

#[test]
fn a_cache_of_no_values_still_forgets_a_failure() {
    run_paused(async || {
        let probe = PublisherProbe::of(fails_after(1));
        let cached = probe.flux().cache_last(0);
        for _ in 0..2 {
            assert_eq!(signals(cached.clone()).await.0, [0]);
        }
        assert_eq!(probe.subscribe_count(), 2);
    });
}

#[test]
fn a_run_outlives_its_callers_but_not_the_cache() {
    run_paused(async || {
        let source = TestPublisher::<i32>::create();
        let cached = source.mono().cache();
        assert_eq!(kind(cached.clone().timeout(HOUR).await), ErrorKind::Timeout);
        sleep(HOUR).await;
        source.assert_subscribers(1);
        drop(cached);
        sleep(HOUR).await;
        source.assert_no_subscribers();
    });
}

#[test]
fn values_expire_by_age_by_predicate_and_by_trigger() {
    run_paused(async || {
        let stale = TestPublisher::create();
        let trigger = stale.flux();
        let caches = [
            numbered().cache_for(HOUR).boxed(),
            numbered().cache_with(|_| HOUR),
            numbered().flux().cache_for(HOUR).single().boxed(),
            numbered().cache_invalidate_when(|_| trigger),
        ];
        let read = async || Flux::concat(caches.clone()).collect_list().await.unwrap();
        assert_eq!(read().await, [0; 4]);
        sleep(HOUR - ms(1)).await;
        assert_eq!(read().await, [0; 4]);
        stale.next(());
        sleep(ms(1)).await;
        assert_eq!(read().await, [1; 4]);
        drop(caches);
        sleep(HOUR).await;
        stale.assert_no_subscribers();

        let second = numbered().cache_invalidate_if(|&run| run < 1);
        assert_eq!(values(second.repeat(3)).await, [0, 1, 1, 1]);
        let never_kept = numbered().cache_for(Duration::ZERO);
        assert_eq!(values(never_kept.repeat(2)).await, [0, 1, 2]);
    });
}

#[test]
fn a_failure_that_nobody_waited_for_is_reported_at_once() {
    let reports = Counter::default();
    let count = reports.clone();
    hooks::on_error_dropped(move |error| {
        _ = (error.to_string() == "unheard").then(|| count.bump())
    });
    run_paused(async move || {
        let failing = || Mono::delay(HOUR).then_mono(Mono::<u8>::error("unheard"));
        let caches = [
            failing().cache().boxed(),
            failing().cache_for(HOUR).boxed(),
            failing().cache_invalidate_if(|_| false).boxed(),
            failing().flux().cache().single().boxed(),
        ];
        for (before, cached) in caches.into_iter().enumerate() {
            let hurried = cached.clone().timeout(ms(1));
            assert_eq!(kind(hurried.await), ErrorKind::Timeout);
            sleep(2 * HOUR).await;
            assert_eq!(reports.get(), before + 1);
            assert_eq!(kind(cached.await), ErrorKind::Failed);
        }
        assert_eq!(reports.get(), 4);
    });
}

#[test]
fn the_very_next_read_sees_a_triggers_signal() {
    async fn test() {
        let (writes, written) = tokio_flux::sinks::multicast(1);
        let cached = numbered().cache_invalidate_when(|_| written);
        for version in 0..500 {
            assert_eq!(values(cached.clone().repeat(1)).await, [version; 2]);
            writes.send(()).await.unwrap();
        }
    }
    run(test);
    run_threaded(test);
}
