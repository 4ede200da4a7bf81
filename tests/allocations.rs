//! How often the hot paths allocate.
//!
//! The count is the whole process's, so that it covers the schedulers' threads. The tests take turns,
//! and each does so much work that starting a pipeline, a thread or the next test rounds to nothing.

use std::alloc::System;
use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::TryStreamExt;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tokio::runtime::Builder;
use tokio::task::yield_now;
use tokio_flux::types::Subscriber;
use tokio_flux::{Error, Flux, Mono, Publisher, schedulers};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ITEMS: u64 = 20_000;
const LIMIT: Duration = Duration::from_secs(600);

/// A test's turn to count. It outlasts a failed assertion, whose backtrace allocates.
struct Counter {
    _turn: MutexGuard<'static, ()>,
}

impl Counter {
    fn take_turn() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Self { _turn }
    }

    /// The allocations of `work` for each of [`ITEMS`], to one decimal place.
    fn for_an_item(&self, work: impl Future<Output = ()>) -> f64 {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let region = Region::new(ALLOCATOR);
        runtime.block_on(work);
        let change = region.change();
        let each = (change.allocations + change.reallocations) as f64 / ITEMS as f64;
        (each * 10.0).round() / 10.0
    }

    /// For each value of `flux`, read as a stream.
    fn for_a_value(&self, flux: Flux<u64, impl Publisher<Item = u64>>) -> f64 {
        self.for_an_item(async {
            let count = flux.try_fold(0, |count, _| async move { Ok(count + 1) });
            assert_eq!(count.await.unwrap(), ITEMS);
        })
    }

    /// For building and awaiting a Mono that gives its argument.
    fn for_a_mono<P: Publisher<Item = u64>>(&self, make: impl Fn(u64) -> Mono<u64, P>) -> f64 {
        self.for_an_item(async {
            for n in 0..ITEMS {
                assert_eq!(make(n).await.unwrap(), n);
            }
        })
    }
}

fn numbers() -> Flux<u64, impl Publisher<Item = u64> + Clone> {
    Flux::range(0, ITEMS)
}

fn offloaded(n: u64) -> Mono<u64, impl Publisher<Item = u64> + Clone> {
    Mono::blocking(move || Ok::<_, Error>(n))
}

#[test]
fn the_count_covers_other_threads() {
    let count = Counter::take_turn();
    let boxing = numbers().map(|n| *black_box(Box::new(n)));
    assert_eq!(
        count.for_a_value(boxing.subscribe_on(schedulers::single())),
        1.0
    );
}

#[test]
fn synchronous_operators_allocate_nothing_for_a_value() {
    let count = Counter::take_turn();
    let chain = numbers()
        .map(|n| n + 1)
        .filter(|n| *n > 0)
        .try_map(Ok::<_, Error>)
        .scan_first(|sum, n| sum + n)
        .distinct_until_changed()
        .do_on_next(|_| {})
        .take(ITEMS as usize);
    assert_eq!(count.for_a_value(chain.clone()), 0.0);
    assert_eq!(count.for_a_value(chain.boxed().map(|n| n).boxed()), 0.0);
}

#[test]
fn a_subscriber_allocates_nothing_for_a_value() {
    let count = Counter::take_turn();
    let each = count.for_an_item(async {
        let (done, completed) = tokio::sync::oneshot::channel();
        numbers().subscribe_with(Subscriber::new().on_complete(|| done.send(()).unwrap()));
        completed.await.unwrap();
    });
    assert_eq!(each, 0.0);
}

#[test]
fn a_hop_allocates_nothing_for_a_value() {
    let count = Counter::take_turn();
    for scheduler in [
        schedulers::single(),
        schedulers::parallel(),
        schedulers::bounded_elastic(),
    ] {
        let there = numbers().map(|n| n + 1).subscribe_on(&scheduler);
        assert_eq!(count.for_a_value(there), 0.0, "{}", scheduler.name());
        let twice = numbers().map(|n| n + 1).publish_on(&scheduler).map(|n| n);
        assert_eq!(count.for_a_value(twice), 0.0, "{}", scheduler.name());
    }
}

#[test]
fn a_blocking_producer_allocates_nothing_for_a_value() {
    let count = Counter::take_turn();
    let flux = Flux::blocking(|out| (0..ITEMS).try_for_each(|n| out.send(n)));
    assert_eq!(count.for_a_value(flux), 0.0);
}

#[test]
fn a_timeout_allocates_nothing_for_a_value() {
    let count = Counter::take_turn();
    assert_eq!(count.for_a_value(numbers().timeout(LIMIT)), 0.0);
    let waiting = numbers().map_async(|n| async move {
        yield_now().await;
        n
    });
    assert_eq!(count.for_a_value(waiting.timeout(LIMIT)), 0.0);
}

#[test]
fn a_ready_inner_allocates_nothing() {
    let count = Counter::take_turn();
    assert_eq!(count.for_a_value(numbers().flat_map(Mono::just)), 0.0);
    let one = |n| Flux::from_iter([n]);
    assert_eq!(count.for_a_value(numbers().concat_map(one)), 0.0);
}

#[test]
fn a_ready_mono_allocates_nothing() {
    let count = Counter::take_turn();
    assert_eq!(count.for_a_mono(|n| Mono::just(n).map(|n| n)), 0.0);
}

#[test]
fn a_boxed_mono_allocates_once() {
    let count = Counter::take_turn();
    let boxed = |n| Mono::just(n).map(|n| n).boxed();
    assert_eq!(count.for_a_mono(boxed), 1.0);
    assert_eq!(count.for_a_value(numbers().flat_map(boxed)), 1.0);
    let future = |n| Mono::from_async(move || async move { Ok::<_, Error>(n) });
    assert_eq!(count.for_a_mono(|n| future(n).boxed()), 1.0);
}

#[test]
fn an_offloaded_mono_allocates_at_most_twice() {
    let count = Counter::take_turn();
    for each in [
        count.for_a_mono(offloaded),
        count.for_a_mono(|n| offloaded(n).map(|n| n)),
        count.for_a_mono(|n| offloaded(n).boxed()),
    ] {
        assert!(each <= 2.0, "{each}");
    }
}
