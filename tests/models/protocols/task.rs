//! A task's phases, and its scheduler's count: `scheduler/task` and `scheduler/load.rs`.

use std::sync::atomic::Ordering::{Acquire, Release};

use super::*;
use crate::sync::{AtomicBool, AtomicWaker};

/// Fails if `run_queued` does not check that the task is still queued.
#[test]
fn cancel_against_start_ends_the_task_once() {
    check(3, || {
        let ((pool, runner), dropped) = (runner(0), Latch::default());
        let capture = dropped.guard();
        let task = pool.schedule(|| drop(capture)).unwrap();
        race(runner.next().unwrap(), || task.dispose());
        dropped.wait();
        assert_eq!(pool.stats().queued, 0);
    });
}

/// Fails if `run_queued` does not read `woken` before it parks the task.
#[test]
fn a_wake_during_a_run_gives_another() {
    check(3, || {
        let (pool, _) = runner(1);
        let signal = Arc::new((AtomicBool::new(false), AtomicWaker::new()));
        let seen = Arc::clone(&signal);
        let source = futures::stream::poll_fn(move |cx| {
            seen.1.register(cx.waker());
            if seen.0.load(Acquire) {
                Poll::Ready(None::<()>)
            } else {
                Poll::Pending
            }
        });
        let stage = subscribed(Flux::from_stream(source).subscribe_on(&pool));
        signal.0.store(true, Release);
        signal.1.wake();
        assert_eq!(read(stage), (vec![], None));
    });
}

/// A stage that waits for ever, and opens `dropped` when it is dropped.
fn endless(pool: &Scheduler, dropped: &Latch) -> impl Stream<Item = Result<(), Error>> + use<> {
    let mut held = (dropped.guard(), None);
    let source = futures::stream::poll_fn(move |cx| {
        // With its own waker it is a cycle, which only stopping it can free.
        let (_guard, waker) = &mut held;
        *waker = Some(cx.waker().clone());
        Poll::Pending
    });
    subscribed(Flux::from_stream(source).subscribe_on(pool))
}

/// Fails if `run_queued` does not read `stopped` before it parks the task.
#[test]
fn cancel_against_parking_drops_the_stage() {
    check(3, || {
        let ((pool, _), dropped) = (runner(1), Latch::default());
        drop(endless(&pool, &dropped));
        dropped.wait();
    });
}

/// Fails without `stop_if_disposed` in `Task::pause`.
#[test]
fn disposal_reaches_a_stage_that_is_parking() {
    check(3, || {
        let ((pool, runner), dropped) = (runner(0), Latch::default());
        let stage = endless(&pool, &dropped);
        race(runner.next().unwrap(), || pool.dispose());
        runner.run_all();
        assert_eq!(read(stage), (vec![], Some(ErrorKind::Disposed)));
        dropped.wait();
    });
}

/// Fails if `Load::until` listens only after it has looked.
#[test]
fn a_caller_that_waits_for_room_hears_of_it() {
    check(3, || {
        let runner = Runner::default();
        let builder = schedulers::new_from_executor("pool", runner.clone());
        let pool = builder.max_queued(0).wait_for_room().build().unwrap();
        pool.schedule(|| {}).unwrap();
        race(runner.next().unwrap(), || pool.schedule(|| {})).unwrap();
        runner.next().unwrap()();
    });
}

/// Fails if `direct::take_room` does not check, once the job is counted, that the scheduler is open.
#[test]
fn a_graceful_disposal_waits_for_a_job_unless_it_was_refused() {
    check(3, || {
        let ((pool, _), ran) = (runner(1), Latch::default());
        let disposal = pool.dispose_gracefully(std::time::Duration::MAX);
        let dispose = || assert!(block_on(disposal).is_clean());
        if race(dispose, || pool.schedule(ran.opener())).is_ok() {
            ran.wait();
        }
    });
}

/// Fails if `Core::is_idle` does not read the count of enrolments.
#[test]
fn a_graceful_disposal_waits_for_all_of_a_map_on_or_refuses_all() {
    check(2, || {
        let (pool, _) = runner(1);
        let disposal = pool.dispose_gracefully(std::time::Duration::MAX);
        let dispose = || assert!(block_on(disposal).is_clean());
        let outcome = race(dispose, || read(Flux::range(0, 2).map_on(&pool, 1, |n| n)));
        let refused = (vec![], Some(ErrorKind::Disposed));
        assert!(
            outcome == (vec![0, 1], None) || outcome == refused,
            "{outcome:?}"
        );
    });
}
