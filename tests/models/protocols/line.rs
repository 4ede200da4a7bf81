//! A worker's line: `scheduler/line.rs`.

use std::time::Duration;

use super::*;

/// Fails if `Line::pop` lets go of the lock before it clears `active`.
#[test]
fn tasks_run_in_order_and_none_is_left_behind() {
    check(2, || {
        let (pool, _) = runner(2);
        let (worker, done) = (pool.create_worker(), Latch::default());
        let log = Arc::new(Mutex::new(Vec::new()));
        let task = |n: u8| {
            let log = Arc::clone(&log);
            move || log.lock().unwrap().push(n)
        };
        let (second, finish) = (task(1), done.opener());
        worker.schedule(task(0)).unwrap();
        let last = move || {
            second();
            finish();
        };
        worker.schedule(last).unwrap();
        done.wait();
        assert_eq!(*log.lock().unwrap(), [0, 1]);
    });
}

/// Races the disposal of a worker with a task that has this `delay`, and comes after `earlier` others.
fn schedule_during_disposal(earlier: usize, delay: Duration) {
    let (pool, runner) = runner(0);
    let worker = pool.create_worker();
    let schedule = || worker.schedule_after(delay, || panic!("the worker was disposed"));
    (0..earlier).for_each(|_| drop(schedule().unwrap()));
    let disposer = worker.clone();
    let task = race(move || disposer.dispose(), schedule);
    assert!(task.ok().is_none_or(|task| task.is_disposed()));
    runner.close();
    runner.run_all();
    assert_eq!(pool.stats().queued, 0);
}

/// Fails if `Line::push` does not check `disposed` again.
#[test]
fn a_task_scheduled_during_disposal_never_runs() {
    check(3, || schedule_during_disposal(1, Duration::ZERO));
}

/// Fails if `Line::adopt` does not check `disposed` again.
#[test]
fn a_task_delayed_during_disposal_is_cancelled() {
    check(3, || schedule_during_disposal(1, Duration::MAX));
}

/// The first task prunes the list. Fails if `Line::prune` does not check `disposed` again.
#[test]
fn a_task_that_prunes_during_disposal_is_cancelled() {
    check(3, || schedule_during_disposal(0, Duration::MAX));
}

/// Fails if `Turn::is_cancelled` lets go of the lock before it clears `active`.
#[test]
fn a_task_is_not_lost_with_a_turn_that_the_pool_finds_cancelled() {
    check(2, || {
        let pool = pool::elastic(1);
        let (worker, ran) = (pool.create_worker(), Latch::default());
        worker.schedule(|| {}).unwrap().dispose();
        worker.schedule(ran.opener()).unwrap();
        ran.wait();
    });
}
