//! `deadline`, `stall_timeout`, `started`, `spawn`, `hedge` and `create`.

use std::sync::mpsc;
use std::thread;

use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, timeout};
use tokio_flux::types::Overflow;
use tokio_flux::{Context, ErrorKind, Flux, Mono};

use crate::probe::{alive, item, paused, reported, threaded};
use crate::support::{
    Counter, Gate, HOUR, after, fails_after, idle, kind, ms, occupy, signals, single, until, upto,
    values,
};

/// Ticks each 10 ms, and counts its cancellation.
fn ticks(cancelled: &Counter) -> Flux<u64> {
    let cancelled = cancelled.clone();
    let count = move || _ = cancelled.bump();
    Flux::interval(ms(10)).do_on_cancel(count).boxed()
}

#[test]
fn a_deadline_ends_a_source_that_is_never_late() {
    paused(async || {
        let (start, cancelled) = (Instant::now(), Counter::default());
        let outcome = signals(ticks(&cancelled).deadline(ms(35))).await;
        assert_eq!(outcome, (vec![0, 1, 2], Some(ErrorKind::Timeout)));
        assert_eq!((start.elapsed(), cancelled.get()), (ms(35), 1));
    });
    threaded(async || {
        let endless = Flux::just(1).repeat_forever().filter(|_| false);
        assert_eq!(
            kind(endless.deadline(ms(5)).then().await),
            ErrorKind::Timeout
        );
    });
}

#[test]
fn a_stall_cancels_upstream_without_a_poll() {
    paused(async || {
        let cancelled = Counter::default();
        let mut flux = ticks(&cancelled).stall_timeout(ms(100)).into_stream();
        flux.next().await;
        sleep(ms(99)).await;
        assert_eq!(cancelled.get(), 0);
        sleep(ms(2)).await;
        assert_eq!(cancelled.get(), 1);
        assert_eq!(signals(flux).await, (vec![], Some(ErrorKind::Timeout)));
    });
}

#[test]
fn waiting_for_a_slow_source_is_no_stall_but_giving_up_is() {
    paused(async || {
        let slow = Flux::range(0, 3)
            .delay_elements(ms(1000))
            .stall_timeout(ms(30));
        assert_eq!(values(slow).await, upto(3));

        let cancelled = Counter::default();
        let mut flux = ticks(&cancelled)
            .skip(999)
            .stall_timeout(ms(100))
            .into_stream();
        assert!(flux.next().now_or_never().is_none());
        sleep(ms(201)).await;
        assert_eq!(cancelled.get(), 1);
        assert_eq!(signals(flux).await.1, Some(ErrorKind::Timeout));
    });
}

#[test]
fn started_fails_only_for_a_first_error() {
    paused(async || {
        assert_eq!(kind(fails_after(0).started().await), ErrorKind::Failed);
        let whole = fails_after(2).started().await.unwrap();
        assert_eq!(signals(whole).await, (upto(2), Some(ErrorKind::Failed)));
        assert_eq!(
            values(Flux::<i32>::empty().started().await.unwrap()).await,
            upto(0)
        );
    });
}

#[test]
fn a_started_flux_keeps_its_context_and_is_cancelled_by_a_drop() {
    paused(async || {
        let cancelled = Counter::default();
        let ids = ticks(&cancelled).map(|_| Context::current().get::<i32>().copied());
        let whole = Context::current()
            .with(7)
            .scope(ids.started())
            .await
            .unwrap();
        assert_eq!(cancelled.get(), 0);
        assert_eq!(values(whole.take(3)).await, [Some(7); 3]);
        assert_eq!(cancelled.get(), 1);
    });
}

#[test]
fn a_spawned_mono_outlives_its_caller() {
    paused(async || {
        let written = Counter::default();
        let write = after(50, 7).map(written.tap());
        assert!(timeout(ms(10), write.clone().spawn()).await.is_err());
        assert_eq!(write.spawn().await.unwrap(), 7);
        assert_eq!(written.get(), 2);

        drop(Mono::<i32>::error("disk full").spawn());
        sleep(ms(1)).await;
        assert_eq!(reported(), [ErrorKind::Failed]);
    });
}

#[test]
fn a_hedge_gives_the_first_value_and_fails_only_if_both_do() {
    paused(async || {
        // Each attempt's time, and whether it fails; then the outcome, its time and the attempts made.
        for (plan, outcome, millis, made) in [
            ([(5, false), (5, false)], Some(0), 5, 1),
            ([(5, true), (5, false)], None, 5, 1),
            ([(99, false), (5, false)], Some(1), 15, 2),
            ([(20, false), (99, false)], Some(0), 20, 2),
            ([(20, true), (30, false)], Some(1), 40, 2),
            ([(50, false), (5, true)], Some(0), 50, 2),
            ([(20, true), (30, true)], None, 40, 2),
        ] {
            let (start, attempts) = (Instant::now(), Counter::default());
            let count = attempts.clone();
            let attempt = Mono::defer(move || {
                let number = count.bump();
                let ((millis, fails), held) = (plan[number], item(0));
                after(millis, 0)
                    .try_map(move |_| (!fails).then_some(number).ok_or(format!("{held:?}")))
            });
            assert_eq!(attempt.hedge(ms(10)).await.ok(), outcome);
            assert_eq!(
                (start.elapsed(), attempts.get(), alive()),
                (ms(millis), made, 0)
            );
        }
    });
}

#[test]
fn a_sink_keeps_the_order_of_each_thread() {
    threaded(async || {
        let flux = Flux::create(|sink| {
            thread::scope(|scope| {
                for id in 0..4 {
                    let sink = sink.clone();
                    scope.spawn(move || (0..5000).for_each(|n| sink.next((id, n))));
                }
            });
            sink.complete();
        });
        let all = values(flux.subscribe_on(single("pool"))).await;
        for id in 0..4 {
            assert!(
                all.iter()
                    .filter(|(from, _)| *from == id)
                    .map(|(_, n)| *n)
                    .eq(0..5000)
            );
        }
    });
}

#[test]
fn a_sink_that_is_dropped_is_no_completion() {
    paused(async || {
        let flux = Flux::create(|sink| sink.next(7));
        assert_eq!(signals(flux).await, (vec![7], Some(ErrorKind::Disposed)));
        assert_eq!(kind(Mono::<i32>::create(drop).await), ErrorKind::Disposed);
    });
}

#[test]
fn a_sender_waits_for_room_and_hears_that_the_reader_left() {
    paused(async || {
        let (sender, sinks) = mpsc::channel();
        let flux = Flux::create_with(2, Overflow::Error, move |sink| sender.send(sink).unwrap());
        let mut flux = flux.into_stream();
        assert!(flux.next().now_or_never().is_none());
        let (sink, disposed) = (sinks.recv().unwrap(), Counter::default());
        let guard = disposed.on_drop();
        sink.on_cancel(move || drop(guard));
        let producer = tokio::spawn(async move { while sink.send(item(0)).await.is_ok() {} });
        sleep(HOUR).await;
        assert_eq!(alive(), 3);
        drop(flux);
        producer.await.unwrap();
        assert_eq!((alive(), disposed.get()), (0, 1));
    });
}

#[test]
fn a_placed_registration_may_outlast_its_reader_or_be_refused() {
    threaded(async || {
        let (pool, gate) = (single("pool"), Gate::default());
        let block = gate.blocker();
        let reply = Mono::create(move |sink| {
            sink.success(7);
            block();
        });
        assert_eq!(reply.subscribe_on(&pool).await.unwrap(), 7);
        gate.open();
        idle(&pool).await;

        let _busy = occupy(&pool).await;
        let never = Flux::<i32>::create(drop).subscribe_on(&pool).then();
        let outcome = tokio::spawn(never);
        until(|| pool.stats().queued == 1).await;
        pool.dispose();
        assert_eq!(kind(outcome.await.unwrap()), ErrorKind::Disposed);
    });
}
