//! The same jobs with nothing watching, with metrics, with a hook and with a watchdog.

use std::hint::black_box;
use std::time::Duration;

use futures::future::join_all;
use tokio_flux::schedulers::{self, Builder, Executor, Job};
use tokio_flux::{Error, Mono, Scheduler};

use crate::harness::Workload;
use crate::schedule::submit_all;

const CALLERS: u64 = 16;
const CALLS: u64 = 3_200;

/// Has `add` make a contender of each variant of the scheduler that `builder` begins.
fn variants<K>(
    builder: fn() -> Builder<K>,
    build: fn(Builder<K>) -> Result<Scheduler, Error>,
    add: fn(Workload, &'static str, Scheduler) -> Workload,
) -> Workload {
    let limit = Duration::from_secs(1);
    let hooked = builder().on_schedule_hook("empty", |_| |run| run.run());
    let watched = builder().watchdog(limit, |blocked| eprintln!("{blocked}"));
    let variants = [
        ("nothing on", builder()),
        ("  the same again", builder()),
        ("  metrics", builder().metrics()),
        ("  an empty hook", hooked),
        ("  a watchdog", watched),
    ];
    let add = |all, (name, builder)| add(all, name, build(builder).unwrap());
    variants.into_iter().fold(Workload::default(), add)
}

fn schedule(all: Workload, name: &'static str, pool: Scheduler) -> Workload {
    all.with(name, move || {
        submit_all(|count| drop(pool.schedule(|| count.tick()).unwrap()))
    })
}

pub(crate) fn parallel() -> Workload {
    let builder = || schedulers::new_parallel("observed");
    variants(builder, |builder| builder.build(), schedule)
}

pub(crate) fn single() -> Workload {
    let builder = || schedulers::new_single("observed");
    variants(builder, |builder| builder.build(), schedule)
}

pub(crate) fn worker() -> Workload {
    let builder = || schedulers::new_parallel("observed");
    let add = |all: Workload, name, pool: Scheduler| {
        let worker = pool.create_worker();
        all.with(name, move || {
            submit_all(|count| drop(worker.schedule(|| count.tick()).unwrap()))
        })
    };
    variants(builder, |builder| builder.build(), add)
}

pub(crate) fn offload() -> Workload {
    async fn caller(pool: Scheduler) {
        for n in 0..CALLS {
            let job = Mono::from_supplier(move || black_box(n)).subscribe_on(&pool);
            assert_eq!(job.await.unwrap(), n);
        }
    }
    async fn callers(pool: Scheduler) -> u64 {
        let callers = (0..CALLERS).map(|_| tokio::spawn(caller(pool.clone())));
        join_all(callers).await.into_iter().for_each(Result::unwrap);
        CALLERS * CALLS
    }
    let builder = || schedulers::new_bounded_elastic("observed");
    let add =
        |all: Workload, name, pool: Scheduler| all.with_task(name, move || callers(pool.clone()));
    variants(builder, |builder| builder.build(), add)
}

/// With no second thread there is little noise, and no added work can hide on another core.
pub(crate) fn inline() -> Workload {
    struct Inline;

    impl Executor for Inline {
        fn execute(&self, job: Job) {
            job.run();
        }

        fn parallelism(&self) -> usize {
            1
        }
    }
    let builder = || schedulers::new_from_executor("observed", Inline);
    variants(builder, |builder| builder.build(), schedule)
}
