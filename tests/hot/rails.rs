//! Parallel rails.

use futures::StreamExt;
use tokio_flux::test::{PublisherProbe, StepVerifier};
use tokio_flux::{ErrorKind, Flux, schedulers};

use crate::support::*;

#[test]
fn every_way_back_has_each_value_once() {
    run_threaded(async || {
        for (rails, count) in [(1, 500), (3, 0), (3, 1), (3, 5000), (100, 500)] {
            let source = Flux::range(0, count).map(|n| n).parallel_with(rails);
            let rails = source.run_on(schedulers::parallel()).map(|n| {
                assert_eq!(here(), "parallel");
                n
            });
            let merged = rails.clone().sequential().collect_sorted_list();
            assert_eq!(merged.await.unwrap(), upto(count));
            assert_eq!(values(rails.clone().ordered(i32::cmp)).await, upto(count));
            assert_eq!(values(rails.clone().sorted(i32::cmp)).await, upto(count));
            let groups = rails.clone().groups().flat_map(|(_, rail)| rail);
            assert_eq!(groups.collect_sorted_list().await.unwrap(), upto(count));
            let sum = rails.reduce(|a, b| a + b).await.unwrap();
            assert_eq!(sum, (0..count).reduce(|a, b| a + b));
        }
    });
}

#[test]
fn a_number_of_rails_out_of_range_is_refused() {
    for rails in [0, 4097, usize::MAX] {
        let merged = Flux::just(1).parallel_with(rails).sequential();
        StepVerifier::create(merged).verify_error(ErrorKind::Invalid);
    }
}

#[test]
fn a_blocked_rail_keeps_only_the_value_that_it_has() {
    run(async || {
        let parallel = schedulers::new_parallel("pool").threads(2).build().unwrap();
        for pool in [elastic("pool", 2), parallel] {
            let gate = Gate::default();
            let rails = Flux::range(0, 1000).parallel_with(2).run_on(pool);
            let mut merged = rails.map(gate.block_at(0)).sequential().into_stream();
            assert_eq!(merged.by_ref().take(999).count().await, 999);
            gate.open();
            assert_eq!(values(merged).await, [0]);
        }
    });
}

#[test]
fn ordered_waits_for_a_blocked_rail_while_the_other_goes_on() {
    run(async || {
        let (gate, done) = (Gate::default(), Counter::default());
        let rails = Flux::range(0, 5000).parallel_with(2);
        let rails = rails.run_on(elastic("pool", 2)).map(gate.block_at(0));
        let even = rails.map(done.tap()).filter(|n| n % 2 == 0);
        let ordered = even.ordered(i32::cmp).collect_list().spawn();
        done.reaches(200).await;
        gate.open();
        assert!(ordered.await.unwrap().into_iter().eq((0..5000).step_by(2)));
    });
}

#[test]
fn a_panic_on_one_rail_ends_the_flux_while_another_is_blocked() {
    run(async || {
        let (gate, source) = (Gate::default(), PublisherProbe::of(Flux::from_iter(0..)));
        let rails = source.flux().parallel_with(2).run_on(elastic("pool", 2));
        let broken = rails.map(gate.block_at(0)).map(|n| assert_ne!(n, 500));
        assert_eq!(kind(broken.then().await), ErrorKind::Panicked);
        until(|| source.was_cancelled()).await;
        gate.open();
    });
}

#[test]
fn an_upstream_error_follows_the_values_that_were_dealt() {
    run(async || {
        let rails = fails_after(500).parallel_with(3).run_on(elastic("pool", 3));
        let failed = (upto(500), Some(ErrorKind::Failed));
        assert_eq!(signals(rails.clone().ordered(i32::cmp)).await, failed);
        let (mut seen, ending) = signals(rails.sequential()).await;
        seen.sort();
        assert_eq!((seen, ending), failed);
    });
}

#[test]
fn an_upstream_error_is_no_completion_to_the_rails() {
    let failures = Counter::default();
    let count = failures.clone();
    let rails = fails_after(5).parallel_with(2);
    let lists = rails.clone().do_on_error(move |_| _ = count.bump());
    let script = StepVerifier::create(lists.collect::<Vec<_>>().sequential());
    let outcome = script.expect_error_message("broken");
    outcome.verify_then_assert_that().has_not_dropped_errors();
    assert_eq!(failures.get(), 2);
    StepVerifier::create(rails.sorted(i32::cmp)).verify_error_message("broken");
}

#[test]
fn cancelling_is_no_completion_to_a_rail_that_is_at_work() {
    run(async || {
        let (gate, sums, pool) = (Gate::default(), Counter::default(), elastic("pool", 1));
        let (source, block) = (Flux::range(0, 1).concat_with(Flux::never()), gate.blocker());
        let rail = source.parallel_with(1).run_on(&pool);
        let sum = rail.fold_rails(|| (), move |(), _| block()).map(sums.tap());
        let running = crate::joined(sum.sequential());
        gate.reached().await;
        drop(running);
        gate.open();
        idle(&pool).await;
        assert_eq!(sums.get(), 0);
    });
}

#[test]
fn a_slow_reader_slows_the_source() {
    let made = Counter::default();
    let rails = Flux::from_iter(0..).map(made.tap()).parallel_with(2);
    StepVerifier::with_virtual_time(|| {
        rails.run_on(schedulers::parallel()).map(|n| n).sequential()
    })
    .expect_next_count(1)
    .then_pause(HOUR)
    .then_cancel()
    .verify();
    assert!(made.get() < 1200, "{} were made", made.get());
}

/// The source gives way within a rail's poll, and is then ready when that is polled again.
#[test]
fn ordered_rails_with_no_threads_of_their_own_finish() {
    run_paused(async || {
        for rails in [1, 3] {
            let ordered = Flux::range(0, 30_000)
                .parallel_with(rails)
                .ordered(i32::cmp);
            let count = tokio::spawn(ordered.count());
            let count = tokio::time::timeout(HOUR, count).await;
            assert_eq!(count.unwrap().unwrap().unwrap(), 30_000);
        }
    });
}
