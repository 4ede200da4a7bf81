//! A great deal of work, with every outcome.

use std::thread;

use tokio_flux::Scheduler;

use super::{Probe, call, fail, occupy, until_quiet};

/// The `max_queued` that a scheduler needs for these.
pub(crate) const STORM_QUEUE: usize = 64;

/// Fills the threads and the queue, and is then refused 1,000 times.
pub(crate) fn fill_and_overflow(pool: &Scheduler, threads: usize, probe: &Probe) {
    let _gates: Vec<_> = (0..threads).map(|_| occupy(pool)).collect();
    let tries = (0..STORM_QUEUE + 1000).map(|_| pool.schedule(probe.task()));
    assert_eq!(tries.filter(Result::is_err).count(), 1000);
}

/// 1,000 rejections, then 100,000 jobs that succeed, panic, are cancelled or are refused.
///
/// Returns how many tasks it submitted, once all have ended.
pub(crate) fn storm(pool: &Scheduler, threads: usize) -> usize {
    let (probe, worker) = (Probe::default(), pool.create_worker());
    fill_and_overflow(pool, threads, &probe);
    for n in 0..100_000 {
        let accepted = match n % 5 {
            0 => pool.schedule(probe.task()).map(drop),
            1 => pool.schedule(probe.task()).map(|task| task.dispose()),
            2 => worker.schedule(probe.task()).map(|task| task.dispose()),
            3 => worker.schedule(probe.task()).map(drop),
            _ => {
                drop(call(pool, probe.task()));
                Ok(())
            }
        };
        if accepted.is_err() {
            thread::yield_now();
        }
        if n % 100 == 0 {
            assert!(call(pool, fail).wait().is_err());
        }
    }
    until_quiet(pool);
    assert_eq!(probe.alive(), 0);
    threads + STORM_QUEUE + 1000 + 101_000
}
