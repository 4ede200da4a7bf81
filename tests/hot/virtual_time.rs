//! Virtual time on the shared schedulers.

use std::thread;

use tokio_flux::test::StepVerifier;
use tokio_flux::{Flux, Mono, Scheduler, schedulers, sinks};

use crate::support::*;

/// Runs `test` on each shared scheduler twice over, all side by side.
fn side_by_side(test: fn(Scheduler)) {
    use schedulers::{bounded_elastic, elastic, parallel, single};
    thread::scope(|scope| {
        for shared in [single, parallel, elastic, bounded_elastic].repeat(2) {
            scope.spawn(move || test(shared()));
        }
    });
}

#[test]
fn a_delayed_task_and_one_that_it_schedules_follow_the_tests_clock() {
    side_by_side(|pool| {
        let (sink, ran) = sinks::one();
        let inner = move || sink.try_emit_value(7).unwrap();
        let outer = || _ = schedulers::parallel().schedule_after(HOUR, inner).unwrap();
        let took = StepVerifier::with_virtual_time(|| ran)
            .then(move || _ = pool.schedule_after(HOUR, outer).unwrap())
            .expect_no_event(2 * HOUR)
            .expect_next(7)
            .verify_complete();
        assert_eq!(took, 2 * HOUR);
    });
}

#[test]
fn a_periodic_task_runs_once_in_each_period() {
    side_by_side(|pool| {
        run_paused(async move || {
            let runs = Counter::default();
            let count = runs.clone();
            let task = pool.schedule_periodically(HOUR, HOUR, move || _ = count.bump());
            let script = StepVerifier::with_virtual_time(Flux::<u8>::never)
                .then_await(24 * HOUR)
                .then(move || assert_eq!(runs.get(), 24));
            script.then_cancel().verify_async().await;
            task.unwrap().dispose();
        });
    });
}

#[test]
fn the_clock_waits_for_jobs_between_timers() {
    side_by_side(|pool| {
        let slow = move |n| {
            Mono::blocking(move || ok(n))
                .subscribe_on(&pool)
                .timeout(ms(1))
        };
        let took = StepVerifier::with_virtual_time(|| Flux::interval(HOUR).concat_map(slow))
            .expect_next_sequence(0..50)
            .then_cancel()
            .verify();
        assert_eq!(took, 50 * HOUR);
    });
}

#[test]
fn a_task_in_real_time_is_not_hurried_by_a_test_beside_it() {
    let real = schedulers::single().schedule_after(HOUR, || {}).unwrap();
    run_paused(async || {
        let (sink, ran) = sinks::one();
        let task = move || sink.try_emit_value(()).unwrap();
        schedulers::single().schedule_after(2 * HOUR, task).unwrap();
        ran.await.unwrap();
    });
    assert!(!real.is_disposed());
    real.dispose();
}

#[test]
fn a_pipeline_that_a_job_starts_follows_the_tests_clock() {
    side_by_side(|pool| {
        let awaited = Mono::from_async(|| Mono::delay(HOUR)).subscribe_on(&pool);
        let script = StepVerifier::with_virtual_time(|| awaited).expect_next(());
        assert_eq!(script.verify_complete(), HOUR);

        let (sink, ran) = sinks::one();
        let job = || _ = Mono::delay(HOUR).subscribe(move |()| sink.try_emit_value(()).unwrap());
        let script = StepVerifier::with_virtual_time(|| ran);
        let script = script.then(move || _ = pool.schedule(job).unwrap());
        assert_eq!(script.expect_next(()).verify_complete(), HOUR);
    });
}
