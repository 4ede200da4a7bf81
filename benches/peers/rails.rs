//! The sum of a CPU-bound function of each item, on every core.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Instant;

use futures::{StreamExt, stream};
use rayon::prelude::*;
use tokio_flux::{Flux, schedulers};

use crate::harness::{Workload, read};

/// How many rounds of [`spin`] take a microsecond here.
static ROUNDS_PER_MICRO: LazyLock<u64> = LazyLock::new(|| {
    const ROUNDS: u64 = 1_000_000;
    let time = |_| {
        let start = Instant::now();
        spin(ROUNDS);
        start.elapsed()
    };
    ROUNDS * 1000 / (0..20).map(time).min().unwrap().as_nanos() as u64
});

/// Gives 1, after a chain of multiplications.
#[inline(never)]
fn spin(rounds: u64) -> u64 {
    let step = |state: u64, _| (state ^ (state >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    black_box((0..rounds).fold(black_box(1), step));
    1
}

pub(crate) fn work(micros: u64) -> Workload {
    let (items, rounds) = (100_000 / micros, micros * *ROUNDS_PER_MICRO);
    let rails = move || {
        Flux::range(0, items)
            .parallel()
            .run_on(schedulers::parallel())
            .map(move |_| spin(rounds))
    };
    let tasks = move |at_once| {
        let tasks = stream::iter(0..items).map(move |_| tokio::spawn(async move { spin(rounds) }));
        tasks
            .buffer_unordered(at_once)
            .fold(0, async |sum, n| sum + n.unwrap())
    };
    let cores = rails().parallelism();
    Workload::default()
        .with_task("reduce, .await", move || async move {
            rails().reduce(|a, b| a + b).await.unwrap().unwrap()
        })
        .with_task("  from_iter", move || async move {
            let rails = Flux::from_iter(0..items)
                .parallel()
                .run_on(schedulers::parallel());
            rails
                .map(move |_| spin(rounds))
                .reduce(|a, b| a + b)
                .await
                .unwrap()
                .unwrap()
        })
        .with_task("  sequential, Stream", move || read(rails().sequential()))
        .with("rayon par_iter", move || {
            (0..items)
                .into_par_iter()
                .map(|_| spin(rounds))
                .sum::<u64>()
        })
        .with_task("tasks, 256 unordered", move || tasks(256))
        .with_task("tasks, one a core", move || tasks(cores))
}
