//! Chains whose threads were observed in Reactor 3.8. A comment says where we differ on purpose.
//!
//! `main` reads the pipeline, and `home` is a worker of its runtime.

use tokio_flux::types::SignalType;
use tokio_flux::{Flux, Mono, Retry};

use crate::support::{HOUR, here, ms, values};
use crate::trace::traced;

#[test]
fn an_unplaced_chain_runs_in_its_reader() {
    traced(async |t, _, _| {
        values(t.src().map(t.tap("f"))).await;
        t.expect("src f: main");
    });
}

#[test]
fn subscribe_on_places_closures_on_both_sides() {
    traced(async |t, a, _| {
        values(t.src().subscribe_on(a).map(t.tap("f"))).await;
        t.expect("src f: A");
        values(t.src().map(t.tap("f")).subscribe_on(a)).await;
        t.expect("src f: A");
        t.call("c").subscribe_on(a).map(t.tap("f")).await.unwrap();
        t.expect("c f: A");
    });
}

#[test]
fn the_subscribe_on_nearest_the_source_wins() {
    traced(async |t, a, b| {
        let on_a = t.src().subscribe_on(a).map(t.tap("f"));
        values(on_a.subscribe_on(b).map(t.tap("g"))).await;
        t.expect("src f g: A");
    });
}

/// Reactor runs `src` on `main`, and moves it to `A` once it refills its queue.
#[test]
fn publish_on_leaves_its_upstream_at_home() {
    traced(async |t, a, _| {
        for count in [3, 1000] {
            let src = Flux::range(1, count).map(t.tap("src"));
            values(src.publish_on(a).map(t.tap("f"))).await;
            t.expect("src: home; f: A");
        }
    });
}

/// Reactor runs `src` on `main`.
#[test]
fn each_publish_on_holds_until_the_next() {
    traced(async |t, a, b| {
        let on_a = t.src().publish_on(a).map(t.tap("f"));
        values(on_a.publish_on(b).map(t.tap("g"))).await;
        t.expect("src: home; f: A; g: B");
    });
}

#[test]
fn subscribe_on_after_publish_on_places_only_the_source() {
    traced(async |t, a, b| {
        let on_a = t.src().publish_on(a).map(t.tap("f"));
        values(on_a.subscribe_on(b).map(t.tap("g"))).await;
        t.expect("src: B; f g: A");
    });
}

#[test]
fn publish_on_after_subscribe_on_places_only_what_follows() {
    traced(async |t, a, b| {
        let src = Flux::range(1, 1000).map(t.tap("src"));
        let on_a = src.subscribe_on(a).map(t.tap("f"));
        values(on_a.publish_on(b).map(t.tap("g"))).await;
        t.expect("src f: A; g: B");
    });
}

#[test]
fn publish_on_pulls_a_bare_source_itself() {
    traced(async |t, a, b| {
        Mono::just(1).publish_on(a).map(t.tap("f")).await.unwrap();
        t.expect("f: A");
        let called = t.call("c").publish_on(a).map(t.tap("f"));
        called.clone().await.unwrap();
        t.expect("c f: A");
        called.subscribe_on(b).await.unwrap();
        t.expect("c f: A");
    });
}

/// Reactor runs `c` and `f` on `main`.
#[test]
fn a_source_with_a_closure_is_not_bare() {
    traced(async |t, a, _| {
        let just = Mono::just(1).map(t.tap("f"));
        just.publish_on(a).map(t.tap("g")).await.unwrap();
        t.expect("f: home; g: A");
        let called = t.call("c").map(t.tap("f"));
        called.publish_on(a).map(t.tap("g")).await.unwrap();
        t.expect("c f: home; g: A");
    });
}

/// Reactor runs `f` on `A`, and with `concat_map` also the later calls of `src` and `k`.
#[test]
fn an_inner_does_not_move_the_outer_stage() {
    traced(async |t, a, _| {
        let k = t.to("k", t.call("c").subscribe_on(a));
        values(t.src().flat_map(k.clone()).map(t.tap("f"))).await;
        t.expect("src k f: main; c: A");
        values(t.src().concat_map(k.clone()).map(t.tap("f"))).await;
        t.expect("src k f: main; c: A");
        Mono::just(1).flat_map(k).map(t.tap("f")).await.unwrap();
        t.expect("k f: main; c: A");
    });
}

#[test]
fn an_unplaced_inner_runs_in_the_outer_stage() {
    traced(async |t, a, _| {
        let outer = t.call("c").subscribe_on(a);
        let flat = outer.flat_map(t.to("k", t.call("d")));
        flat.map(t.tap("f")).await.unwrap();
        t.expect("c k d f: A");
    });
}

/// Reactor runs `src` on `main`.
#[test]
fn publish_on_holds_past_a_timeout() {
    traced(async |t, a, _| {
        values(t.src().publish_on(a).timeout(HOUR).map(t.tap("f"))).await;
        t.expect("src: home; f: A");
    });
}

/// Reactor runs `c` and `f` on the timer's thread.
#[test]
fn publish_on_holds_past_a_timeout_that_fires() {
    traced(async |t, a, _| {
        let late = Mono::never().publish_on(a).timeout(ms(5));
        let resumed = late.on_error_resume(t.to("r", t.call("c")));
        resumed.map(t.tap("f")).await.unwrap();
        t.expect("r c: home; f: A");
    });
}

/// Reactor runs the first try on `main` and the second on `A`.
#[test]
fn a_retry_does_not_move_the_source() {
    traced(async |t, a, _| {
        let retried = t.flaky().publish_on(a).retry(1);
        retried.map(t.tap("f")).await.unwrap();
        t.expect("try1 try2: home; f: A");
    });
}

/// Reactor runs `f` on `A`.
#[test]
fn subscribe_on_stops_at_a_retry() {
    traced(async |t, a, _| {
        let policy = Retry::fixed_delay(1, ms(1));
        let retried = t.flaky().subscribe_on(a).retry_when(policy);
        retried.map(t.tap("f")).await.unwrap();
        t.expect("try1 try2: A; f: main");
    });
}

/// Reactor runs the second try and `f` on the timer's thread.
#[test]
fn subscribe_on_after_a_retry_places_every_try() {
    traced(async |t, a, _| {
        let retried = t.flaky().retry_when(Retry::fixed_delay(1, ms(1)));
        retried.subscribe_on(a).map(t.tap("f")).await.unwrap();
        t.expect("try1 try2 f: A");
    });
}

/// Reactor runs `f` on the side that finished last.
#[test]
fn zipped_values_come_back_to_the_reader() {
    traced(async |t, a, b| {
        let (left, right) = (t.call("c").subscribe_on(a), t.call("d").subscribe_on(b));
        left.zip_with(right).map(t.tap("f")).await.unwrap();
        t.expect("c: A; d: B; f: main");
    });
}

/// Reactor runs `src` on `main`, and `g` on the timer's thread.
#[test]
fn publish_on_holds_past_a_delay_of_each_value() {
    traced(async |t, a, _| {
        let on_a = t.src().publish_on(a).map(t.tap("f"));
        values(on_a.concat_map(|_| Mono::delay(ms(3))).map(t.tap("g"))).await;
        t.expect("src: home; f g: A");
    });
}

/// Reactor runs `f` on the timer's thread in both.
#[test]
fn an_interval_does_not_move_what_follows() {
    traced(async |t, a, _| {
        let ticks = Flux::interval(ms(1)).take(2).map(t.tap("f"));
        values(ticks.clone().subscribe_on(a)).await;
        t.expect("f: A");
        values(ticks.publish_on(a).map(t.tap("g"))).await;
        t.expect("f: home; g: A");
    });
}

/// Reactor runs `f` on the timer's thread.
#[test]
fn publish_on_holds_past_a_timed_inner() {
    traced(async |t, a, _| {
        let k = t.to("k", Flux::interval(ms(1)).take(2));
        values(t.call("c").publish_on(a).flat_map_many(k).map(t.tap("f"))).await;
        t.expect("c k f: A");
    });
}

/// Reactor runs `d` on `main`, and `r` and `c` on `A`.
#[test]
fn a_fallback_before_a_placed_closure_runs_at_home() {
    traced(async |t, a, _| {
        let d = t.to("d", Mono::error("broken"));
        let failing = Mono::defer(move || d(())).publish_on(a);
        let resumed = failing.on_error_resume(t.to("r", t.call("c")));
        resumed.map(t.tap("f")).await.unwrap();
        t.expect("d r c: home; f: A");
    });
}

/// Reactor runs `h` on `A`.
#[test]
fn an_error_handler_runs_in_the_reader() {
    traced(async |t, a, _| {
        let failing = t.call("c").try_map(|_| Err::<i32, _>("broken"));
        let h = t.then("h", Mono::error);
        let mapped = failing.subscribe_on(a).on_error_resume(h);
        mapped.await.unwrap_err();
        t.expect("c: A; h: main");
    });
}

#[test]
fn switch_if_empty_goes_on_in_its_stage() {
    traced(async |t, a, _| {
        let empty = Mono::defer(Mono::empty).publish_on(a);
        let switched = empty.switch_if_empty(t.call("c"));
        switched.map(t.tap("f")).await.unwrap();
        t.expect("c f: A");
    });
}

/// Reactor runs `src` and `d` on `main`, and `e` on `A`.
#[test]
fn do_finally_runs_in_its_consumer() {
    traced(async |t, a, _| {
        let hop = t.src().do_finally(t.sink("d")).publish_on(a);
        values(hop.do_finally(t.sink("e"))).await;
        t.expect("src d: home; e: main");
    });
}

/// As in Reactor, neither callback waits for `A` or `B`. The first may be at home or on `main`.
#[test]
fn do_finally_hears_a_cancel_off_the_schedulers() {
    traced(async |_, a, b| {
        let (sender, mut seen) = tokio::sync::mpsc::unbounded_channel();
        let report = move |signal| sender.send((signal, here())).unwrap();
        let never = Flux::<i32>::never().do_finally(report.clone());
        let chain = never.subscribe_on(a).publish_on(b).do_finally(report);
        chain.subscribe(|_| {}).dispose();
        for _ in 0..2 {
            let (signal, thread) = seen.recv().await.unwrap();
            assert_eq!(signal, SignalType::Cancel);
            assert!(thread == "main" || thread == "home", "on {thread}");
        }
    });
}
