//! More work than there is room for, and callers that give up.

use std::sync::mpsc;
use std::time::Duration;

use futures::FutureExt;
use tokio_flux::{Confined, Error, ErrorKind, Flux, Mono, Scheduler};

use crate::rush::{Visit, rush};
use crate::support::*;

const JOB: Duration = ms(20);
const RUSH: Duration = ms(3000);

/// Callers come at random for a [`RUSH`], at `load` times the pool's capacity. Returns them, and the
/// share of that capacity that was answered in time meanwhile.
fn overload(
    pool: &Scheduler,
    threads: usize,
    load: f64,
    timeout: fn(usize) -> Option<Duration>,
) -> (Vec<Visit>, f64) {
    let capacity = threads as f64 * RUSH.div_duration_f64(JOB);
    let mut random = fastrand::Rng::with_seed(14);
    let mut times: Vec<_> = (0..(capacity * load) as usize)
        .map(|_| RUSH.mul_f64(random.f64()))
        .collect();
    times.sort();
    let visit = |(n, came)| Visit::new(came, timeout(n));
    let mut visits: Vec<_> = times.into_iter().enumerate().map(visit).collect();
    rush(pool, threads, JOB, &mut visits);
    let answers = visits.iter().filter_map(|visit| visit.answered);
    let share = answers.filter(|&time| time <= RUSH).count() as f64 / capacity;
    (visits, share)
}

/// Eight threads, jobs of 20 ms, a timeout of 200 ms, and four times the work that they can do.
#[test]
fn an_overloaded_pool_answers_most_of_its_capacity_in_time() {
    each(UNORDERED, |rig| {
        let (_, share) = overload(&rig.pool(8), 8, 4.0, |_| Some(ms(200)));
        assert!(share >= 0.8, "{share}");
    });
}

#[test]
fn it_does_so_at_any_size_load_or_mix_of_timeouts() {
    let timeouts: [fn(usize) -> Option<Duration>; 3] = [
        |_| Some(ms(200)),
        |n| Some(ms([100, 600][n % 2])),
        |n| Some(ms(100 + n as u64 * 37 % 200)),
    ];
    for (threads, load) in [(1, 4.0), (2, 1.3), (2, 20.0)] {
        for timeout in timeouts {
            let pool = Rig::new(Kind::Elastic, false).pool(threads);
            let (_, share) = overload(&pool, threads, load, timeout);
            assert!(share >= 0.8, "{share} on {threads} at {load}");
        }
    }
}

#[test]
fn a_confined_value_does_so_too() {
    let values = Confined::new("values", 2, || Ok::<_, Error>(())).unwrap();
    let (_, share) = overload(values.scheduler(), 2, 4.0, |_| Some(ms(200)));
    assert!(share >= 0.8, "{share}");
}

/// The jobs with no deadline take half of the capacity by themselves.
#[test]
fn overload_starves_no_job_that_has_no_deadline() {
    each(UNORDERED, |rig| {
        let timeout = |n| (n % 8 != 0).then_some(ms(200));
        let (visits, share) = overload(&rig.pool(8), 8, 4.0, timeout);
        assert!(share >= 0.8, "{share}");
        let patient = visits.iter().filter(|visit| visit.timeout.is_none());
        let waits = patient.map(|visit| visit.answered.unwrap() - visit.came);
        let longest = waits.max().unwrap();
        assert!(longest < ms(600), "{longest:?}");
    });
}

#[test]
fn single_keeps_its_order_under_overload() {
    let pool = Rig::new(Kind::Single, false).pool(1);
    let (visits, _) = overload(&pool, 1, 4.0, |n| (n % 8 != 0).then_some(ms(200)));
    let answers: Vec<_> = visits.iter().filter_map(|visit| visit.answered).collect();
    assert!(answers.len() >= visits.len() / 8 && answers.is_sorted());
}

/// Cancelling the oldest job makes the pool serve the newest, which shows in the direct tasks.
#[test]
fn a_worker_keeps_its_order_under_overload() {
    each(UNORDERED, |rig| {
        let pool = rig.pool(1);
        let (worker, gate) = (pool.create_worker(), occupy(&pool));
        let (sender, order) = mpsc::channel();
        let task = |n: usize| {
            let sender = sender.clone();
            move || sender.send(n).unwrap()
        };
        pool.schedule(|| ()).unwrap().dispose();
        for n in 0..5 {
            worker.schedule(task(n)).unwrap();
            pool.schedule(task(10 + n)).unwrap();
        }
        drop(gate);
        let (in_line, direct): (Vec<_>, Vec<_>) =
            (0..10).map(|_| recv(&order)).partition(|&n| n < 10);
        assert_eq!(in_line, [0, 1, 2, 3, 4]);
        assert_eq!(direct, [14, 13, 12, 11, 10]);
    });
}

/// Each value outlasts the stream's turn, after which the stream is the newest in the queue.
#[test]
fn a_stream_that_gives_way_under_overload_does_not_take_its_thread_back() {
    each(UNORDERED, |rig| {
        let pool = rig.pool(1);
        let (gate, (sender, order)) = (occupy(&pool), mpsc::channel());
        pool.schedule(|| ()).unwrap().dispose();
        let job = sender.clone();
        pool.schedule(move || job.send("job").unwrap()).unwrap();
        let slow = move |_| {
            std::thread::sleep(ms(2));
            let _ = sender.send("value");
        };
        let stream = Flux::from_iter(0..10).map(slow).subscribe_on(&pool);
        let mut count = Box::pin(stream.count());
        assert!(count.as_mut().now_or_never().is_none());
        drop(gate);
        assert!((0..5).any(|_| recv(&order) == "job"));
    });
}

/// Waves of 300 callers meet a queue of 100, and all give up.
#[test]
fn the_queue_stays_bounded_and_abandoned_jobs_never_start() {
    each(ALL, |rig| {
        let (pool, probe) = (rig.limited(1, Limits::queue(100)), Probe::default());
        let gate = occupy(&pool);
        for _ in 0..20 {
            let mut calls: Vec<_> = (0..300).map(|_| call(&pool, probe.task())).collect();
            assert_eq!((pool.stats().queued, probe.alive()), (100, 100));
            for refused in calls.drain(100..) {
                assert_eq!(failure(refused.wait()), ErrorKind::Rejected);
            }
            drop(calls);
            assert_eq!((pool.stats().queued, probe.alive()), (0, 0));
        }
        drop(gate);
        call(&pool, || ()).wait().unwrap();
        assert_eq!(probe.runs(), 0);
    });
}

/// Fifty calls time out on two threads, while the jobs that started run on.
#[test]
fn jobs_whose_callers_timed_out_still_count_against_the_limit() {
    each(ALL, |rig| {
        let threads = rig.up_to(2);
        let (pool, overlap) = (rig.pool(threads), Overlap::default());
        let mut gates = Vec::new();
        // On a slow machine, a call may time out before even a free thread has taken its job.
        while gates.len() < 50 || overlap.most() < threads {
            let ((gate, job), overlap) = (Gate::new(), overlap.clone());
            let slow = Mono::from_supplier(move || overlap.during(job)).subscribe_on(&pool);
            assert_eq!(failure(slow.timeout(ms(1)).block()), ErrorKind::Timeout);
            gates.push(gate);
        }
        assert_eq!((pool.stats().busy, pool.stats().queued), (threads, 0));
        drop(gates);
        until_quiet(&pool);
        assert_eq!(overlap.most(), threads);
    });
}

#[test]
fn every_gauge_returns_to_zero() {
    each(ALL, |rig| {
        let threads = rig.up_to(2);
        let pool = rig.limited(threads, Limits::queue(STORM_QUEUE));
        storm(&pool, threads);
        assert_eq!(pool.stats().idle, pool.stats().live);
        // No slot has been lost or gained.
        fill_and_overflow(&pool, threads, &Probe::default());
    });
}
