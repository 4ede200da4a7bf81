//! What a `Worker` adds to its scheduler: order, and disposal as a group.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use futures::executor::block_on;
use tokio_flux::{ErrorKind, schedulers};

use crate::support::*;

/// Four threads each give 500 numbered tasks to one worker of a pool with threads to spare.
#[test]
fn tasks_run_one_at_a_time_in_order() {
    each(ALL, |rig| {
        let (worker, overlap) = (rig.pool(rig.up_to(4)).create_worker(), Overlap::default());
        let submit = || {
            let (sender, order) = mpsc::channel();
            for n in 0..500 {
                let (sender, overlap) = (sender.clone(), overlap.clone());
                let task = move || overlap.during(|| sender.send(n).unwrap());
                worker.schedule(task).unwrap();
            }
            assert!((0..500).map(|_| recv(&order)).eq(0..500));
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(submit))));
        assert_eq!(overlap.most(), 1);
    });
}

/// A task schedules another on its own worker, also on `immediate`.
#[test]
fn a_task_scheduled_by_a_task_runs_after_it_returns() {
    fn check(worker: schedulers::Worker) {
        let (sender, order) = mpsc::channel();
        let (same, inner) = (worker.clone(), sender.clone());
        let outer = move || {
            same.schedule(move || inner.send("inner").unwrap()).unwrap();
            // Time for a second thread to take it, if one could.
            thread::sleep(ms(5));
            sender.send("outer").unwrap();
        };
        worker.schedule(outer).unwrap();
        assert_eq!([recv(&order), recv(&order)], ["outer", "inner"]);
    }
    each(ALL, |rig| check(rig.pool(rig.up_to(2)).create_worker()));
    check(schedulers::immediate().create_worker());
}

/// One worker is blocked with a backlog, on a pool of two.
#[test]
fn a_blocked_worker_takes_only_one_thread() {
    each(MULTI_THREADED, |rig| {
        let (pool, backlog) = (rig.pool(2), Probe::default());
        let blocked = Route::Worker(pool.create_worker());
        let gate = blocked.occupy();
        blocked.schedule(backlog.task()).unwrap();
        Route::Worker(pool.create_worker()).run(|| {});
        assert_eq!(backlog.runs(), 0);
        drop((gate, blocked));
        assert_eq!(backlog.final_runs(), 1);
    });
}

/// A worker that always has a next task shares the only thread with a plain job.
#[test]
fn a_busy_worker_lets_other_jobs_in() {
    fn again(worker: schedulers::Worker) {
        let _ = worker.clone().schedule(|| again(worker));
    }
    each(ALL, |rig| {
        let pool = rig.pool(1);
        let worker = pool.create_worker();
        again(worker.clone());
        assert_eq!(call(&pool, || 7).wait().unwrap(), 7);
        worker.dispose();
        until_quiet(&pool);
    });
}

/// A blocked worker with queued, delayed and periodic tasks is disposed beside another worker.
#[test]
fn disposing_a_worker_cancels_its_tasks_and_no_others() {
    each(ALL, |rig| {
        let (pool, own, others) = (rig.pool(1), Probe::default(), Probe::default());
        let (worker, other) = (pool.create_worker(), pool.create_worker());
        let gate = Route::Worker(worker.clone()).occupy();
        let tasks = [
            worker.schedule(own.task()),
            worker.schedule_after(HOUR, own.task()),
            worker.schedule_periodically(HOUR, HOUR, own.task()),
        ];
        other.schedule(others.task()).unwrap();

        worker.dispose();
        assert!(worker.is_disposed() && !other.is_disposed() && !pool.is_disposed());
        assert!(tasks.into_iter().all(|task| task.unwrap().is_disposed()));
        assert_eq!(pool.stats().queued, 1);
        let refusals = [
            worker.schedule(own.task()),
            worker.schedule_after(HOUR, own.task()),
            worker.schedule_periodically(HOUR, HOUR, own.task()),
        ];
        assert_eq!(refusals.map(failure), [ErrorKind::Disposed; 3]);

        drop(gate);
        assert_eq!((own.final_runs(), others.final_runs()), (0, 1));
    });
}

/// A worker is disposed while another thread is giving it tasks, many times over.
#[test]
fn scheduling_while_a_worker_is_disposed_leaves_nothing_behind() {
    each(ALL, |rig| {
        let (pool, probe) = (rig.pool(1), Probe::default());
        for delay in [Duration::ZERO, HOUR].repeat(10) {
            let worker = pool.create_worker();
            let (begin, begun) = mpsc::channel();
            thread::scope(|scope| {
                scope.spawn(|| {
                    while worker.schedule_after(delay, probe.task()).is_ok() {
                        let _ = begin.send(());
                    }
                });
                recv(&begun);
                worker.dispose();
            });
        }
        eventually("every task is dropped", || probe.alive() == 0);
        let start = pool.now();
        assert!(block_on(pool.dispose_gracefully(PATIENCE)).is_clean());
        assert!(pool.now() - start < PATIENCE, "it waited for nothing");
    });
}
