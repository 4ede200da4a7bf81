//! The rules that say where closures run, and when a stage needs a job.

use futures::stream;
use tokio::runtime::Handle;
use tokio_flux::{CancellationToken, Flux, Mono, schedulers};

use crate::support::*;
use crate::trace::{Trace, traced};

#[test]
fn both_operators_place_every_kind_of_value_closure() {
    each_pool(async |pool| {
        let t = Trace::default();
        let src = Flux::range(1, 3);
        let subscribed = src.clone().subscribe_on(&pool).boxed();
        for placed in [subscribed, src.publish_on(&pool).boxed()] {
            let (filter, peek, fold) = (t.tap("filter"), t.sink("peek"), t.tap("fold"));
            let sum = placed
                .map(t.tap("map"))
                .try_map(t.then("try", ok))
                .map_async(t.then("async", std::future::ready))
                .filter(move |_| filter(true))
                .do_on_next(move |_| peek(()))
                .flat_map(t.then("flat", soon))
                .concat_map(t.then("concat", soon))
                .flat_map_sequential(t.then("sequential", Mono::just))
                .fold(0, move |sum, n| fold(sum + n))
                .flat_map(t.then("mono", Mono::just));
            assert_eq!(sum.await.unwrap(), 6);
            t.expect("map try async filter peek flat concat sequential fold mono: pool");
        }
    });
}

#[test]
fn subscribe_on_places_every_kind_of_source() {
    each_pool(async |pool| {
        let t = Trace::default();
        let (future, make) = (t.then("future", ok), t.then("async", ok));
        let defer = t.to("defer", t.call("deferred"));
        let all = Flux::from_iter((0..2).map(t.tap("iter")))
            .merge_with(Flux::from_stream(stream::iter((0..2).map(t.tap("stream")))))
            .merge_with(Mono::from_future(async move { future(1) }))
            .merge_with(Mono::from_async(move || std::future::ready(make(1))))
            .merge_with(Flux::defer(move || defer(())))
            .merge_with(Mono::error("broken").on_error_resume(t.to("r", t.call("fallback"))))
            .zip_with(Flux::from_iter((0..9).map(t.tap("zipped"))));
        assert_eq!(values(all.subscribe_on(&pool)).await.len(), 8);
        t.expect("iter stream future async defer deferred fallback zipped: pool; r: main");
    });
}

#[test]
fn subscribe_on_ends_at_a_guard_and_publish_on_does_not() {
    traced(async |t, a, _| {
        let subscribed = (t.src().subscribe_on(a).boxed(), "src: A; f: main");
        let published = (t.src().publish_on(a).boxed(), "src: home; f: A");
        for (flux, threads) in [subscribed, published] {
            for guard in [
                flux.clone().timeout(HOUR).boxed(),
                flux.clone().retry(1).boxed(),
                flux.clone().on_error_resume(Flux::error).boxed(),
                flux.clone().do_finally(drop).boxed(),
                flux.clone().merge_with(Flux::empty()).boxed(),
            ] {
                values(guard.map(t.tap("f"))).await;
                t.expect(threads);
            }
            values(flux.zip_with(Flux::range(0, 9)).map(t.tap("f"))).await;
            t.expect(threads);
        }
    });
}

#[test]
fn blocking_sources_have_a_default_pool_that_subscribe_on_overrides() {
    traced(async |t, a, _| {
        let (c, d) = (t.then("c", ok), t.then("d", |_: CancellationToken| ok(1)));
        let blocking = Mono::blocking(move || c(1));
        let deferred = Mono::defer(move || Mono::from_cancellable(d));
        let both = blocking.map(t.tap("f")).zip_with(deferred);
        both.clone().await.unwrap();
        t.expect("c f d: bounded_elastic");
        both.subscribe_on(a).await.unwrap();
        t.expect("c f d: A");
    });
}

#[test]
fn subscribe_on_does_not_reach_into_an_inner() {
    traced(async |t, a, _| {
        let c = t.then("c", ok);
        let k = t.to("k", Mono::blocking(move || c(1)));
        values(t.src().flat_map(k).subscribe_on(a).map(t.tap("f"))).await;
        t.expect("src k f: A; c: bounded_elastic");
    });
}

#[test]
fn map_on_places_only_its_own_closure() {
    traced(async |t, a, b| {
        let mapped = t.src().subscribe_on(a).map_on(b, 2, t.tap("f"));
        values(mapped.map(t.tap("g"))).await;
        t.expect("src g: A; f: B");
    });
}

#[test]
fn a_pending_inner_moves_home() {
    traced(async |t, a, _| {
        let k = t.to("k", soon(1).map(t.tap("inner")));
        values(t.src().subscribe_on(a).flat_map(k).map(t.tap("f"))).await;
        t.expect("src k f: A; inner: home");
    });
}

#[test]
fn immediate_makes_no_hop() {
    traced(async |t, _, _| {
        let now = schedulers::immediate();
        let chain = t.src().subscribe_on(&now).map_on(&now, 2, t.tap("f"));
        values(chain.publish_on(&now).map(t.tap("g"))).await;
        t.expect("src f g: main");
    });
}

#[test]
fn publish_on_holds_past_take_zero() {
    traced(async |t, a, _| {
        let none = Flux::range(1, 3).publish_on(a).take(0);
        none.count().map(t.tap("f")).await.unwrap();
        t.expect("f: A");
    });
}

/// The pool would refuse any job.
#[test]
fn a_stage_without_user_code_is_never_started() {
    each_pool_with_queue(0, async |pool| {
        let _busy = occupy(&pool).await;
        let passive = Flux::range(0, 9).subscribe_on(&pool).publish_on(&pool);
        assert_eq!(passive.take(4).buffer(2).count().await.unwrap(), 2);
    });
}

/// The pool has room for one job, so a second would be refused.
#[test]
fn a_source_and_its_closures_are_one_job() {
    each_pool_with_queue(0, async |pool| {
        let job = Mono::blocking(|| ok(1)).subscribe_on(&pool).map(|n| n + 1);
        assert_eq!(job.timeout(HOUR).await.unwrap(), 2);
    });
}

/// An idle pool with no queue takes a source that `defer` makes.
#[test]
fn a_deferred_source_is_not_refused_because_of_its_own_defer() {
    each_pool_with_queue(0, async |pool| {
        let deferred = Mono::defer(|| Mono::from_supplier(|| 1));
        assert_eq!(deferred.subscribe_on(&pool).await.unwrap(), 1);
    });
}

/// On an idle pool with no queue, an unplaced inner runs for longer than a time slice.
#[test]
fn a_long_inner_is_not_refused_once_its_stage_has_started() {
    each_pool_with_queue(0, async |pool| {
        let slow = Flux::range(0, 40).do_on_next(|_| std::thread::sleep(ms(1)));
        let flat = Flux::just(())
            .subscribe_on(&pool)
            .flat_map(move |()| slow.clone());
        assert_eq!(values(flat).await, upto(40));
    });
}

#[test]
fn an_elastic_stage_runs_with_home_entered() {
    run(async || {
        let entered = Mono::from_supplier(|| Handle::current().id());
        let runtime = entered.subscribe_on(elastic("pool", 1)).await.unwrap();
        assert_eq!(runtime, Handle::current().id());
    });
}

#[test]
fn home_is_parallel_where_there_is_no_runtime() {
    run_plain(|| {
        let t = Trace::default();
        let hop = t.src().publish_on(single("A")).map(t.tap("f"));
        hop.block_last().unwrap();
        t.expect("src: parallel; f: A");
    });
}

#[test]
fn the_subscribe_callback_is_a_value_closure() {
    each_pool(async |pool| {
        let (sender, mut threads) = tokio::sync::mpsc::unbounded_channel();
        let report = move |_| sender.send(here()).unwrap();
        Mono::just(1).subscribe(report.clone());
        assert_eq!(threads.try_recv().unwrap(), "main");
        Mono::just(1).publish_on(&pool).subscribe(report.clone());
        Flux::just(1).subscribe_on(&pool).subscribe(report);
        for _ in 0..2 {
            assert_eq!(threads.recv().await.unwrap(), "pool");
        }
    });
}

/// Each step outlasts a time slice, so these inners yield, but they never wait.
#[test]
fn nested_inners_that_never_wait_stay_on_the_scheduler() {
    let slow = || {
        Flux::range(0, 5).map(|_| {
            std::thread::sleep(ms(2));
            here()
        })
    };
    run(async move || {
        let outer = Flux::just(()).publish_on(elastic("pool", 1));
        let nested = outer
            .clone()
            .flat_map(move |()| Flux::range(0, 2).flat_map(move |_| slow()));
        let merged = outer
            .clone()
            .concat_map(move |()| slow().merge_with(slow()));
        let captured = outer.flat_map(|()| Mono::from_supplier(here).context_capture());
        let threads = [
            values(nested).await,
            values(merged).await,
            values(captured).await,
        ];
        assert_eq!(threads.concat(), ["pool"; 21]);
    });
}
