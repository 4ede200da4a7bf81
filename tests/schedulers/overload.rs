//! More work than there is room for, and callers that give up.

use tokio_flux::{ErrorKind, Mono};

use crate::support::*;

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
