//! Operators that set how far, or how fast, a source may run.

use std::pin::Pin;
use std::sync::mpsc;

use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep};
use tokio_flux::types::Overflow;
use tokio_flux::{ErrorKind, Flux, FluxOnce};

use crate::probe::{alive, item, made, paused, threaded};
use crate::support::{HOUR, idle, ms, signals, single, until, upto, values};

/// 0 to 9, from 10 to 100 ms.
fn ten() -> Flux<i32> {
    Flux::range(0, 10).delay_elements(ms(10)).boxed()
}

/// Reads one value, stays away for `millis`, and reads the rest.
async fn with_a_pause(flux: FluxOnce<i32>, millis: u64) -> (Vec<i32>, Option<ErrorKind>) {
    let mut flux = flux.into_stream();
    assert_eq!(flux.next().await.unwrap().unwrap(), 0);
    sleep(ms(millis)).await;
    signals(flux).await
}

#[test]
fn each_rule_loses_what_it_says() {
    paused(async || {
        let overflow = Some(ErrorKind::Overflow);
        for (flux, kept, error) in [
            (
                ten().on_backpressure_buffer(2).boxed_once(),
                vec![1, 2],
                overflow,
            ),
            (ten().on_backpressure_error().boxed_once(), vec![], overflow),
            (ten().on_backpressure_drop().boxed_once(), vec![8, 9], None),
            (
                ten().on_backpressure_latest().boxed_once(),
                vec![7, 8, 9],
                None,
            ),
            (
                ten().on_backpressure_buffer_unbounded().boxed_once(),
                (1..10).collect(),
                None,
            ),
        ] {
            assert_eq!(with_a_pause(flux, 75).await, (kept, error));
        }
    });
}

#[test]
fn every_value_is_either_emitted_or_given_to_the_callback() {
    paused(async || {
        let (sender, lost) = mpsc::channel();
        let lose = move |n| sender.send(n).unwrap();
        let buffer = |rule| ten().on_backpressure_buffer_with(2, rule, lose.clone());
        let expiring = |capacity| ten().on_backpressure_buffer_ttl(capacity, ms(32), lose.clone());
        for (flux, pause, kept) in [
            (buffer(Overflow::DropLatest), 75, vec![1, 2, 8, 9]),
            (buffer(Overflow::DropOldest), 75, vec![6, 7, 8, 9]),
            (expiring(9), 75, vec![5, 6, 7, 8, 9]),
            (expiring(1), 75, vec![7, 8, 9]),
            (expiring(9), 500, vec![]),
        ] {
            let rest: Vec<_> = (1..10).filter(|n| !kept.contains(n)).collect();
            assert_eq!(with_a_pause(flux.boxed_once(), pause).await, (kept, None));
            assert_eq!(lost.try_iter().collect::<Vec<_>>(), rest);
        }
    });
}

#[test]
fn a_burst_does_not_overflow_a_reader_that_keeps_up() {
    paused(async || {
        assert_eq!(
            values(Flux::range(0, 5000).on_backpressure_error()).await,
            upto(5000)
        );
        assert_eq!(
            values(Flux::range(0, 5000).on_backpressure_latest()).await,
            upto(5000)
        );
    });
}

#[test]
fn a_prefetch_bounds_the_source_and_a_drop_frees_what_waits() {
    threaded(async || {
        let (pool, source) = (single("pool"), || Flux::range(0, 5000).map(item));
        let placed = || source().subscribe_on(&pool);
        for flux in [
            placed().limit_rate(8).boxed_once(),
            placed().publish_on_with(&pool, 8).boxed_once(),
            placed().publish_on_with(&pool, 8).map(|x| x).boxed_once(),
            placed()
                .publish_on(&pool)
                .map(|x| x)
                .limit_rate(8)
                .boxed_once(),
        ] {
            let before = made();
            let mut flux: Pin<Box<_>> = flux.into_stream();
            flux.next().await;
            until(|| made() >= before + 8).await;
            idle(&pool).await;
            assert!(
                made() - before <= 2 * 8 + 1,
                "{} were read",
                made() - before
            );
            drop(flux);
            until(|| alive() == 0).await;
        }
    });
}

#[test]
fn limit_rate_reads_an_unplaced_source_ahead() {
    paused(async || {
        let mut flux = Flux::range(0, 100).map(item).limit_rate(8).into_stream();
        assert!(flux.next().now_or_never().is_none());
        sleep(HOUR).await;
        assert_eq!(made(), 8);
        assert_eq!(values(flux.map(|x| x.map(|x| x.0))).await, upto(100));
    });
}

#[test]
fn a_rate_limit_saves_up_no_more_than_its_burst() {
    paused(async || {
        let (start, mut times) = (Instant::now(), Vec::new());
        let mut flux = Flux::range(0, 8).rate_limit(10, 3).into_stream();
        while flux.next().await.is_some() {
            times.push(start.elapsed().as_millis());
            if times.len() == 4 {
                sleep(ms(900)).await;
            }
        }
        assert_eq!(times, [0, 0, 0, 100, 1000, 1000, 1000, 1100]);
    });
}

#[test]
fn a_rate_limit_is_kept_above_and_below_the_timers_step() {
    paused(async || {
        for (per_second, count, millis) in [
            (20_000.0, 20_001, 1000),
            (3.0, 301, 100_000),
            (0.5, 3, 4000),
        ] {
            let start = Instant::now();
            Flux::range(0, count)
                .rate_limit(per_second, 1)
                .then()
                .await
                .unwrap();
            assert!(
                start.elapsed().abs_diff(ms(millis)) <= ms(1),
                "{:?}",
                start.elapsed()
            );
        }
    });
}

#[test]
fn delay_sequence_holds_a_bounded_number() {
    paused(async || {
        let mut flux = Flux::range(0, 10_000)
            .map(item)
            .delay_sequence(HOUR)
            .into_stream();
        flux.next().await;
        assert_eq!(made(), 4096);
    });
}

#[test]
fn a_fast_reader_may_lose_its_thread_for_a_while_but_not_for_long() {
    paused(async || {
        let overflow = Some(ErrorKind::Overflow);
        for (read, pause, error) in [
            (1, 50, None),
            (1, 80, overflow),
            (2000, 200, None),
            (2000, 300, overflow),
        ] {
            let mut flux = Flux::range(0, 5000)
                .on_backpressure_buffer(256)
                .into_stream();
            assert_eq!(flux.by_ref().take(read).count().await, read);
            sleep(ms(pause)).await;
            assert_eq!(signals(flux).await.1, error, "{read} and then {pause} ms");
        }
    });
}

#[test]
fn a_reader_that_is_steadily_slow_overflows() {
    paused(async || {
        let queued = Flux::range(0, 5000).on_backpressure_buffer(256);
        let (_, error) = signals(queued.delay_elements(ms(1))).await;
        assert_eq!(error, Some(ErrorKind::Overflow));
    });
}
