//! Timeouts, fallbacks and errors do not wait for a thread.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures::StreamExt;
use tokio_flux::ErrorKind::{Failed, Rejected, Timeout};
use tokio_flux::{Error, Flux, Mono, Retry, Scheduler};

use crate::support::*;

/// Runs `test` with each way to get a job stuck on a pool's only thread.
fn each_stuck_job(test: impl AsyncFn(Mono<i32>, Scheduler) + Copy + Send + 'static) {
    each_pool(async move |pool| {
        for shape in 0..6 {
            println!("shape {shape}");
            let gate = Gate::default();
            let (block, just) = (gate.block_at(0), Mono::just(0));
            let many = Flux::range(0, 9);
            let job = match shape {
                0 => Mono::blocking(move || ok(block(0)))
                    .subscribe_on(&pool)
                    .boxed(),
                1 => just.publish_on(&pool).map(block).boxed(),
                2 => soon(0).publish_on(&pool).map(block).boxed(),
                3 => many.publish_on(&pool).map(block).fold(0, i32::max).boxed(),
                4 => many.map_on(&pool, 2, block).fold(0, i32::max).boxed(),
                _ => {
                    // Slow enough that the source gives way after the first job is queued.
                    let slow = many.do_on_next(|_| std::thread::sleep(ms(2)));
                    slow.map_on(&pool, 4, block).fold(0, i32::max).boxed()
                }
            };
            test(job, pool.clone()).await;
            gate.open();
        }
    });
}

/// A job never returns, and a `map` follows its timeout.
#[test]
fn a_timeout_fires_while_the_only_thread_is_stuck() {
    each_stuck_job(async |job, _| {
        assert_eq!(kind(job.timeout(ms(5)).map(|n| n + 1).await), Timeout);
    });
}

/// A job never returns, and a fallback follows its timeout.
#[test]
fn a_fallback_runs_while_the_only_thread_is_stuck() {
    each_stuck_job(async |job, _| {
        let resumed = job
            .timeout(ms(5))
            .on_error_resume(|error| Mono::just(error.kind() as i32));
        assert_eq!(resumed.await.unwrap(), Timeout as i32);
    });
}

/// The stuck job and its timeout are an inner, and the outer stage wants the same thread.
#[test]
fn an_inner_times_out_while_the_outer_stage_has_no_thread() {
    each_stuck_job(async |job, pool| {
        let inner = move |_| job.clone().timeout(ms(5));
        let flat = Flux::range(0, 1).publish_on(pool).flat_map(inner);
        assert_eq!(signals(flat.map(|n| n + 1)).await, (vec![], Some(Timeout)));
    });
}

/// The same, for the operators that read their inners in their own stage.
#[test]
fn an_inner_of_switch_map_or_expand_times_out_while_the_stage_has_no_thread() {
    each_stuck_job(async |job, pool| {
        let inner = move |_| job.clone().timeout(ms(5));
        let flat = Flux::range(0, 1).publish_on(pool).switch_map(inner);
        assert_eq!(signals(flat.map(|n| n + 1)).await, (vec![], Some(Timeout)));
    });
    each_stuck_job(async |job, pool| {
        let inner = move |_: &i32| job.clone().timeout(ms(5));
        let flat = Flux::range(0, 1).publish_on(pool).expand(inner);
        assert_eq!(signals(flat.map(|n| n + 1)).await, (vec![1], Some(Timeout)));
    });
}

/// The first value of a Flux blocks its stage.
#[test]
fn a_flux_times_out_in_every_kind_of_flatten() {
    each_pool(async |pool| {
        let gate = Gate::default();
        let stuck = Flux::range(0, 9).publish_on(&pool).map(gate.block_at(0));
        let resumed = stuck.timeout(ms(5)).on_error_resume(|_| Flux::just(-1));
        let (outer, inner) = (Flux::range(0, 2), move |_| resumed.clone());
        for flat in [
            outer.clone().flat_map(inner.clone()).boxed(),
            outer.clone().flat_map_sequential(inner.clone()).boxed(),
            outer.concat_map(inner).boxed(),
        ] {
            assert_eq!(values(flat).await, [-1, -1]);
        }
        gate.open();
    });
}

/// The queue is full, and each operator that needs the pool has a fallback.
#[test]
fn a_fallback_sees_rejected_on_a_full_pool() {
    each_pool_with_queue(0, async |pool| {
        let _busy = occupy(&pool).await;
        let (src, waits) = (Flux::range(0, 3), soon(0).flux());
        let cancellable = Mono::from_cancellable(|_| ok(0));
        for refused in [
            Mono::blocking(|| ok(0)).subscribe_on(&pool).flux().boxed(),
            cancellable.subscribe_on(&pool).flux().boxed(),
            Flux::defer(|| Mono::just(0)).subscribe_on(&pool).boxed(),
            Flux::from_iter([0]).subscribe_on(&pool).boxed(),
            src.clone().publish_on(&pool).map(|n| n).boxed(),
            src.clone().publish_on(&pool).flat_map(soon).boxed(),
            waits.clone().publish_on(&pool).map(|n| n).boxed(),
            waits.publish_on(&pool).map_async(async |n| n).boxed(),
            src.clone().map_on(&pool, 2, |n| n).boxed(),
            src.try_map_on(&pool, 2, ok).boxed(),
        ] {
            let fallback = |error: Error| Flux::just(error.kind() as i32);
            let resumed = refused.on_error_resume(fallback);
            assert_eq!(values(resumed).await, [Rejected as i32]);
        }
    });
}

/// Upstream fails before its first value, and two placed stages follow on a full pool.
#[test]
fn an_error_goes_around_stages_that_have_had_no_value() {
    each_pool_with_queue(0, async |pool| {
        let _busy = occupy(&pool).await;
        for (failing, expected) in [
            (Flux::error("broken").boxed(), Failed),
            (fails_after(0), Failed),
            (Flux::never().timeout(ms(1)).boxed(), Timeout),
        ] {
            let first = failing.publish_on(&pool).filter(|_| true).flat_map(soon);
            let second = first.publish_on(&pool).map(|n| n).fold(0, i32::max);
            assert_eq!(kind(second.await), expected);
        }
    });
}

/// The pool's thread is taken after the stage has passed on its one value.
#[test]
fn an_error_goes_around_a_stage_that_has_finished_its_values() {
    each_pool(async |pool| {
        let (sender, receiver) = futures::channel::mpsc::unbounded();
        let placed = Flux::from_try_stream(receiver).publish_on(&pool);
        let mut stream = placed.map(|n: i32| n).into_stream();
        sender.unbounded_send(Ok(1)).unwrap();
        assert_eq!(stream.next().await.unwrap().unwrap(), 1);
        let _busy = occupy(&pool).await;
        sender.unbounded_send(Err("broken")).unwrap();
        assert_eq!(signals(stream).await, (vec![], Some(Failed)));
    });
}

/// Upstream fails while an `async` closure is waiting with the value before.
#[test]
fn an_async_closure_takes_an_error_in_turn() {
    each_pool(async |pool| {
        let (gate, ended) = (Gate::default(), Counter::default());
        let (waiting, count) = (gate.clone(), ended.tap());
        let failing = fails_after(1).do_finally(move |signal| _ = count(signal));
        let slow = failing
            .publish_on(&pool)
            .map_async(move |_| waiting.clone().pass());
        let reader = tokio::spawn(signals(slow));
        gate.reached().await;
        ended.reaches(1).await;
        gate.open();
        assert_eq!(reader.await.unwrap(), (vec![()], Some(Failed)));
    });
}

/// The closure after the timeout is stuck with an earlier value.
#[test]
fn a_timeout_cancels_upstream_while_the_stage_after_it_is_stuck() {
    each_pool(async |pool| {
        let (gate, cancelled) = (Gate::default(), Counter::default());
        let count = cancelled.tap();
        let quiet = Flux::just(0).merge_with(Flux::never());
        let timed = quiet
            .do_finally(move |signal| _ = count(signal))
            .timeout(ms(5));
        let reader = tokio::spawn(signals(timed.publish_on(&pool).map(gate.block_at(0))));
        cancelled.reaches(1).await;
        gate.open();
        assert_eq!(reader.await.unwrap(), (vec![0], Some(Timeout)));
    });
}

/// The pool is full for the first tries.
#[test]
fn rejected_is_retried_only_after_a_delay() {
    each_pool_with_queue(0, async |pool| {
        let (busy, tries) = (occupy(&pool).await, Counter::default());
        let count = tries.tap();
        let job = Mono::from_supplier(|| 7).subscribe_on(&pool);
        let job = job.do_finally(move |signal| _ = count(signal));
        assert_eq!(kind(job.clone().retry(5).await), Rejected);
        assert_eq!(tries.get(), 1);

        let patient = tokio::spawn(job.retry_when(Retry::fixed_delay(u64::MAX, ms(1))));
        tries.reaches(3).await;
        drop(busy);
        assert_eq!(patient.await.unwrap().unwrap(), 7);
    });
}

/// The inner never blocks. It queues a job that does, which gets the only thread when it gives way.
#[test]
fn a_busy_inner_times_out_while_its_stage_has_no_thread() {
    each_pool(async |pool| {
        for shape in 0..11 {
            println!("shape {shape}");
            let gate = Gate::default();
            let (own, block) = (pool.clone(), gate.blocker());
            let jam = move || drop(own.schedule(block.clone()).unwrap());
            let jam_at_first = jam.clone();
            let busy = Flux::from_iter(0..)
                .do_on_next(move |&n: &i32| (n == 0).then(&jam_at_first).unwrap_or_default())
                .filter(|_| false);
            let never = Flux::never().timeout(ms(5));
            let inner = match shape {
                0 | 1 | 7 => busy.timeout(ms(5)).boxed(),
                2 => busy.deadline(ms(5)).boxed(),
                3 => busy.take_for(ms(5)).concat_with(never).boxed(),
                4 => busy.timeout(ms(5)).context_capture().boxed(),
                5 => (Flux::just(()).flat_map(move |()| busy.clone().timeout(ms(5)))).boxed(),
                8 => busy.or(never).boxed(),
                9 => Flux::first_with_signal([never.boxed(), busy.boxed()]).boxed(),
                10 => {
                    let seen = Arc::new(AtomicBool::new(false));
                    let attempt = move || match seen.swap(true, Relaxed) {
                        false => busy.clone().count().boxed(),
                        true => Mono::just(0).boxed(),
                    };
                    let hedged = Mono::defer(attempt).hedge(ms(5));
                    hedged.flat_map_many(move |_| never.clone()).boxed()
                }
                _ => {
                    // It gives way first, and then waits.
                    let slow = Flux::range(0, 5).do_on_next(|_| std::thread::sleep(ms(2)));
                    let jammed = slow.count().map(move |_| jam());
                    jammed.flat_map_many(|()| never).boxed()
                }
            };
            let (outer, inner) = (Flux::just(()).publish_on(&pool), move |()| inner.clone());
            let flat = match shape {
                0 => outer.concat_map(inner).boxed(),
                7 => outer.switch_map(inner).boxed(),
                _ => outer.flat_map(inner).boxed(),
            };
            assert_eq!(signals(flat).await, (vec![], Some(Timeout)));
            gate.open();
            idle(&pool).await;
        }
    });
}

/// Each step outlasts a time slice.
#[test]
fn what_a_busy_inner_has_before_its_timeout_stays_on_the_scheduler() {
    each_pool(async |pool| {
        let slow = Flux::range(0, 5).map(|_| {
            std::thread::sleep(ms(2));
            here()
        });
        let outer = Flux::just(()).publish_on(&pool);
        let threads = outer.flat_map(move |()| slow.clone().timeout(HOUR));
        assert_eq!(values(threads).await, ["pool"; 5]);
    });
}
