//! `schedule_periodically`.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::time::{advance, sleep};
use tokio_flux::{Disposable, ErrorKind, Scheduler, schedulers};

use crate::support::*;

/// Starts a task on the paused clock that sends the millisecond of each run.
fn metronome(first_delay: u64, period: u64) -> (Scheduler, Disposable, mpsc::Receiver<u128>) {
    let pool = schedulers::from_handle(Handle::current());
    let (sender, runs) = mpsc::channel();
    let start = pool.now();
    let tick = move || sender.send(start.elapsed().as_millis()).unwrap();
    let task = pool.schedule_periodically(ms(first_delay), ms(period), tick);
    (pool, task.unwrap(), runs)
}

/// A first delay of 30 ms and a period of 100 ms, disposed after three runs.
#[tokio::test(start_paused = true)]
async fn runs_follow_the_first_delay_and_the_period_until_disposed() {
    let (_pool, task, runs) = metronome(30, 100);
    sleep(ms(250)).await;
    assert!(!task.is_disposed());
    task.dispose();
    sleep(HOUR).await;
    assert_eq!(Vec::from_iter(runs.try_iter()), [30, 130, 230]);
    assert!(task.is_disposed());
}

/// The clock jumps over four ticks.
#[tokio::test(start_paused = true)]
async fn missed_ticks_give_one_run_and_the_rhythm_is_kept() {
    let (_pool, _task, runs) = metronome(0, 100);
    sleep(ms(50)).await;
    advance(ms(400)).await;
    sleep(ms(200)).await;
    assert_eq!(Vec::from_iter(runs.try_iter()), [0, 450, 500, 600]);
}

/// The first run lasts for ten periods, and those after it take no time.
#[test]
fn an_overrun_is_not_followed_by_a_burst() {
    const PERIOD: Duration = ms(10);
    each_route(ALL, |rig| {
        let route = rig.route(&rig.pool(1));
        let (sender, ends) = mpsc::channel();
        let mut overrun = Some(10 * PERIOD);
        let tick = move || {
            thread::sleep(overrun.take().unwrap_or_default());
            let _ = sender.send(Instant::now());
        };
        route.periodically(ms(0), PERIOD, tick).unwrap();
        let ends = [(); 7].map(|()| recv(&ends));
        // A slow machine can only widen this.
        assert!(ends[6] - ends[0] >= 3 * PERIOD, "{ends:?}");
    });
}

/// Each run takes three periods, on a pool with threads to spare.
#[test]
fn a_periodic_task_never_overlaps_itself_or_takes_a_second_thread() {
    each_route(MULTI_THREADED, |rig| {
        let (pool, overlap) = (rig.pool(4), Overlap::default());
        let (sender, busy) = mpsc::channel();
        let (watched, watcher) = (overlap.clone(), pool.clone());
        let tick = move || {
            watched.during(|| thread::sleep(ms(3)));
            let _ = sender.send(watcher.stats().busy);
        };
        rig.route(&pool).periodically(ms(0), ms(1), tick).unwrap();
        // A run that has just ended may still be counted, so only the least is certain.
        assert_eq!((0..10).map(|_| recv(&busy)).min(), Some(1));
        assert_eq!(overlap.most(), 1);
        pool.dispose();
    });
}

/// Every run counts and then panics.
#[test]
fn a_periodic_task_survives_a_panic_with_its_state() {
    each_route(ALL, |rig| {
        let route = rig.route(&rig.pool(1));
        let (sender, counts) = mpsc::channel();
        let mut count = 0;
        let tick = move || {
            count += 1;
            let _ = sender.send(count);
            panic!("on purpose");
        };
        let task = route.periodically(ms(0), ms(1), tick).unwrap();
        assert_eq!([(); 3].map(|()| recv(&counts)), [1, 2, 3]);
        task.dispose();
    });
}

/// Ticks come while the pool has no room, and then it has.
#[test]
fn a_periodic_task_outlasts_a_full_pool() {
    each_route(ALL, |rig| {
        let (pool, probe) = (rig.limited(1, Limits::queue(0)), Probe::default());
        let (route, gate) = (rig.route(&pool), occupy(&pool));
        route.periodically(ms(0), ms(5), probe.task()).unwrap();
        thread::sleep(ms(20));
        drop(gate);
        eventually("it has run twice", || probe.runs() >= 2);
    });
}

/// The task is disposed while a run waits behind a blocked thread.
#[test]
fn disposing_a_periodic_task_cancels_its_queued_run() {
    each_route(OWN_CLOCK, |rig| {
        let (pool, probe) = (rig.pool(1), Probe::default());
        let (route, _gate) = (rig.route(&pool), occupy(&pool));
        let task = route.periodically(ms(0), HOUR, probe.task()).unwrap();
        eventually("a run is queued", || pool.stats().queued == 1);
        task.dispose();
        assert_eq!(probe.final_runs(), 0);
        eventually("its slot is free", || pool.stats().queued == 0);
    });
}

/// The scheduler is disposed while the task is repeating.
#[test]
fn a_periodic_task_stops_with_its_scheduler() {
    each_route(ALL, |rig| {
        let (pool, probe) = (rig.pool(1), Probe::default());
        let task = rig.route(&pool).periodically(ms(0), ms(1), probe.task());
        eventually("it has run", || probe.runs() > 0);
        pool.dispose();
        assert!(task.unwrap().is_disposed());
        eventually("it is dropped", || probe.alive() == 0);
    });
}

/// The first delay and the period are zero or the longest time there is.
#[test]
fn extreme_periods_and_delays_have_a_defined_result() {
    each_route(ALL, |rig| {
        let (pool, once, never) = (rig.pool(1), Probe::default(), Probe::default());
        let (route, max) = (rig.route(&pool), Duration::MAX);
        let error = route.periodically(ms(1), ms(0), never.task()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains("period"), "{error}");

        route.periodically(max, max, never.task()).unwrap();
        let task = route.periodically(ms(0), max, once.task()).unwrap();
        eventually("it has run", || once.runs() > 0);
        until_quiet(&pool);
        assert!(!task.is_disposed());
        pool.dispose();
        assert_eq!((once.final_runs(), never.final_runs()), (1, 0));
    });
}
