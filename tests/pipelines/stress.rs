//! Seeded runs of random chains, which are read to the end or cancelled at a random value.

use std::sync::Arc;
use std::thread;

use fastrand::Rng;
use futures::StreamExt;
use tokio_flux::{ErrorKind, Flux, Mono, Scheduler, schedulers};

use crate::support::*;

type Item = (i32, OnDrop);

/// Adds a hop or an operator that keeps every value, in order, also before an error.
fn add_operator(flux: Flux<Item>, pool: &Scheduler, rng: &mut Rng) -> Flux<Item> {
    let period = rng.i32(20..400);
    let stumble = move |item: Item| {
        if item.0 % period == 0 {
            thread::yield_now();
        }
        item
    };
    let wait = move |item: Item| async move {
        if item.0 % period == 0 {
            tokio::task::yield_now().await;
        }
        item
    };
    match rng.u8(0..8) {
        0..3 => flux.publish_on(pool).map(stumble).boxed(),
        3 => flux.publish_on(pool).map_async(wait).boxed(),
        4 => flux.subscribe_on(pool).timeout(HOUR).boxed(),
        5 => flux.map_on(pool, rng.usize(1..9), stumble).boxed(),
        6 => flux
            .concat_map(move |item| Mono::just(item).map_async(wait))
            .boxed(),
        _ => flux.merge_with(Flux::empty()).boxed(),
    }
}

async fn run_seed(seed: u64, pools: &[Scheduler]) {
    let mut rng = Rng::with_seed(seed);
    let (made, dropped) = <(Counter, Counter)>::default();
    let count = rng.choice([0, 1, 2, 3, 128, 256, 257, 258, 700]).unwrap();
    let (source, ending) = match rng.bool() {
        true => (fails_after(count), Some(ErrorKind::Failed)),
        false => (Flux::range(0, count).boxed(), None),
    };
    // The source has been dropped, and makes no more, once its closure has let go of this.
    let (alive, drops) = (Arc::new(()), dropped.clone());
    let held = alive.clone();
    let items = source.map(made.tap()).map(move |n| {
        let _ = &held;
        (n, drops.on_drop())
    });
    let mut flux = items.boxed();
    for _ in 0..rng.u8(1..5) {
        flux = add_operator(flux, rng.choice(pools).unwrap(), &mut rng);
    }
    let numbers = flux.into_stream().map(|item| item.map(|(n, _)| n));
    if rng.bool() {
        assert_eq!(signals(numbers).await, (upto(count), ending), "seed {seed}");
    } else {
        let wanted = rng.i32(0..=count);
        assert_eq!(
            values(numbers.take(wanted as usize)).await,
            upto(wanted),
            "seed {seed}"
        );
    }
    until(|| Arc::strong_count(&alive) == 1).await;
    dropped.reaches(made.get()).await;
    assert_eq!(dropped.get(), made.get(), "seed {seed}");
}

async fn run_seeds(seeds: std::ops::Range<u64>) {
    let parallel = schedulers::new_parallel("parallel")
        .threads(2)
        .build()
        .unwrap();
    let pools = [single("single"), elastic("elastic", 3), parallel];
    for seed in seeds {
        run_seed(seed, &pools).await;
    }
    for pool in &pools {
        idle(pool).await;
    }
}

#[test]
fn hops_keep_order_and_drop_each_item_once() {
    // Each batch has its own hang guard.
    for first in (0..400).step_by(50) {
        run(async move || run_seeds(first..first + 25).await);
        run_threaded(async move || run_seeds(first + 25..first + 50).await);
    }
}
