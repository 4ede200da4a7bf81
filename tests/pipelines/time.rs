//! Timers, on Tokio's paused clock.

use futures::StreamExt;
use tokio::time::{Instant, sleep};
use tokio_flux::ErrorKind::Timeout;
use tokio_flux::{Flux, Mono};

use crate::support::*;

#[test]
fn a_delay_counts_from_the_subscription() {
    run_paused(async || {
        let (start, delayed) = (Instant::now(), after(10, 7));
        sleep(ms(100)).await;
        assert_eq!(delayed.await.unwrap(), 7);
        assert_eq!(start.elapsed(), ms(110));
    });
}

#[test]
fn an_interval_gives_a_stalled_reader_one_tick_to_catch_up() {
    run_paused(async || {
        let (start, mut ticks) = (Instant::now(), Flux::interval(ms(100)).into_stream());
        let mut tick = async || (ticks.next().await.unwrap().unwrap(), start.elapsed());
        assert_eq!(tick().await, (0, ms(100)));
        sleep(ms(950)).await;
        assert_eq!(tick().await, (1, ms(1050)));
        let (number, time) = tick().await;
        assert!(number == 2 && time > ms(1050));
    });
}

#[test]
fn a_timeout_limits_each_wait_and_not_their_sum() {
    run_paused(async || {
        let start = Instant::now();
        let gaps = Flux::from_iter([40, 40, 40, 60]).concat_map(|gap| after(gap, 0));
        assert_eq!(
            signals(gaps.timeout(ms(50))).await,
            (vec![0; 3], Some(Timeout))
        );
        assert_eq!(start.elapsed(), ms(170));
    });
}

#[test]
fn a_slow_reader_does_not_cause_a_timeout() {
    run_paused(async || {
        let timed = Flux::range(0, 3)
            .concat_map(|n| after(10, n))
            .timeout(ms(50));
        assert_eq!(values(timed.map_async(|_| sleep(HOUR))).await.len(), 3);
    });
}

/// Jobs take real time, under a timeout of 100 virtual seconds.
#[cfg(feature = "test-util")]
#[test]
fn a_job_holds_the_paused_clock() {
    let slow = |n| {
        std::thread::sleep(ms(10));
        n
    };
    for_each_kind(1000, |pool| {
        run_paused(async move || {
            let src = Flux::range(0, 2);
            for flux in [
                src.clone().map(slow).subscribe_on(&pool).boxed(),
                src.clone()
                    .concat_map(|n| after(1, n))
                    .publish_on(&pool)
                    .map(slow)
                    .boxed(),
                src.map_on(&pool, 2, slow).boxed(),
                Flux::blocking(move |out| (0..2).try_for_each(|n| out.send(slow(n)))).boxed(),
            ] {
                assert_eq!(values(flux.timeout(ms(100_000))).await, upto(2));
            }
        });
    });
}

#[cfg(feature = "test-util")]
#[test]
fn a_blocking_call_of_50_ms_beats_a_timeout_of_100_s_on_a_paused_clock() {
    run_paused(async || {
        let job = Mono::blocking(|| {
            std::thread::sleep(ms(50));
            ok(7)
        });
        assert_eq!(job.timeout(ms(100_000)).await.unwrap(), 7);
    });
}

#[test]
fn a_producer_that_waits_in_send_frees_the_paused_clock() {
    run_paused(async || {
        let rows = Flux::blocking(|out| (0..1000).try_for_each(|n| out.send(n)));
        let slow = rows.timeout(ms(100)).concat_map(|n| after(1000, n));
        assert_eq!(values(slow).await, upto(1000));
    });
}

#[cfg(feature = "test-util")]
#[test]
fn a_stage_that_only_yields_holds_the_paused_clock() {
    run_paused(async || {
        let work = Flux::range(0, 1_000).map_async(|_| tokio::task::yield_now());
        let count = work.subscribe_on(single("pool")).count().timeout(HOUR);
        assert_eq!(count.await.unwrap(), 1_000);
    });
}
