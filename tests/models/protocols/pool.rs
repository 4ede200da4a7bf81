//! The elastic pool: `scheduler/pool`. In every model, each of its threads must also end.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::*;
use crate::sync::AtomicBool;

pub(super) fn elastic(threads: usize) -> Scheduler {
    let builder = schedulers::new_elastic("pool").max_threads(threads);
    builder.build().unwrap()
}

fn run_job(pool: &Scheduler) {
    let ran = Latch::default();
    pool.schedule(ran.opener()).unwrap();
    ran.wait();
}

/// Holds a thread of `pool` until the result is dropped.
fn occupy(pool: &Scheduler) -> Guard {
    let (started, released) = (Latch::default(), Latch::default());
    let (start, guard) = (started.opener(), released.guard());
    let job = move || {
        start();
        released.wait();
    };
    pool.schedule(job).unwrap();
    started.wait();
    guard
}

/// Fails without the fence in `Pool::submit`, or the fence or the look in `give_up_search`.
#[test]
fn a_job_wakes_a_loop_that_is_going_to_rest() {
    check(2, || {
        let pool = elastic(1);
        run_job(&pool);
        run_job(&pool);
    });
}

/// Fails if `Pool::withdraw` does not look for a grant.
#[test]
fn a_job_is_not_left_to_a_loop_that_retires() {
    check(2, || {
        let builder = schedulers::new_elastic("pool").max_threads(1);
        let pool = builder.ttl(Duration::ZERO).build().unwrap();
        run_job(&pool);
        run_job(&pool);
    });
}

/// Fails without the fence in `Pool::submit`, or the fence or the look in `give_up_search`.
#[test]
fn the_pool_grows_past_a_blocked_job() {
    check(2, || {
        let (pool, second) = (elastic(2), Latch::default());
        let waits = second.clone();
        pool.schedule(move || waits.wait()).unwrap();
        pool.schedule(second.opener()).unwrap();
        second.wait();
    });
}

/// Fails if `Queue::is_empty` does not read `has_backlog`.
#[test]
fn a_job_is_found_while_it_moves_to_the_backlog() {
    check(2, || {
        let (pool, ran) = (elastic(2), Latch::default());
        let cancelled = pool.schedule(|| {}).unwrap();
        pool.schedule(ran.opener()).unwrap();
        cancelled.dispose();
        ran.wait();
    });
}

/// Fails without `stop_if_disposed` in `Task::enqueue`, or the fence in `Core::mark_disposed`.
#[test]
fn a_job_submitted_during_disposal_hears_of_it_without_a_thread() {
    check(2, || {
        let pool = elastic(1);
        let (_stuck, disposer) = (occupy(&pool), pool.clone());
        let job = Mono::from_supplier(|| ()).subscribe_on(&pool);
        let outcome = race(move || disposer.dispose(), || block_on(job));
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Disposed);
    });
}

/// Fails if a loop does not read `closed` before it parks, or `Pool::close` does not unpark it.
#[test]
fn a_job_submitted_during_disposal_runs_or_is_refused() {
    check(2, || {
        let pool = elastic(1);
        let job = Mono::from_supplier(|| ()).subscribe_on(&pool);
        let outcome = race(move || pool.dispose(), || block_on(job));
        assert!(
            outcome
                .err()
                .is_none_or(|error| error.kind() == ErrorKind::Disposed)
        );
    });
}

/// Fails if `Recruit::arrive` does not check again that a permit is free.
#[test]
fn a_producer_lends_its_place_and_gets_it_back() {
    check(2, || {
        let (pool, place) = (elastic(1), Arc::new(AtomicBool::new(false)));
        let work = move || {
            assert!(!place.swap(true, SeqCst), "two jobs are running");
            place.store(false, SeqCst);
        };
        let (job, done) = (work.clone(), Latch::default());
        let rows = hop::produce(&pool, move |out| {
            (0..3).try_for_each(|n| out.send(n)).map(|()| work())
        });
        let finish = done.guard();
        let job = move || {
            let _finish = finish;
            job();
        };
        pool.schedule(job).unwrap();
        assert_eq!(read(rows), (vec![0, 1, 2], None));
        done.wait();
    });
}

/// Fails if `Pool::free_permit` does not look for an owed search.
#[test]
fn a_job_runs_in_the_place_of_a_producer_whose_reader_has_stalled() {
    check(2, || {
        let pool = elastic(1);
        let _rows = hop::produce(&pool, |out| (0..3).try_for_each(|n| out.send(n)));
        run_job(&pool);
    });
}

/// Fails without the fence in `Pool::submit`, or the fence or the look in `give_up_search`.
#[test]
fn a_job_finds_a_loop_on_a_runtime_as_the_last_one_ends() {
    check(3, || {
        let pool = schedulers::from_handle(tokio::runtime::Handle::current());
        run_job(&pool);
        run_job(&pool);
    });
}
