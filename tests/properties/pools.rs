//! Random schedulers with random limits.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio::runtime::Handle;
use tokio_flux::Scheduler;
use tokio_flux::schedulers::{self, Builder, OwnsThreads};

use crate::ledger::{Gauge, Ledger};

pub(crate) struct Pool {
    pub(crate) scheduler: Scheduler,
    pub(crate) text: String,
    pub(crate) may_reject: bool,
    /// Whether a `Flux::blocking` producer may go there.
    pub(crate) takes_producers: bool,
}

#[derive(Clone, Copy, Debug)]
enum Queue {
    Default,
    Rejects(usize),
    WaitsForRoom(usize),
    Expires(Duration),
}

impl Pool {
    /// `threads` counts those that it has started and that have not ended.
    pub(crate) fn random(
        rng: &mut Rng,
        name: &str,
        home: Option<&Handle>,
        threads: &Gauge,
        ledger: &Arc<Ledger>,
    ) -> Self {
        let queue = match rng.u8(..12) {
            0 | 1 => Queue::Rejects(rng.usize(..4)),
            2 | 3 => Queue::WaitsForRoom(rng.usize(..4)),
            4 => Queue::Expires(Duration::from_millis(1)),
            _ => Queue::Default,
        };
        let (size, is_observed) = (rng.usize(1..4), rng.bool());
        let settings = Settings {
            queue,
            observer: is_observed.then_some(ledger),
            threads,
        };
        // Beside the jobs that run, as many producers may be waiting in `send`.
        let (kind, scheduler) = match (rng.u8(..10), home) {
            (0, _) => ("immediate".to_owned(), Ok(schedulers::immediate())),
            (1, Some(home)) => {
                let builder = schedulers::new_from_handle(name, home.clone());
                (
                    "from_handle".to_owned(),
                    settings
                        .apply(builder, home.metrics().num_workers())
                        .build(),
                )
            }
            (..4, _) => (
                "single".to_owned(),
                settings.own(schedulers::new_single(name), 2).build(),
            ),
            (..6, _) => {
                let builder = schedulers::new_parallel(name).threads(size);
                (
                    format!("parallel({size})"),
                    settings.own(builder, size * 2).build(),
                )
            }
            _ => {
                let ttl = Duration::from_micros(rng.choice([1, 500, 60_000_000]).unwrap());
                let builder = schedulers::new_bounded_elastic(name)
                    .max_threads(size)
                    .ttl(ttl);
                (
                    format!("elastic({size}, {ttl:?})"),
                    settings.own(builder, size * 2).build(),
                )
            }
        };
        Self {
            scheduler: scheduler.unwrap(),
            text: format!("{name} = {kind}, {queue:?}, observed: {is_observed}"),
            may_reject: matches!(queue, Queue::Rejects(_) | Queue::Expires(_)),
            // A producer that waits for room may be waiting for another of the same pipeline.
            takes_producers: !matches!(&*kind, "immediate" | "from_handle")
                && !matches!(queue, Queue::WaitsForRoom(_)),
        }
    }

    /// Whether its gauges are at zero, and each task that it was given has had one ending.
    pub(crate) fn check_quiet(&self) -> Result<(), String> {
        let stats = self.scheduler.stats();
        if (stats.busy, stats.queued) != (0, 0) {
            return Err(format!("{}: {stats:?}", self.text));
        }
        let Some(all) = self.scheduler.metrics() else {
            return Ok(());
        };
        let ended = all.completed + all.panicked + all.rejected + all.cancelled;
        if (all.scheduled_once, all.active, all.queued) != (ended, 0, 0) {
            return Err(format!(
                "{}: {ended} of {} tasks ended",
                self.text, all.scheduled_once
            ));
        }
        Ok(())
    }
}

struct Settings<'a> {
    queue: Queue,
    /// Observed tasks take another path, so only some pools have metrics and a hook.
    observer: Option<&'a Arc<Ledger>>,
    threads: &'a Gauge,
}

impl Settings<'_> {
    fn own<K: OwnsThreads>(&self, builder: Builder<K>, most_runs: usize) -> Builder<K> {
        let (started, stopped) = (self.threads.clone(), self.threads.clone());
        self.apply(builder, most_runs)
            .on_thread_start(move || _ = started.raise())
            .on_thread_stop(move || stopped.lower())
    }

    fn apply<K>(&self, builder: Builder<K>, most_runs: usize) -> Builder<K> {
        let builder = match self.queue {
            Queue::Default => builder,
            Queue::Rejects(jobs) => builder.max_queued(jobs),
            Queue::WaitsForRoom(jobs) => builder.max_queued(jobs).wait_for_room(),
            Queue::Expires(limit) => builder.max_queue_wait(limit),
        };
        let Some(ledger) = self.observer else {
            return builder;
        };
        let (ledger, runs) = (Arc::downgrade(ledger), Gauge::default());
        builder.metrics().on_schedule_hook("bound", move |_| {
            let (ledger, runs) = (ledger.clone(), runs.clone());
            move |run| {
                if let Some(ledger) = ledger.upgrade() {
                    ledger.within("jobs", &runs, most_runs, || run.run());
                }
            }
        })
    }
}
