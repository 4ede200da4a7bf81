//! An elastic pool grows by a thread for each blocked job, up to its limit, and shrinks when idle.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use tokio_flux::schedulers::{self, Stats};
use tokio_flux::{BoxError, Scheduler};

const THREADS: usize = 4;

fn main() -> Result<(), BoxError> {
    let pool = schedulers::new_bounded_elastic("pool")
        .max_threads(THREADS)
        .ttl(Duration::from_millis(500))
        .build()?;
    show("new", pool.stats());

    // Stands in for a slow call: these jobs block until `main` joins them.
    let gate = Arc::new(Barrier::new(THREADS + 1));
    for jobs in 1..=THREADS {
        let gate = Arc::clone(&gate);
        pool.schedule(move || {
            gate.wait();
        })?;
        show("a job blocks", until(&pool, |stats| stats.busy == jobs));
    }

    pool.schedule(|| {})?;
    show("one too many", pool.stats());

    gate.wait();
    let is_quiet = |stats: Stats| stats.busy == 0 && stats.queued == 0;
    show("all finished", until(&pool, is_quiet));
    show("after the TTL", until(&pool, |stats| stats.live == 0));
    Ok(())
}

/// Samples the counts, as a metrics exporter would, until they satisfy `reached`.
fn until(pool: &Scheduler, reached: impl Fn(Stats) -> bool) -> Stats {
    loop {
        let stats = pool.stats();
        if reached(stats) {
            return stats;
        }
        thread::sleep(Duration::from_millis(5));
    }
}

fn show(moment: &str, stats: Stats) {
    println!(
        "{moment:<14} live {}  busy {}  idle {}  queued {}  created {}  retired {}",
        stats.live, stats.busy, stats.idle, stats.queued, stats.created, stats.retired
    );
}
