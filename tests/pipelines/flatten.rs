//! `flat_map` and its kin: order, concurrency and errors.

use std::sync::{Arc, Barrier};

use futures::StreamExt;
use tokio::time::Instant;
use tokio_flux::ErrorKind::Failed;
use tokio_flux::{Flux, Mono};

use crate::support::*;

fn delayed(millis: i32) -> Mono<i32> {
    after(millis as u64, millis)
}

async fn timed(flux: Flux<i32>) -> (Vec<i32>, u128) {
    let start = Instant::now();
    (values(flux).await, start.elapsed().as_millis())
}

#[test]
fn each_flatten_has_its_own_order_and_overlap() {
    run_paused(async || {
        let src = || Flux::from_iter([30, 10, 15]);
        for (flux, order, millis) in [
            (src().flat_map(delayed).boxed(), [10, 15, 30], 30),
            (src().flat_map_with(2, delayed).boxed(), [10, 15, 30], 30),
            (src().flat_map_with(1, delayed).boxed(), [30, 10, 15], 55),
            (src().flat_map_sequential(delayed).boxed(), [30, 10, 15], 30),
            (
                src().flat_map_sequential_with(2, delayed).boxed(),
                [30, 10, 15],
                45,
            ),
            (src().concat_map(delayed).boxed(), [30, 10, 15], 55),
        ] {
            assert_eq!(timed(flux).await, (order.to_vec(), millis));
        }
    });
}

#[test]
fn flat_map_runs_256_inners_at_once() {
    run_paused(async || {
        for (count, millis) in [(256, 10), (257, 20)] {
            let flat = Flux::range(0, count).flat_map(|n| after(10, n));
            assert_eq!(timed(flat.boxed()).await.1, millis);
        }
    });
}

/// Inner number `n` has `n % 5 * 20` values, and is ready, waits or is placed.
#[test]
fn mixed_inners_lose_nothing_and_keep_their_order() {
    each_pool(async |pool| {
        let expected: Vec<_> = (0..30)
            .flat_map(|n| n * 100..n * 100 + n % 5 * 20)
            .collect();
        let placed = pool.clone();
        let inner = move |n: i32| {
            let numbers = Flux::range(n * 100, n % 5 * 20);
            match n % 3 {
                0 => numbers.boxed(),
                1 => numbers.concat_map(soon).boxed(),
                _ => numbers.map(|n| n).subscribe_on(&placed).boxed(),
            }
        };
        let src = Flux::range(0, 30);
        for src in [src.clone().boxed(), src.publish_on(&pool).boxed()] {
            assert_eq!(
                values(src.clone().concat_map(inner.clone())).await,
                expected
            );
            let sequential = src.clone().flat_map_sequential_with(4, inner.clone());
            assert_eq!(values(sequential).await, expected);
            let mut mixed = values(src.flat_map_with(4, inner.clone())).await;
            mixed.sort_by_key(|n| n / 100);
            assert_eq!(mixed, expected);
        }
    });
}

#[test]
fn an_error_cancels_the_other_inners() {
    run(async || {
        let cancels = Counter::default();
        let count = cancels.tap();
        let never = Flux::never()
            .do_finally(move |signal| _ = count(signal))
            .boxed();
        let failing = soon(0).flat_map_many(fails_after).boxed();
        let inners = Flux::from_iter([never.clone(), failing, never]);
        let flat = inners.clone().flat_map(|inner| inner).boxed();
        let mut held = Vec::new();
        for flux in [flat, inners.flat_map_sequential(|inner| inner).boxed()] {
            let mut stream = flux.into_stream();
            assert_eq!(kind(stream.next().await.unwrap()), Failed);
            held.push(stream);
        }
        cancels.reaches(4).await;
    });
}

#[test]
fn an_inners_values_come_before_its_error() {
    run(async || {
        for count in [1, 32, 33, 100] {
            for inner in [
                fails_after(count),
                fails_after(count).concat_map(soon).boxed(),
            ] {
                let outer = || Flux::just(inner.clone());
                let expected = (upto(count), Some(Failed));
                assert_eq!(signals(outer().flat_map(|inner| inner)).await, expected);
                assert_eq!(
                    signals(outer().flat_map_sequential(|inner| inner)).await,
                    expected
                );
                assert_eq!(signals(outer().concat_map(|inner| inner)).await, expected);
            }
        }
    });
}

/// Each call waits for three others, on a pool that could run eight.
#[test]
fn map_on_runs_as_many_calls_at_once_as_it_is_told() {
    run(async || {
        let (barrier, started) = (Arc::new(Barrier::new(4)), Counter::default());
        let start = started.tap();
        let mapped = Flux::range(0, 40).map_on(elastic("pool", 8), 4, move |n| {
            start(());
            barrier.wait();
            n
        });
        let within = |n: &i32| assert!(started.get() <= *n as usize + 5);
        let read = mapped
            .into_stream()
            .inspect(|n| within(n.as_ref().unwrap()));
        assert_eq!(values(read).await, upto(40));
    });
}

/// The first call returns only after the second has failed.
#[test]
fn try_map_on_gives_an_error_in_its_turn() {
    run(async || {
        let gate = Gate::default();
        let block = gate.block_at(0);
        let mapped = Flux::range(0, 9).try_map_on(elastic("pool", 2), 2, move |n| {
            if n == 1 {
                gate.open();
                return Err("broken");
            }
            Ok(block(n))
        });
        assert_eq!(signals(mapped).await, (vec![0], Some(Failed)));
    });
}

#[test]
fn map_on_gives_its_results_before_an_upstream_error() {
    each_pool(async |pool| {
        let mapped = fails_after(20).map_on(&pool, 8, |n| n);
        assert_eq!(signals(mapped).await, (upto(20), Some(Failed)));
    });
}

#[test]
fn a_busy_inner_does_not_starve_a_placed_one() {
    run_paused(async || {
        let placed = after(5, 1).publish_on(single("pool")).map(|n| -n).flux();
        let busy = Flux::from_iter(0..).delay_subscription(ms(1));
        let inners = Flux::from_iter([placed.boxed(), busy.boxed()]);
        let mut merged = inners.flat_map(|inner| inner).into_stream();
        for _ in 0..1_000 {
            if merged.next().await.unwrap().unwrap() == -1 {
                return;
            }
            tokio::time::sleep(ms(1)).await;
        }
        panic!("the placed inner's value never came");
    });
}
