//! A job never waits while a thread could run it, and nothing deadlocks.

use std::sync::{Arc, Barrier, mpsc};
use std::time::Instant;
use std::{hint, thread};

use futures::executor::block_on_stream;
use tokio::runtime::Handle;
use tokio_flux::sinks::{self, Refusal};
use tokio_flux::{BoxError, ErrorKind, Flux, Mono, Scheduler};

use crate::support::*;

/// Submits `jobs` jobs that each wait for all the others, and then send.
fn meet(pool: &Scheduler, jobs: usize, met: &mpsc::Sender<()>) {
    let barrier = Arc::new(Barrier::new(jobs));
    for _ in 0..jobs {
        let (barrier, met) = (Arc::clone(&barrier), met.clone());
        let job = move || {
            barrier.wait();
            let _ = met.send(());
        };
        pool.schedule(job).unwrap();
    }
}

/// Two threads get a long job, a shorter one and two that take no time.
#[test]
fn short_jobs_do_not_wait_behind_a_long_one() {
    each(MULTI_THREADED, |rig| {
        let (pool, short) = (rig.pool(2), Probe::default());
        let [_long, shorter] = [(); 2].map(|()| {
            let (gate, job) = Gate::new();
            pool.schedule(job).unwrap();
            gate
        });
        pool.schedule(short.task()).unwrap();
        pool.create_worker().schedule(short.task()).unwrap();
        shorter.until_entered();
        drop(shorter);
        assert_eq!(short.final_runs(), 2);
    });
}

/// N jobs meet at a barrier on a pool of N, for many rounds.
#[test]
fn no_wake_up_is_lost() {
    each(MULTI_THREADED, |rig| {
        for threads in [2, 3, 8] {
            let (pool, (sender, met)) = (rig.pool(threads), mpsc::channel());
            for _ in 0..300 {
                meet(&pool, threads, &sender);
                (0..threads).for_each(|_| recv(&met));
            }
        }
    });
}

/// A job works for a while, and as its last act submits two that need both threads.
#[test]
fn a_thread_that_has_finished_a_long_job_is_free_for_the_next() {
    each(MULTI_THREADED, |rig| {
        let (pool, (sender, met)) = (rig.pool(2), mpsc::channel());
        for _ in 0..50 {
            let (same, sender) = (pool.clone(), sender.clone());
            let parent = move || {
                thread::sleep(ms(2));
                meet(&same, 2, &sender);
            };
            pool.schedule(parent).unwrap();
            (0..2).for_each(|_| recv(&met));
        }
    });
}

/// A job submits another, and computes until that has run.
#[test]
fn a_job_submitted_by_a_busy_job_starts_meanwhile() {
    each_route(MULTI_THREADED, |rig| {
        let pool = rig.pool(2);
        for _ in 0..20 {
            let route = rig.route(&pool);
            let parent = call(&pool, move || {
                let (child, start) = (Probe::default(), Instant::now());
                route.schedule(child.task()).unwrap();
                while child.runs() == 0 && start.elapsed() < PATIENCE {
                    hint::spin_loop();
                }
                child.runs()
            });
            assert_eq!(parent.wait().unwrap(), 1);
        }
    });
}

/// Every thread of a pool calls `block()` on a job for the same pool.
#[test]
fn blocking_on_ones_own_pool_finishes_or_gives_a_named_error() {
    each_route(ALL, |rig| {
        for threads in [1, rig.up_to(3)] {
            let (pool, barrier) = (rig.pool(threads), Arc::new(Barrier::new(threads)));
            let (sender, results) = mpsc::channel();
            for _ in 0..threads {
                let (same, barrier, sender) = (pool.clone(), Arc::clone(&barrier), sender.clone());
                let job = move || {
                    barrier.wait();
                    let inner = Mono::from_supplier(|| 7).subscribe_on(same);
                    sender.send(inner.block()).unwrap();
                };
                rig.route(&pool).schedule(job).unwrap();
            }
            let refusal = match rig.kind {
                Kind::Elastic | Kind::Custom => ErrorKind::Rejected,
                Kind::Single | Kind::Parallel | Kind::Handle => ErrorKind::Invalid,
            };
            for result in (0..threads).map(|_| recv(&results)) {
                match result {
                    Ok(value) => assert_eq!(value, 7),
                    Err(error) => assert_eq!(error.kind(), refusal, "{error}"),
                }
            }
        }
    });
}

/// One of two threads calls `block()` on a job for the same pool, several times.
#[test]
fn blocking_on_ones_own_pool_works_while_a_thread_is_left() {
    each(&[Kind::Elastic, Kind::Custom], |rig| {
        let pool = rig.pool(2);
        for n in 0..3 {
            let inner = Mono::from_supplier(move || n).subscribe_on(&pool);
            assert_eq!(call(&pool, || inner.block()).wait().unwrap().unwrap(), n);
        }
    });
}

/// Reads a file, sleeps and spawns a task.
async fn use_tokio() -> Result<u8, BoxError> {
    tokio::fs::metadata(env!("CARGO_MANIFEST_DIR")).await?;
    tokio::time::sleep(ms(1)).await;
    Ok(tokio::spawn(async { 7 }).await?)
}

/// An async job that fills a pool of one thread and no queue uses Tokio.
#[test]
fn an_async_job_can_use_tokio_on_a_full_pool() {
    each(ALL, |rig| {
        let job = Mono::from_async(use_tokio).subscribe_on(rig.limited(1, Limits::queue(0)));
        assert_eq!(job.block().unwrap(), 7);
    });
}

/// A closure that fills a pool of one thread and no queue blocks on Tokio.
#[test]
fn a_blocking_job_can_use_tokio_on_a_full_pool() {
    fn job() -> u8 {
        Handle::current().block_on(use_tokio()).unwrap()
    }
    each_route(&[Kind::Elastic], |rig| {
        let pool = rig.limited(1, Limits::queue(0));
        assert_eq!(rig.route(&pool).run(job), 7);
    });
    each(&[Kind::Elastic, Kind::Custom], |rig| {
        let pool = rig.limited(1, Limits::queue(0));
        assert_eq!(call(&pool, job).wait().unwrap(), 7);
    });
}

/// A closure that fills a pool of one thread and no queue spawns a task that uses Tokio.
#[test]
fn a_task_can_spawn_on_a_full_pool() {
    let kinds = [Kind::Single, Kind::Parallel, Kind::Elastic, Kind::Handle];
    each_route(&kinds, |rig| {
        let route = rig.route(&rig.limited(1, Limits::queue(0)));
        let spawned = route.run(|| tokio::spawn(use_tokio()));
        assert_eq!(futures::executor::block_on(spawned).unwrap().unwrap(), 7);
    });
}

/// Nothing takes the place of a producer there, so its consumer needs a thread that is kept free.
#[test]
fn producers_leave_one_thread_of_a_users_executor_free() {
    let read = |pool: &Scheduler| {
        let rows = Flux::blocking(|out| (0..5_000).try_for_each(|n| out.send(n)));
        rows.subscribe_on(pool).publish_on(pool).map(|n| n)
    };
    let rig = Rig::new(Kind::Custom, false);
    let error = read(&rig.pool(1)).count().block().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains("cannot run Flux::blocking"));

    let pool = rig.pool(2);
    let mut first = block_on_stream(read(&pool).into_stream());
    first.next().unwrap().unwrap();
    assert_eq!(failure(read(&pool).count().block()), ErrorKind::Rejected);
    assert_eq!(first.flatten().count(), 4_999);
}

/// Nor does anything take the place of a job that waits in `blocking_send`.
#[test]
fn a_sender_is_refused_the_only_thread_of_a_users_executor() {
    let rig = Rig::new(Kind::Custom, false);
    let (pool, (sink, jobs)) = (rig.pool(1), sinks::unicast(0));
    let (arrive, arrived) = mpsc::channel();
    let (tell, refusal) = mpsc::channel();
    let send = move || {
        arrive.send(()).unwrap();
        tell.send(sink.blocking_send(7).map_err(|it| it.reason))
            .unwrap();
    };
    pool.schedule(send).unwrap();
    recv(&arrived);
    let read = Flux::defer(move || jobs).map(|n| n).subscribe_on(&pool);
    assert_eq!(read.count().block().unwrap(), 0);
    assert_eq!(recv(&refusal), Err(Refusal::WouldDeadlock));
}

/// A spare thread stands by while the jobs are short, and is needed as soon as they block.
#[test]
fn a_pool_that_was_busy_with_short_jobs_grows_when_they_block() {
    let threads = thread::available_parallelism().unwrap().get() + 4;
    let pool = Rig::new(Kind::Elastic, false).pool(threads);
    let (sender, met) = mpsc::channel();
    for _ in 0..20 {
        (0..2_000).for_each(|_| drop(pool.schedule(|| {}).unwrap()));
        meet(&pool, threads, &sender);
        (0..threads).for_each(|_| recv(&met));
    }
}
