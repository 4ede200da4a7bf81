//! Scheduling a task, cancelling it, and reading the counts.

use std::sync::mpsc;
use std::thread;

use tokio::runtime::Runtime;
use tokio_flux::schedulers::{self, Executor, Job};
use tokio_flux::{Error, ErrorKind};

use crate::support::*;

/// A task reports the thread that it is on.
#[test]
fn a_task_runs_on_its_schedulers_thread() {
    each_route(ALL, |rig| {
        let name = rig.route(&rig.pool(1)).run(thread_name);
        assert!(name.starts_with("pool-"), "ran on {name}");
    });
}

/// Enough tasks are cancelled among the queued ones that the queue is swept.
#[test]
fn single_keeps_its_order_around_cancelled_tasks() {
    let pool = schedulers::new_single("pool").build().unwrap();
    let (sender, order) = mpsc::channel();
    let gate = occupy(&pool);
    for n in 0..10_000 {
        let sender = sender.clone();
        let task = pool.schedule(move || sender.send(n).unwrap()).unwrap();
        if n % 10 != 0 {
            task.dispose();
        }
    }
    drop((gate, sender));
    assert!(order.iter().eq((0..10_000).step_by(10)));
}

/// A task panics on the only thread, and another follows it.
#[test]
fn a_thread_survives_a_panic() {
    each_route(ALL, |rig| {
        let (before, route, pool) = with_no_spare_thread(|| {
            let pool = rig.pool(1);
            let route = rig.route(&pool);
            (route.run(|| thread::current().id()), route, pool)
        });
        route.schedule(|| panic!("on purpose")).unwrap();
        assert_eq!(route.run(|| thread::current().id()), before);
        assert_eq!(pool.stats().retired, 0);
    });
}

/// A task is disposed while it waits behind a blocked one.
#[test]
fn disposing_a_queued_task_frees_its_captures_and_its_slot_at_once() {
    each_route(ALL, |rig| {
        let route = rig.route(&rig.limited(1, Limits::queue(1)));
        let (cancelled, next) = (Probe::default(), Probe::default());
        let gate = route.occupy();
        let task = route.schedule(cancelled.task()).unwrap();
        assert!(!task.is_disposed());

        task.dispose();
        task.dispose();
        assert!(task.is_disposed());
        assert_eq!(cancelled.alive(), 0);
        route.schedule(next.task()).unwrap();
        assert_eq!(failure(route.schedule(|| {})), ErrorKind::Rejected);

        drop(gate);
        assert_eq!((next.final_runs(), cancelled.runs()), (1, 0));
    });
}

/// A task is disposed in the middle of its run.
#[test]
fn a_disposed_task_that_is_running_stays_counted_until_it_returns() {
    each_route(ALL, |rig| {
        let pool = rig.limited(1, Limits::queue(0));
        let (gate, job) = Gate::new();
        let task = rig.route(&pool).schedule(job).unwrap();
        gate.until_entered();

        task.dispose();
        assert!(task.is_disposed());
        assert_eq!(pool.stats().busy, 1);
        assert_eq!(failure(pool.schedule(|| {})), ErrorKind::Rejected);

        drop(gate);
        until_quiet(&pool);
    });
}

/// The handle of a queued task is dropped, while a clone watches.
#[test]
fn dropping_a_disposable_detaches_and_a_finished_task_is_disposed() {
    each_route(ALL, |rig| {
        let (route, probe) = (rig.route(&rig.pool(1)), Probe::default());
        let gate = route.occupy();
        let task = route.schedule(probe.task()).unwrap();
        let watcher = task.clone();
        drop((task, gate));
        eventually("the task is disposed", || watcher.is_disposed());
        assert_eq!(probe.runs(), 1);
    });
}

/// Every thread is blocked, with three tasks queued and one delayed, and then all is let go.
#[test]
fn stats_count_busy_idle_and_queued() {
    each(ALL, |rig| {
        let threads = rig.up_to(2);
        let (gates, pool) = with_no_spare_thread(|| {
            let pool = rig.pool(threads);
            (Vec::from_iter((0..threads).map(|_| occupy(&pool))), pool)
        });
        let counts = || {
            let stats = pool.stats();
            [stats.live, stats.busy, stats.idle, stats.queued]
        };
        for _ in 0..3 {
            pool.schedule(|| {}).unwrap();
        }
        let delayed = pool.schedule_after(HOUR, || {}).unwrap();
        assert_eq!(counts(), [threads, threads, 0, 3]);

        drop(gates);
        eventually("all are idle", || counts() == [threads, 0, threads, 0]);
        let stats = pool.stats();
        assert_eq!((stats.created, stats.retired), (threads as u64, 0));
        delayed.dispose();
    });
}

/// `immediate` is given a task, a delay and a period, and is disposed.
#[test]
fn immediate_runs_on_the_caller_and_refuses_delays() {
    let (pool, probe) = (schedulers::immediate(), Probe::default());
    pool.dispose();
    assert!(pool.schedule(probe.task()).unwrap().is_disposed());
    assert_eq!(probe.runs(), 1);
    assert_eq!(call(&pool, thread_name).wait().unwrap(), thread_name());

    let delayed = pool.schedule_after(ms(1), probe.task());
    let periodic = pool.schedule_periodically(ms(0), ms(1), probe.task());
    assert_eq!(failure(delayed), ErrorKind::Rejected);
    assert_eq!(failure(periodic), ErrorKind::Rejected);
    assert_eq!((probe.runs(), probe.alive()), (1, 0));
}

/// The runtime behind `from_handle` is dropped before a job is submitted.
#[test]
fn a_job_for_a_runtime_that_has_gone_is_disposed() {
    let pool = schedulers::from_handle(Runtime::new().unwrap().handle().clone());
    for _ in 0..2 {
        assert_eq!(failure(call(&pool, || ()).wait()), ErrorKind::Disposed);
    }
    until_quiet(&pool);
}

/// One executor drops its jobs and another rejects them.
#[test]
fn a_job_that_its_executor_does_not_run_fails() {
    struct Refusing(fn(Job));

    impl Executor for Refusing {
        fn execute(&self, job: Job) {
            self.0(job);
        }

        fn parallelism(&self) -> usize {
            1
        }
    }

    let dropping = schedulers::from_executor(Refusing(drop));
    assert_eq!(failure(call(&dropping, || ()).wait()), ErrorKind::Disposed);
    until_quiet(&dropping);

    let rejecting = schedulers::from_executor(Refusing(|job| job.reject(Error::msg("closed"))));
    let error = call(&rejecting, || ()).wait().unwrap_err();
    assert_eq!(error.to_string(), "closed");
    until_quiet(&rejecting);
}
