//! `using`, `using_when`, and values that a cancellation finds in a queue.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::mpsc;
use std::task::Poll;

use futures::StreamExt;
use tokio::time::{Instant, sleep};
use tokio_flux::types::SignalType;
use tokio_flux::{ErrorKind, Flux, FluxOnce, Mono, Retry, schedulers};

use crate::probe::{alive, item, made, paused, reported, threaded};
use crate::support::{
    Counter, Gate, HOUR, after, elastic, fails_after, idle, kind, ms, occupy, ok, signals, single,
    soon, until, upto,
};

#[test]
fn a_resource_is_released_once_whenever_the_reader_leaves() {
    threaded(async || {
        let (pool, acquired, released) =
            (elastic("pool", 4), Counter::default(), Counter::default());
        let mut random = fastrand::Rng::with_seed(7);
        for round in 0..10_000 {
            let (count, release) = (acquired.clone(), released.clone());
            let acquire = move || ok(count.bump());
            let acquire = match round % 3 {
                0 => Mono::from_callable(acquire).boxed(),
                1 => soon(0).then_mono(Mono::from_callable(acquire)).boxed(),
                _ => Mono::blocking(acquire).subscribe_on(&pool).boxed(),
            };
            let rows = |_: &mut usize| Flux::range(0, 2).concat_map(soon);
            let flux = Flux::using_when(acquire, rows, move |_| soon(0).map(release.tap())).boxed();
            let flux = if round % 2 == 0 {
                flux
            } else {
                flux.subscribe_on(&pool).boxed()
            };
            let mut all = pin!(flux.then());
            for _ in 0..random.usize(..12) {
                if poll_fn(|cx| Poll::Ready(all.as_mut().poll(cx).is_ready())).await {
                    break;
                }
                tokio::task::yield_now().await;
            }
        }
        until(|| pool.stats().busy + pool.stats().queued == 0 && released.get() >= acquired.get())
            .await;
        assert!(acquired.get() > 1000);
        until(|| released.get() == acquired.get()).await;
    });
}

#[test]
fn the_ending_waits_for_the_release_and_tells_it_why() {
    paused(async || {
        for (source, reads, why, took) in [
            (Flux::range(0, 2).boxed(), 9, SignalType::Complete, 50),
            (fails_after(2), 9, SignalType::Error, 50),
            (Flux::range(0, 5).boxed(), 2, SignalType::Cancel, 0),
        ] {
            let (start, (sender, seen)) = (Instant::now(), mpsc::channel());
            let release = move |_, why| after(50, 0).map(move |_| sender.send(why).unwrap());
            let flux = Flux::using_when_with(Mono::just(0), |_| source, release);
            assert_eq!(signals(flux.take(reads)).await.0, upto(2));
            assert_eq!(start.elapsed(), ms(took));
            sleep(HOUR).await;
            assert_eq!(seen.try_iter().collect::<Vec<_>>(), [why]);
        }
    });
}

#[test]
fn a_failed_release_is_the_ending_unless_there_is_another_error() {
    paused(async || {
        let failing = |_| Mono::<()>::never().timeout(ms(1));
        let value = Mono::using_when(Mono::just(0), |_| Mono::just(7), failing);
        assert_eq!(kind(value.await), ErrorKind::Timeout);
        let rows = Flux::using_when(Mono::just(0), |_| fails_after(0), failing);
        assert_eq!(kind(rows.then().await), ErrorKind::Failed);
        assert_eq!(reported(), [ErrorKind::Timeout]);
    });
}

#[test]
fn a_full_scheduler_does_not_refuse_a_release() {
    threaded(async || {
        let pool = schedulers::new_single("pool")
            .max_queued(1)
            .build()
            .unwrap();
        let released = Counter::default();
        let count = released.clone();
        let rows = |_: &mut i32| Flux::just(1).concat_with(Flux::never());
        let flux = Flux::using_when(Mono::just(0), rows, move |n| Mono::just(n).map(count.tap()));
        let mut flux = flux.subscribe_on(&pool).into_stream();
        flux.next().await.unwrap().unwrap();
        idle(&pool).await;
        let busy = occupy(&pool).await;
        pool.schedule(|| {}).unwrap();
        drop(flux);
        until(|| pool.stats().queued > 1).await;
        drop(busy);
        released.reaches(1).await;
    });
}

#[test]
fn using_releases_after_its_source_is_gone_and_before_the_ending() {
    paused(async || {
        for reads in [1, 9] {
            let (sender, seen) = mpsc::channel();
            let (source, after) = (sender.clone(), sender.clone());
            let rows =
                |_: &mut i32| Flux::range(0, 2).do_finally(move |_| source.send("source").unwrap());
            let flux = Flux::using(|| ok(0), rows, move |_| sender.send("release").unwrap());
            let flux = flux.do_finally(move |_| after.send("after").unwrap());
            flux.take(reads).then().await.unwrap();
            assert_eq!(
                seen.try_iter().collect::<Vec<_>>(),
                ["source", "release", "after"]
            );
        }
    });
}

#[test]
fn values_that_wait_in_any_queue_are_discarded_once() {
    threaded(async || {
        let (pool, discarded) = (single("pool"), Counter::default());
        let source = || {
            let count = discarded.clone();
            let items = Flux::range(0, 1000).map(item);
            items.do_on_discard(move |_| _ = count.bump()).boxed()
        };
        let placed = || source().subscribe_on(&pool).boxed();
        for flux in [
            placed().boxed_once(),
            placed().limit_rate(40).boxed_once(),
            source().merge_with(placed()).boxed_once(),
            Flux::merge_sequential([placed(), source()]).boxed_once(),
            source().window(50).concat_all().boxed_once(),
            source().on_backpressure_buffer_unbounded().boxed_once(),
        ] {
            let (before, mut flux) = (made(), flux.into_stream());
            drop(flux.next().await);
            until(|| made() > before + 32).await;
            drop(flux);
            idle(&pool).await;
            until(|| alive() == 0 && discarded.get() == made()).await;
        }
    });
}

#[test]
fn a_dropped_acquisition_is_not_retried_and_its_last_attempt_is_released() {
    threaded(async || {
        for (succeeds, is_awaited) in [(false, false), (true, false), (false, true), (true, true)] {
            let (pool, gate) = (elastic("pool", 1), Gate::default());
            let (attempts, released, ended) = <(Counter, Counter, Counter)>::default();
            let (count, block, end) = (attempts.clone(), gate.blocker(), ended.clone());
            let attempt = Mono::blocking(move || {
                let is_third = count.bump() == 2;
                is_third.then(block).filter(|()| succeeds).ok_or("down")
            });
            let acquire = attempt
                .subscribe_on(&pool)
                .retry_when(Retry::fixed_delay(u64::MAX, ms(1)))
                .do_finally(move |_| _ = end.bump());
            let acquire = if is_awaited {
                Mono::from_future(acquire).boxed_once()
            } else {
                acquire.boxed_once()
            };
            let release = released.tap();
            let used = Mono::using_when(acquire, |()| soon(0), move |()| soon(0).map(release));
            tokio::select! {
                _ = used => panic!("it cannot end"),
                () = gate.reached() => {}
            }
            gate.open();
            ended.reaches(1).await;
            if succeeds {
                released.reaches(1).await;
            } else {
                until(|| reported() == [ErrorKind::Failed]).await;
            }
            assert_eq!((attempts.get(), released.get()), (3, succeeds.into()));
        }
    });
}

#[test]
fn a_dropped_acquisition_sees_its_token_or_never_starts() {
    threaded(async || {
        let (pool, calls, released) = (elastic("pool", 1), Counter::default(), Counter::default());
        let used = || {
            let (calls, release) = (calls.clone(), released.tap());
            let acquire = Mono::from_cancellable(move |token| {
                calls.bump();
                futures::executor::block_on(token.cancelled());
                ok(0)
            });
            let release = move |n| soon(n).map(release);
            Box::pin(Mono::using_when(
                acquire.subscribe_on(&pool),
                |_| soon(0),
                release,
            ))
        };
        let (mut running, mut queued) = (used(), used());
        assert!(futures::poll!(&mut running).is_pending());
        calls.reaches(1).await;
        assert!(futures::poll!(&mut queued).is_pending());
        drop((queued, running));
        released.reaches(1).await;
        idle(&pool).await;
        assert_eq!((calls.get(), released.get()), (1, 1));
    });
}

#[test]
fn a_dropped_acquisition_sees_its_token_behind_a_guard() {
    threaded(async || {
        let (started, released) = (Counter::default(), Counter::default());
        let (calls, release) = (started.clone(), released.tap());
        let acquire = Mono::from_cancellable(move |token| {
            calls.bump();
            futures::executor::block_on(token.cancelled());
            ok(0)
        });
        let release = move |n| soon(n).map(release);
        let used = Mono::using_when(acquire.timeout(HOUR), |_| soon(0), release);
        let mut running = Box::pin(used);
        assert!(futures::poll!(&mut running).is_pending());
        started.reaches(1).await;
        drop(running);
        released.reaches(1).await;
    });
}

#[test]
fn a_resource_is_released_though_its_scheduler_has_been_disposed() {
    threaded(async || {
        let (pool, released) = (elastic("pool", 1), Counter::default());
        let (own, count) = (pool.clone(), released.clone());
        let work = move |_: &mut ()| Mono::from_runnable(move || own.dispose());
        let release = move |()| Mono::just(0).map(count.tap());
        let used = Mono::using_when(Mono::just(()), work, release).subscribe_on(&pool);
        if let Err(error) = used.await {
            assert_eq!(error.kind(), ErrorKind::Disposed);
        }
        released.reaches(1).await;
    });
}

/// Each has a task, and would wait or try for ever.
#[test]
fn a_dropped_acquisition_that_would_never_end_is_stopped() {
    threaded(async || {
        let pool = elastic("pool", 2);
        let job = || Mono::blocking(|| ok(0)).subscribe_on(&pool).boxed();
        let stuck = || Mono::never().map(|n: i32| n).subscribe_on(&pool).boxed();
        let (attempt, waiting) = (job(), stuck());
        let (one, many) = (attempt.clone(), attempt.clone());
        let endless = Flux::blocking(|out| (0..).try_for_each(|n| out.send(n)));
        let none_of = |all: Flux<i32>| all.filter(|_| false).fold(0, i32::max).boxed();
        let acquisitions = [
            job().flat_map(|_| Mono::never()).boxed(),
            stuck(),
            stuck().publish_on(&pool).map(|n| n).timeout(HOUR).boxed(),
            job().flat_map(|_| waiting).subscribe_on(&pool).boxed(),
            stuck().or(stuck()).boxed(),
            stuck().zip_with(job()).map(|(n, _)| n).boxed(),
            none_of(Flux::range(0, 3).flat_map(|_| Mono::never()).boxed()),
            none_of(
                Flux::from_iter(0..)
                    .concat_map(move |_| one.clone())
                    .boxed(),
            ),
            none_of(Flux::from_iter(0..).flat_map(move |_| many.clone()).boxed()),
            none_of(Flux::from_iter(0..).subscribe_on(&pool).boxed()),
            none_of(endless.subscribe_on(&pool).boxed()),
        ];
        for (shape, acquire) in acquisitions.into_iter().enumerate() {
            println!("shape {shape}");
            let ended = Counter::default();
            let end = ended.clone();
            let acquire = acquire.do_finally(move |_| _ = end.bump());
            let mut used = Box::pin(Mono::using_when(acquire, |_| soon(0), soon));
            assert!(futures::poll!(&mut used).is_pending());
            drop(used);
            ended.reaches(1).await;
            idle(&pool).await;
        }
        assert_eq!(reported(), []);
    });
}

/// The job returns only after a part of the acquisition that waits for ever has been stopped.
#[test]
fn a_dropped_acquisition_still_releases_what_a_running_job_returns() {
    threaded(async || {
        let pool = elastic("pool", 2);
        for shape in 0..5 {
            println!("shape {shape}");
            let (gate, (stopped, released)) = (Gate::default(), <(Counter, Counter)>::default());
            let (block, guard) = (gate.block_at(0), stopped.on_drop());
            let waits = Mono::from_future(async move {
                let _guard = guard;
                std::future::pending::<Result<i32, tokio_flux::Error>>().await
            });
            let waits = waits.subscribe_on(&pool).boxed_once();
            let job = if shape == 0 {
                let producer = Flux::blocking(move |out| out.send(block(0)));
                producer.subscribe_on(&pool).single().boxed_once()
            } else {
                let job = Mono::blocking(move || ok(block(0))).subscribe_on(&pool);
                job.publish_on(&pool).map(|n| n).boxed_once()
            };
            let first_of = |both: FluxOnce<i32>| both.take(1).single().boxed_once();
            let acquire = match shape {
                0 | 1 => waits.or(job).boxed_once(),
                2 => first_of(waits.flux().merge_with(job).boxed_once()),
                3 => first_of(Flux::from_iter([waits, job]).merge_all().boxed_once()),
                _ => {
                    let both = Flux::from_iter([waits, job]).subscribe_on(&pool);
                    first_of(both.merge_all().boxed_once())
                }
            };
            let release = released.tap();
            let used = Mono::using_when(acquire, |_| soon(0), |n| soon(n).map(release));
            tokio::select! {
                _ = used => panic!("it cannot end"),
                () = gate.reached() => {}
            }
            stopped.reaches(1).await;
            gate.open();
            released.reaches(1).await;
            idle(&pool).await;
            assert_eq!(released.get(), 1);
        }
    });
}
