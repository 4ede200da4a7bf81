//! Exact counts, on a scheduler that has metrics of its own.

use std::thread;
use std::time::Instant;

use futures::StreamExt;
use tokio_flux::{Error, ErrorKind, Flux, Mono, Scheduler, schedulers};

use crate::support::*;

fn metered(rig: &Rig, limits: Limits) -> Scheduler {
    rig.named("pool", 1, Metered(limits))
}

/// Completed, panicked, rejected and cancelled.
fn endings(pool: &Scheduler) -> [u64; 4] {
    let now = pool.metrics().unwrap();
    [now.completed, now.panicked, now.rejected, now.cancelled]
}

#[test]
fn a_known_mix_of_work_is_counted_exactly() {
    each_route(ALL, |rig| {
        let (pool, probe) = (metered(rig, Limits::queue(12)), Probe::default());
        let route = rig.route(&pool);
        let gate = route.occupy();
        (0..3).for_each(|_| route.schedule(probe.task()).unwrap().dispose());
        route.after(HOUR, probe.task()).unwrap().dispose();
        drop(call(&pool, probe.task()));
        (0..7).for_each(|_| drop(route.schedule(probe.task()).unwrap()));
        (0..2).for_each(|_| drop(route.schedule(fail).unwrap()));
        let calls = [
            call(&pool, probe.task()),
            call(&pool, fail),
            call(&pool, probe.task()),
        ];
        (0..3).for_each(|_| drop(route.schedule(probe.task()).unwrap_err()));
        call(&pool, probe.task()).wait().unwrap_err();

        let now = pool.metrics().unwrap();
        assert_eq!((now.queued, now.active, now.pool_size), (12, 1, 1));
        assert_eq!(endings(&pool), [0, 0, 4, 5]);
        drop(gate);
        calls.into_iter().for_each(|call| drop(call.wait()));
        until_quiet(&pool);
        route.after(ms(1), probe.task()).unwrap();
        assert_eq!(probe.final_runs(), 10);
        until_quiet(&pool);

        let now = pool.metrics().unwrap();
        assert_eq!(endings(&pool), [11, 3, 4, 5]);
        assert_eq!((now.scheduled_once, now.scheduled_repetitively), (23, 0));
        assert_eq!((now.run_time.count(), now.idle_time.count()), (14, 14));
        assert_eq!((now.queued, now.active), (0, 0));
        assert_eq!((now.threads_created, now.threads_retired), (1, 0));
    });
}

#[test]
fn a_periodic_task_is_scheduled_once_and_each_tick_has_an_ending() {
    each_route(ALL, |rig| {
        let pool = metered(rig, Limits::default());
        let (gate, hold) = Gate::new();
        let ticks: [Box<dyn FnOnce() + Send>; 3] =
            [Box::new(|| ()), Box::new(fail), Box::new(hold)];
        let mut ticks = ticks.into_iter();
        let run = move || ticks.next().unwrap()();
        let task = rig.route(&pool).periodically(ms(0), ms(1), run).unwrap();
        gate.until_entered();
        task.dispose();
        drop(gate);
        eventually("all have ended", || endings(&pool) == [2, 1, 0, 1]);
        let now = pool.metrics().unwrap();
        assert_eq!((now.scheduled_once, now.scheduled_repetitively), (0, 1));
        assert_eq!(now.run_time.count(), 3);
    });
}

#[test]
fn every_kind_of_refusal_is_counted() {
    each(OWN_THREADS, |rig| {
        let pool = metered(rig, Limits::queue(1).wait(ms(500)));
        let _delayed = [(); 2].map(|()| pool.schedule_after(HOUR, || {}).unwrap());
        pool.schedule_after(HOUR, || {}).unwrap_err();
        pool.schedule_periodically(HOUR, HOUR, || {}).unwrap_err();
        assert_eq!(endings(&pool), [0, 0, 2, 0]);

        let (gate, hold) = Gate::new();
        let producer = |hold: Box<dyn FnOnce() + Send>| {
            let rows = Flux::blocking(move |out| out.send(0).map(|()| hold()));
            rows.subscribe_on(&pool).count()
        };
        let _first = producer(Box::new(hold)).subscribe(drop);
        gate.until_entered();
        let second = producer(Box::new(|| ())).block();
        assert_eq!(failure(second), ErrorKind::Rejected);
        assert_eq!(failure(call(&pool, || ()).wait()), ErrorKind::Rejected);
        assert_eq!(endings(&pool), [0, 0, 4, 0]);

        // A graceful disposal closes at its first poll, and waits for the gate.
        futures::FutureExt::now_or_never(pool.dispose_gracefully(HOUR));
        pool.schedule(|| {}).unwrap_err();
        call(&pool, || ()).wait().unwrap_err();
        assert_eq!(endings(&pool), [0, 0, 6, 0]);
        let now = pool.metrics().unwrap();
        assert_eq!((now.scheduled_once, now.scheduled_repetitively), (8, 1));
    });
}

#[test]
fn a_stage_is_one_task_with_a_run_for_each_wake() {
    each(ALL, |rig| {
        let pool = metered(rig, Limits::default());
        let (items, source) = futures::channel::mpsc::unbounded::<()>();
        let stage = Flux::from_stream(source).subscribe_on(&pool);
        let running = stage.subscribe(drop);
        for _ in 0..3 {
            until_quiet(&pool);
            items.unbounded_send(()).unwrap();
        }
        until_quiet(&pool);
        let now = pool.metrics().unwrap();
        assert_eq!((now.scheduled_once, now.run_time.count()), (1, 4));
        assert_eq!(endings(&pool), [0; 4]);
        running.dispose();
        eventually("it is cancelled", || endings(&pool) == [0, 0, 0, 1]);
    });
}

#[test]
fn a_failure_is_counted_only_where_it_happened() {
    let pool = || schedulers::new_single("pool").max_queued(0).metrics();
    let (first, second) = (pool().build().unwrap(), pool().build().unwrap());
    // With a value before it the error may go through the second stage, and with none it goes around.
    for values in (0..200).map(|round| round % 2 * 50) {
        let source = Flux::range(0, 100).map(move |n| (n == values).then(fail));
        let all = source.subscribe_on(&first).publish_on(&second).map(drop);
        assert_eq!(failure(all.count().block()), ErrorKind::Panicked);
        until_quiet(&second);
    }
    assert_eq!(endings(&first), [0, 200, 0, 0]);
    assert_eq!(endings(&second), [200, 0, 0, 0]);

    let _gate = occupy(&first);
    let refused = Mono::from_supplier(|| ()).subscribe_on(&first);
    refused.publish_on(&second).map(drop).block().unwrap_err();
    let failing = Mono::from_callable(|| Err::<(), _>(Error::msg("no such user")));
    failing.subscribe_on(&second).block().unwrap_err();
    assert_eq!(endings(&first), [0, 200, 1, 0]);
    assert_eq!(endings(&second), [202, 0, 0, 0]);
}

#[test]
fn a_producer_whose_reader_leaves_is_cancelled() {
    each(LENDING, |rig| {
        let pool = metered(rig, Limits::default());
        let rows = Flux::blocking(|out| (0_u64..).try_for_each(|n| out.send(n)));
        let mut rows = rows.subscribe_on(&pool).into_stream();
        futures::executor::block_on(rows.next()).unwrap().unwrap();
        drop(rows);
        eventually("it is cancelled", || endings(&pool) == [0, 0, 0, 1]);
    });
}

/// Only bounds that hold on any machine are checked. A little is allowed for two clocks' drift.
#[test]
fn run_time_is_time_on_the_thread_and_idle_time_is_the_wait_for_it() {
    each_route(ALL, |rig| {
        for limits in [Limits::default(), Limits::queue(0).wait_for_room()] {
            let (start, pool) = (Instant::now(), metered(rig, limits));
            let route = rig.route(&pool);
            let gate = route.occupy();
            let waiting = call(&pool, || ());
            let late = route.after(ms(1), || {}).unwrap();
            thread::sleep(ms(52));
            drop(gate);
            waiting.wait().unwrap();
            eventually("it has run", || late.is_disposed());
            let now = pool.metrics().unwrap();
            assert!(now.run_time.max() >= ms(50), "{now:?}");
            assert!(now.idle_time.percentile(50.0) >= ms(48), "{now:?}");
            let whole = start.elapsed().mul_f64(1.01);
            assert!(now.run_time.sum().max(now.idle_time.max()) <= whole);
        }
    });
}

#[test]
fn a_delay_is_not_idle_time() {
    each_route(ALL, |rig| {
        let (pool, probe) = (metered(rig, Limits::default()), Probe::default());
        let (start, route) = (Instant::now(), rig.route(&pool));
        route.after(ms(100), probe.task()).unwrap();
        route.periodically(ms(100), HOUR, probe.task()).unwrap();
        eventually("both have run", || endings(&pool)[0] == 2);
        let idle = pool.metrics().unwrap().idle_time;
        assert!(idle.max() <= start.elapsed() - ms(90), "{idle:?}");
    });
}

#[test]
fn threads_are_counted_as_they_come_and_go() {
    let pool = schedulers::new_elastic("pool").ttl(ms(1)).metrics();
    let pool = pool.build().unwrap();
    let gates = [(); 3].map(|()| occupy(&pool));
    let now = pool.metrics().unwrap();
    assert!(now.active == 3 && now.pool_size >= 3, "{now:?}");
    drop(gates);
    eventually("all have retired", || {
        let now = pool.metrics().unwrap();
        now.pool_size == 0 && now.threads_retired == now.threads_created && now.threads_created >= 3
    });
}

#[test]
fn namesakes_are_numbered_and_a_disposed_one_gives_up_its_id() {
    let named = |name| schedulers::new_elastic(name).metrics().build().unwrap();
    let id = |pool: &Scheduler| pool.metrics().unwrap().id;
    let pools = ["same", "same", "same", "same#1"].map(named);
    let ids = ["same", "same#1", "same#2", "same#1#0"];
    assert_eq!(pools.each_ref().map(id), ids);
    pools[2].dispose();
    pools[1].dispose();
    let heir = named("same");
    assert_eq!((id(&heir), pools[1].metrics()), ("same#1".into(), None));
    drop(pools);
    assert_eq!(id(&heir), "same#1");
}

#[test]
fn metrics_are_off_by_default() {
    each(ALL, |rig| assert_eq!(rig.pool(1).metrics(), None));
}
