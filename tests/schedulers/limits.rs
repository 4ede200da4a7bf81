//! `max_queued`, `max_queue_wait` and `wait_for_room`.

use std::thread;
use std::time::{Duration, Instant};

use tokio_flux::{ErrorKind, schedulers};

use crate::support::*;

/// The only thread is blocked, and a queue of 0, 1 or 5 is filled.
#[test]
fn exactly_max_queued_jobs_may_wait() {
    each_route(ALL, |rig| {
        for max_queued in [0, 1, 5] {
            let (pool, probe) = (rig.limited(1, Limits::queue(max_queued)), Probe::default());
            let (route, gate) = (rig.route(&pool), occupy(&pool));
            for _ in 0..max_queued {
                route.schedule(probe.task()).unwrap();
            }
            let error = route.schedule(probe.task()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Rejected);
            let text = error.to_string();
            assert!(text.contains("\"pool\"") && text.contains("max_queued"));
            let piped = call(&pool, probe.task()).wait();
            assert_eq!(failure(piped), ErrorKind::Rejected);

            drop(gate);
            assert_eq!(probe.final_runs(), max_queued);
        }
    });
}

/// With no queue at all, a caller submits its next job as soon as it has the last result.
#[test]
fn a_caller_that_has_its_result_finds_room_again() {
    each(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(0));
        for n in 0..500 {
            assert_eq!(call(&pool, move || n).wait().unwrap(), n);
        }
    });
}

/// The queue and the wait in it are as large as can be written.
#[test]
fn the_largest_limits_refuse_nothing() {
    each_route(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(usize::MAX).wait(Duration::MAX));
        let (route, gate, probe) = (rig.route(&pool), occupy(&pool), Probe::default());
        for delay in [ms(0), ms(1)].repeat(100) {
            route.after(delay, probe.task()).unwrap();
        }
        drop(gate);
        assert_eq!(probe.final_runs(), 200);
    });
}

/// Jobs wait behind a thread that stays blocked, with a limit of 0 or 20 ms.
#[test]
fn a_job_is_rejected_after_max_queue_wait() {
    each_route(OWN_CLOCK, |rig| {
        for limit in [ms(0), ms(20)] {
            let pool = rig.limited(1, Limits::default().wait(limit));
            let (_gate, probe, start) = (occupy(&pool), Probe::default(), Instant::now());
            rig.route(&pool).schedule(probe.task()).unwrap();
            let error = call(&pool, probe.task()).wait().unwrap_err();
            assert!(start.elapsed() >= limit);
            assert_eq!(error.kind(), ErrorKind::Rejected);
            assert!(error.to_string().contains("max_queue_wait"), "{error}");
            assert_eq!(probe.final_runs(), 0);
            eventually("the queue is empty", || pool.stats().queued == 0);
        }
    });
}

/// The thread that would drive the timer is the blocked one, and comes free long after the limit.
#[test]
fn a_job_past_max_queue_wait_never_starts_on_a_borrowed_runtime() {
    each(&[Kind::Handle], |rig| {
        let pool = rig.limited(1, Limits::default().wait(ms(5)));
        let gate = occupy(&pool);
        let late = call(&pool, || ());
        thread::sleep(ms(100));
        drop(gate);
        assert_eq!(failure(late.wait()), ErrorKind::Rejected);
    });
}

/// The executor's only thread is blocked by work that the scheduler does not know of.
#[test]
fn max_queue_wait_holds_on_an_executor_that_is_busy_with_other_work() {
    let (executor, probe) = (ThreadPool::new("pool", 1), Probe::default());
    let _gate = occupy(&schedulers::from_executor(executor.clone()));
    let builder = schedulers::new_from_executor("pool", executor);
    let pool = builder.max_queue_wait(ms(5)).build().unwrap();
    pool.schedule(probe.task()).unwrap();
    assert_eq!(probe.final_runs(), 0);
}

/// A job starts at once, and runs for much longer than the limit.
#[test]
fn max_queue_wait_does_not_limit_a_running_job() {
    each(ALL, |rig| {
        let pool = rig.limited(1, Limits::default().wait(ms(10)));
        let (gate, slow) = loop {
            let (gate, job) = Gate::new();
            let slow = call(&pool, job);
            if gate.starts() {
                break (gate, slow);
            }
        };
        thread::sleep(ms(50));
        drop(gate);
        assert!(slow.wait().is_ok());
    });
}

/// Twenty pipelines meet a full queue, and half of them give up.
#[test]
fn pipelines_wait_for_room_outside_the_queue() {
    each(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(1).wait_for_room());
        let (gate, probe) = (occupy(&pool), Probe::default());
        let mut calls: Vec<_> = (0..20).map(|_| call(&pool, probe.task())).collect();
        assert_eq!(pool.stats().queued, 1);
        calls.truncate(10);
        assert_eq!(probe.alive(), 10);

        drop(gate);
        assert!(calls.into_iter().all(|call| call.wait().is_ok()));
        assert_eq!(probe.final_runs(), 10);
    });
}

/// Four threads push 200 tasks each through a pool with no queue.
#[test]
fn schedule_waits_for_room_and_loses_no_task() {
    each_route(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(0).wait_for_room());
        let (route, probe) = (rig.route(&pool), Probe::default());
        let submit = || {
            for _ in 0..200 {
                route.schedule(probe.task()).unwrap();
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(submit))));
        assert_eq!(probe.final_runs(), 800);
    });
}

/// A full pool is given a task by its own job, and by a Tokio worker.
#[test]
fn schedule_does_not_wait_for_room_where_that_could_deadlock() {
    each_route(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(0).wait_for_room());
        let route = rig.route(&pool);
        let submit = move || failure(route.schedule(|| {}));
        let from_own_job = call(&pool, submit.clone());
        assert_eq!(from_own_job.wait().unwrap(), ErrorKind::Rejected);

        let _gate = occupy(&pool);
        let from_worker = call(&schedulers::single(), submit);
        assert_eq!(from_worker.wait().unwrap(), ErrorKind::Rejected);
    });
}

/// Room never comes, and the wait for it has a limit.
#[test]
fn max_queue_wait_limits_the_wait_for_room() {
    each_route(OWN_CLOCK, |rig| {
        let pool = rig.limited(1, Limits::queue(0).wait_for_room().wait(ms(20)));
        let (_gate, start) = (occupy(&pool), Instant::now());
        let direct = rig.route(&pool).schedule(|| {});
        let piped = call(&pool, || ()).wait();
        assert_eq!([failure(direct), failure(piped)], [ErrorKind::Rejected; 2]);
        assert!(start.elapsed() >= ms(40));
    });
}

/// The scheduler is disposed while a thread and a pipeline wait for room behind a stuck job.
#[test]
fn disposal_ends_the_wait_for_room() {
    each_route(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(0).wait_for_room());
        let (route, _gate) = (rig.route(&pool), occupy(&pool));
        let direct = thread::spawn(move || route.schedule(|| {}));
        let probe = Probe::default();
        let piped = call(&pool, probe.task());
        // The result is the same if the thread has not begun to wait.
        thread::sleep(ms(10));
        pool.dispose();
        assert_eq!(failure(direct.join().unwrap()), ErrorKind::Disposed);
        assert_eq!(probe.final_runs(), 0);
        assert_eq!(failure(piped.wait()), ErrorKind::Disposed);
    });
}
