//! Values in order, then one ending, whatever goes wrong.

use std::future::ready;

use futures::{StreamExt, poll, stream};
use tokio_flux::ErrorKind::{Disposed, Failed, Panicked};
use tokio_flux::types::Flow;
use tokio_flux::types::SignalType;
use tokio_flux::{Error, Flux, Mono, Retry, Scheduler, schedulers, sinks};

use crate::support::*;

/// Panics at the 500th value.
fn trip(n: i32) -> i32 {
    assert!(n != 499, "tripped");
    n
}

/// A thousand values through each kind of closure, which panics.
fn panicking(pool: &Scheduler) -> Vec<Flux<i32>> {
    let src = || Flux::range(0, 1000);
    vec![
        Flux::from_iter((0..1000).map(trip)).boxed(),
        Flux::from_try_iter((0..1000).map(trip).map(ok)).boxed(),
        Flux::defer(|| Flux::from_stream(stream::iter(0..1000).map(trip))).boxed(),
        src().map(trip).boxed(),
        src().try_map(|n| ok(trip(n))).boxed(),
        src().filter(|&n| trip(n) == n).boxed(),
        src().do_on_next(|&n| _ = trip(n)).boxed(),
        src().scan(0, |_, n| trip(n)).skip(1).boxed(),
        src().handle(|n| Flow::Emit(trip(n))).boxed(),
        src().take_while(|&n| trip(n) == n).boxed(),
        src().distinct_by_key(|&n| trip(n)).boxed(),
        src().switch_map(|n| Mono::just(trip(n))).boxed(),
        src().map_async(|n| ready(trip(n))).boxed(),
        src().map_async(async |n| trip(n)).boxed(),
        src().flat_map(|n| Mono::just(trip(n))).boxed(),
        src().flat_map(|n| Mono::just(n).map(trip)).boxed(),
        src().flat_map_with(1, |n| soon(n).map(trip)).boxed(),
        src().flat_map_sequential(|n| Flux::just(trip(n))).boxed(),
        src().concat_map(|n| soon(trip(n))).boxed(),
        src()
            .concat_map(|n| Mono::defer(move || Mono::just(trip(n))))
            .boxed(),
        src().map_on(pool, 8, trip).boxed(),
        src().try_map_on(pool, 8, |n| ok(trip(n))).boxed(),
        src().map(trip).merge_with(Flux::empty()).boxed(),
        src().zip_with(src().map(trip)).map(|(n, _)| n).boxed(),
    ]
}

/// A closure panics at the 500th of 1,000 values, in the reader.
#[test]
fn a_panic_follows_the_values_before_it() {
    run(async || {
        for flux in panicking(&schedulers::immediate()) {
            assert_eq!(signals(flux).await, (upto(499), Some(Panicked)));
        }
        let rows = Flux::blocking(|out| (0..1000).try_for_each(|n| out.send(trip(n))));
        assert_eq!(signals(rows).await, (upto(499), Some(Panicked)));
    });
}

/// A closure panics at the 500th of 1,000 values, on a scheduler and before a hop.
#[test]
fn a_panic_crosses_hops_in_turn_and_kills_no_thread() {
    each_pool(async |pool| {
        let thread = Mono::from_supplier(|| std::thread::current().id()).subscribe_on(&pool);
        let before = thread.clone().await.unwrap();
        for (shape, flux) in panicking(&pool).into_iter().enumerate() {
            let hops = flux.subscribe_on(&pool).publish_on(&pool).map(|n| n);
            assert_eq!(
                signals(hops).await,
                (upto(499), Some(Panicked)),
                "shape {shape}"
            );
        }
        // An elastic pool whose first thread was very late has asked for a spare.
        let (after, stats) = (thread.await.unwrap(), pool.stats());
        assert!(stats.retired == 0 && (after == before || stats.created > 1));
    });
}

async fn assert_fallback_sees_panic(mono: Mono<i32>) {
    let seen = |error: Error| {
        assert!(error.to_string().contains("tripped"), "{error}");
        Mono::just(error.kind() as i32)
    };
    assert_eq!(mono.on_error_resume(seen).await.unwrap(), Panicked as i32);
}

#[test]
fn a_fallback_sees_a_panic_in_each_closure_of_a_mono() {
    run(async || {
        let (just, failed) = (Mono::just(499), Mono::<i32>::error("broken"));
        for mono in [
            Mono::from_supplier(|| trip(499)).boxed(),
            Mono::blocking(|| ok(trip(499))).boxed(),
            Mono::from_cancellable(|_| ok(trip(499))).boxed(),
            Mono::from_async(async || ok(trip(499))).boxed(),
            Mono::defer(|| Mono::just(trip(499))).boxed(),
            just.clone().flat_map(|n| Mono::just(trip(n))).boxed(),
            just.clone()
                .filter(|&n| trip(n) == n)
                .default_if_empty(0)
                .boxed(),
            just.do_finally(|_| _ = trip(499)).boxed(),
            failed
                .clone()
                .on_error_resume(|_| Mono::just(trip(499)))
                .boxed(),
            failed
                .retry_when(Retry::max(1).filter(|_| trip(499) == 0))
                .boxed(),
            Flux::range(0, 1000).fold(0, |_, n| trip(n)).boxed(),
        ] {
            assert_fallback_sees_panic(mono).await;
        }
    });
}

#[test]
fn a_fallback_sees_a_panic_in_context_write() {
    run(async || {
        let mono = Mono::just(0).context_write(|context| context.with(trip(499)));
        assert_fallback_sees_panic(mono.boxed()).await;
    });
}

/// An item whose `Drop` panics if it is the 500th.
struct Fragile(i32);

impl Drop for Fragile {
    fn drop(&mut self) {
        trip(self.0);
    }
}

/// The 500th of 1,000 items panics when it is dropped.
#[test]
fn a_panic_in_an_items_drop_is_an_error() {
    each_pool(async |pool| {
        let items = Flux::range(0, 1000).map(Fragile).publish_on(&pool);
        let numbers = items.clone().map(|item| item.0);
        assert_eq!(signals(numbers).await, (upto(499), Some(Panicked)));
        assert_eq!(kind(items.clone().count().await), Panicked);
        assert_eq!(
            kind(items.filter(|_| false).first().map(|_| ()).await),
            Panicked
        );
    });
}

/// The reader leaves while a hop holds many items that all panic when dropped.
#[test]
fn panics_in_abandoned_items_do_not_reach_the_reader() {
    each_pool(async |pool| {
        let (gate, drops) = (Gate::default(), Counter::default());
        let counter = drops.clone();
        let numbers = Flux::range(0, 6).map(gate.block_at(0));
        let items = numbers.map(move |_| (counter.on_drop(), Fragile(499)));
        let mut stream = items.subscribe_on(&pool).into_stream();
        assert!(poll!(stream.next()).is_pending());
        gate.open();
        idle(&pool).await;
        drop(stream);
        drops.reaches(6).await;
    });
}

#[test]
fn values_in_a_hop_come_before_its_error() {
    each_pool(async |pool| {
        for count in [0, 1, 2, 255, 256, 257, 258, 1000] {
            let first = fails_after(count).subscribe_on(&pool);
            let second = first.publish_on(&pool).map(|n| n).timeout(HOUR).map(|n| n);
            assert_eq!(signals(second).await, (upto(count), Some(Failed)));
        }
    });
}

#[test]
fn a_disposed_scheduler_is_an_error_and_never_completion() {
    each_pool(async |pool| {
        let one = Flux::from_stream(stream::iter([0]).chain(stream::pending()));
        let waiting = one.subscribe_on(&pool).boxed_once();
        let busy = Flux::from_iter(0..).subscribe_on(&pool).boxed_once();
        let fed = Flux::from_iter(0..)
            .publish_on(&pool)
            .map(|n| n)
            .boxed_once();
        let mut streams = [waiting, busy, fed].map(Flux::into_stream);
        for stream in &mut streams {
            stream.next().await.unwrap().unwrap();
        }
        let mut unfed = Flux::<i32>::never()
            .timeout(HOUR)
            .publish_on(&pool)
            .map(|n| n)
            .into_stream();
        assert!(poll!(unfed.next()).is_pending());
        pool.dispose();
        for stream in streams {
            assert_eq!(signals(stream).await.1, Some(Disposed));
        }
        assert_eq!(signals(unfed).await.1, Some(Disposed));
        let late = Mono::from_supplier(|| 0).subscribe_on(&pool);
        assert_eq!(kind(late.retry(u64::MAX).await), Disposed);
    });
}

/// A pipeline outlives the runtime that first polled it, where its timer was.
#[test]
fn a_home_that_has_shut_down_is_disposed() {
    run_plain(|| {
        let delay = || after(3_600_000, 0);
        let endings = [
            delay().flux().publish_on(single("A")).map(|n| n).boxed(),
            Flux::range(0, 2).flat_map(move |_| delay()).boxed(),
            Flux::never().timeout(HOUR).boxed(),
        ]
        .map(|flux| {
            let mut stream = flux.into_stream();
            current_thread(false).block_on(async {
                assert!(poll!(stream.next()).is_pending());
                tokio::task::yield_now().await;
            });
            futures::executor::block_on(signals(stream)).1
        });
        assert_eq!(endings, [Some(Disposed); 3]);
    });
}

#[test]
fn no_inner_takes_the_turn_of_one_that_vanished_with_its_home() {
    run_plain(|| {
        let ((outer, inners), (first, values)) = (sinks::unicast(2), sinks::unicast(2));
        let mut stream = inners.merge_all_sequential().into_stream();
        outer.try_emit_next(values.boxed_once()).unwrap();
        current_thread(false).block_on(async {
            assert!(poll!(stream.next()).is_pending());
            tokio::task::yield_now().await;
        });
        // This wakes the first inner, whose task finds that its runtime has gone.
        let _ = first.try_emit_next(0);
        outer.try_emit_next(Flux::just(1).boxed_once()).unwrap();
        let outcome = futures::executor::block_on(signals(stream));
        assert_eq!(outcome, (vec![], Some(Disposed)));
    });
}

#[test]
fn do_finally_hears_each_ending_once() {
    run(async || {
        let (sender, heard) = std::sync::mpsc::channel();
        let report = move |signal| sender.send(signal).unwrap();
        values(Flux::range(0, 3).do_finally(report.clone())).await;
        Mono::just(0).do_finally(report.clone()).await.unwrap();
        signals(fails_after(3).do_finally(report.clone())).await;
        signals(Flux::just(499).map(trip).do_finally(report.clone())).await;
        values(Flux::range(0, 3).do_finally(report.clone()).take(1)).await;
        assert!(poll!(Box::pin(Mono::<i32>::never().do_finally(report))).is_pending());
        let twice = [SignalType::Complete, SignalType::Error, SignalType::Cancel].map(|s| [s; 2]);
        assert_eq!(heard.iter().collect::<Vec<_>>(), twice.concat());
    });
}

#[test]
fn a_graceful_disposal_waits_for_a_map_on_that_has_begun() {
    each_pool(async |pool| {
        let (sender, receiver) = futures::channel::mpsc::unbounded();
        let mut mapped = Flux::from_stream(receiver)
            .map_on(&pool, 2, |n| n)
            .into_stream();
        sender.unbounded_send(0).unwrap();
        assert_eq!(mapped.next().await.unwrap().unwrap(), 0);
        idle(&pool).await;

        let disposal = tokio::spawn(pool.dispose_gracefully(HOUR));
        until(|| pool.is_disposed()).await;
        let late = Flux::just(0).map_on(&pool, 2, |n| n);
        assert_eq!(signals(late).await, (vec![], Some(Disposed)));
        (0..9).for_each(|n| sender.unbounded_send(n).unwrap());
        drop(sender);
        assert_eq!(values(mapped).await, upto(9));
        assert!(disposal.await.unwrap().is_clean());
    });
}
