//! `schedule_after` and `now`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};
use tokio_flux::schedulers::{Executor, Job};
use tokio_flux::{ErrorKind, schedulers};

use crate::support::*;

/// A task is delayed by 20 ms, and reads the scheduler's clock.
#[test]
fn a_delayed_task_runs_on_the_pool_and_never_early() {
    each_route(ALL, |rig| {
        let pool = rig.pool(1);
        let (sender, ran) = mpsc::channel();
        let (start, clock) = (pool.now(), pool.clone());
        let task = move || sender.send((clock.now(), thread_name())).unwrap();
        rig.route(&pool).after(ms(20), task).unwrap();
        let (at, name) = recv(&ran);
        assert!(at - start >= ms(20));
        assert!(name.starts_with("pool-"), "ran on {name}");
    });
}

/// Three delays are given out of order to a scheduler on a paused runtime.
#[tokio::test(start_paused = true)]
async fn delays_and_now_follow_the_clock_of_a_borrowed_runtime() {
    let pool = schedulers::from_handle(Handle::current());
    let (sender, ran) = mpsc::channel();
    let start = pool.now();
    for hours in [3, 1, 2] {
        let sender = sender.clone();
        let task = move || sender.send(start.elapsed()).unwrap();
        pool.schedule_after(hours * HOUR, task).unwrap();
    }
    sleep(4 * HOUR).await;
    assert!(ran.try_iter().eq([HOUR, 2 * HOUR, 3 * HOUR]));

    let elsewhere = std::thread::spawn(move || pool.now());
    assert_eq!(elsewhere.join().unwrap(), start + 4 * HOUR);
}

/// A hundred delays end at the same instant.
#[tokio::test(start_paused = true)]
async fn equal_delays_end_in_the_order_in_which_they_began() {
    let (pool, (sender, ran)) = (schedulers::from_handle(Handle::current()), mpsc::channel());
    for n in 0..100 {
        let sender = sender.clone();
        let task = move || sender.send(n).unwrap();
        pool.schedule_after(HOUR, task).unwrap();
    }
    sleep(2 * HOUR).await;
    assert!(ran.try_iter().eq(0..100));
}

/// The scheduler is already asleep until a later task.
#[tokio::test(start_paused = true)]
async fn a_shorter_delay_does_not_wait_for_a_longer_one() {
    let (pool, probe) = (schedulers::from_handle(Handle::current()), Probe::default());
    pool.schedule_after(9 * HOUR, || {}).unwrap();
    sleep(HOUR).await;
    pool.schedule_after(HOUR, probe.task()).unwrap();
    sleep(2 * HOUR).await;
    assert_eq!(probe.runs(), 1);
}

/// A paused runtime jumps an hour ahead while it holds a scheduler with threads of its own.
#[tokio::test(start_paused = true)]
async fn now_follows_the_callers_paused_clock() {
    let pool = schedulers::new_single("pool").build().unwrap();
    sleep(HOUR).await;
    assert_eq!(pool.now(), Instant::now());
    let elsewhere = std::thread::spawn(move || pool.now()).join().unwrap();
    assert!(elsewhere + HOUR / 2 < Instant::now());
}

/// A hundred tasks wait on a one-thread pool, for an hour or for the longest time there is.
#[test]
fn delayed_tasks_hold_no_thread() {
    each_route(ALL, |rig| {
        let (pool, probe) = (rig.pool(1), Probe::default());
        let route = rig.route(&pool);
        for delay in [HOUR, Duration::MAX].repeat(50) {
            route.after(delay, probe.task()).unwrap();
        }
        assert_eq!((pool.stats().busy, pool.stats().queued), (0, 0));
        route.run(|| {});
        assert_eq!((probe.runs(), probe.alive()), (0, 100));
        pool.dispose();
    });
}

/// A delay of zero is given while the only thread is blocked.
#[test]
fn a_zero_delay_queues_at_once() {
    each_route(ALL, |rig| {
        let (pool, probe) = (rig.pool(1), Probe::default());
        let gate = occupy(&pool);
        rig.route(&pool).after(ms(0), probe.task()).unwrap();
        assert_eq!(pool.stats().queued, 1);
        drop(gate);
        assert_eq!(probe.final_runs(), 1);
    });
}

/// A task is disposed long before it is due.
#[test]
fn disposing_a_delayed_task_drops_it_at_once() {
    each_route(ALL, |rig| {
        let probe = Probe::default();
        let task = rig.route(&rig.pool(1)).after(HOUR, probe.task()).unwrap();
        assert!(!task.is_disposed());
        task.dispose();
        assert!(task.is_disposed());
        assert_eq!((probe.runs(), probe.alive()), (0, 0));
    });
}

/// One thread and a queue of two are given four delayed tasks.
#[test]
fn delayed_tasks_are_bounded_apart_from_the_queue() {
    each_route(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(2));
        let route = rig.route(&pool);
        for _ in 0..3 {
            route.after(HOUR, || {}).unwrap();
        }
        assert_eq!(failure(route.after(HOUR, || {})), ErrorKind::Rejected);
        let periodic = route.periodically(HOUR, HOUR, || {});
        assert_eq!(failure(periodic), ErrorKind::Rejected);
        route.run(|| {});
        pool.dispose();
    });
}

/// A timer is reset again and again, as a debounce does, with room for only one.
#[test]
fn disposing_a_delayed_task_frees_its_slot_at_once() {
    each_route(ALL, |rig| {
        let route = rig.route(&rig.limited(1, Limits::queue(0)));
        for _ in 0..1000 {
            let timer = route.after(HOUR, || {});
            timer.expect("no other task is delayed").dispose();
        }
    });
}

/// A task falls due while the pool has no room.
#[test]
fn a_task_that_falls_due_is_not_refused() {
    each_route(OWN_CLOCK, |rig| {
        let (pool, probe) = (rig.limited(1, Limits::queue(0)), Probe::default());
        let gate = occupy(&pool);
        rig.route(&pool).after(ms(1), probe.task()).unwrap();
        eventually("it is queued", || pool.stats().queued == 1);
        drop(gate);
        assert_eq!(probe.final_runs(), 1);
    });
}

#[test]
fn an_executor_that_panics_at_one_delayed_task_still_gets_the_next() {
    struct PanicsOnce(AtomicBool);

    impl Executor for PanicsOnce {
        fn execute(&self, job: Job) {
            assert!(self.0.swap(true, Relaxed), "on purpose");
            job.run();
        }

        fn parallelism(&self) -> usize {
            1
        }
    }

    let pool = schedulers::from_executor(PanicsOnce(AtomicBool::new(false)));
    let (ran, runs) = mpsc::channel();
    for delay in [20, 40] {
        let ran = ran.clone();
        pool.schedule_after(ms(delay), move || ran.send(delay).unwrap())
            .unwrap();
    }
    assert_eq!(recv(&runs), 40);
}
