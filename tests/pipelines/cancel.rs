//! Dropping a pipeline cancels it on every thread.

use std::pin::pin;

use futures::{StreamExt, poll};
use tokio::sync::mpsc;
use tokio_flux::{CancellationToken, ErrorKind, Flux, Mono, Scheduler};

use crate::support::*;
use crate::trace::Trace;

/// `job` behind each operator that must pass a cancellation on.
fn behind_each_operator(job: Mono<i32>, other: &Scheduler) -> Vec<Flux<i32>> {
    let (flux, one) = (job.clone().flux(), Flux::range(0, 1));
    let inner = move |_| job.clone();
    let deferred = inner.clone();
    vec![
        flux.clone(),
        flux.clone().timeout(HOUR).retry(3).do_finally(drop).boxed(),
        flux.clone().publish_on(other).map(|n| n).boxed(),
        flux.clone()
            .publish_on(other)
            .timeout(HOUR)
            .map(|n| n)
            .boxed(),
        flux.clone().map_on(other, 2, |n| n).boxed(),
        flux.clone()
            .context_write(|context| context)
            .context_capture()
            .boxed(),
        Flux::never().merge_with(flux.clone().timeout(HOUR)).boxed(),
        Flux::just(0).zip_with(flux).map(|(n, _)| n).boxed(),
        Flux::error("broken")
            .on_error_resume(move |_| deferred(0))
            .boxed(),
        one.clone().flat_map(inner.clone()).boxed(),
        one.clone().flat_map_sequential(inner.clone()).boxed(),
        one.clone().concat_map(inner.clone()).boxed(),
        one.clone()
            .publish_on(other)
            .flat_map(inner.clone())
            .map(|n| n)
            .boxed(),
        one.flat_map(move |n| inner(n).timeout(HOUR)).boxed(),
    ]
}

/// Each run of the job hands out its token, and then blocks until that is cancelled.
fn job_that_waits_for_its_token() -> (Mono<i32>, mpsc::UnboundedReceiver<CancellationToken>) {
    let (sender, tokens) = mpsc::unbounded_channel();
    let job = Mono::from_cancellable(move |token: CancellationToken| {
        sender.send(token.clone()).unwrap();
        futures::executor::block_on(token.cancelled());
        ok(0)
    });
    (job.boxed(), tokens)
}

/// A job waits for nothing but its token, and the caller goes away.
#[test]
fn a_running_job_sees_its_token_cancelled() {
    each_pool(async |pool| {
        let (job, mut tokens) = job_that_waits_for_its_token();
        for flux in behind_each_operator(job.subscribe_on(&pool).boxed(), &single("other")) {
            let caller = tokio::spawn(signals(flux));
            let token = tokens.recv().await.unwrap();
            assert!(!token.is_cancelled());
            caller.abort();
            token.cancelled().await;
        }
    });
}

/// The stage after the job has run, and cannot get its thread to be dropped on.
#[test]
fn a_cancel_does_not_wait_for_a_later_stage() {
    each_pool(async |pool| {
        let (job, mut tokens) = job_that_waits_for_its_token();
        let hop = Flux::just(1).merge_with(job).publish_on(&pool).map(|n| n);
        let mut stream = hop.into_stream();
        assert_eq!(stream.next().await.unwrap().unwrap(), 1);
        let (token, _busy) = (tokens.recv().await.unwrap(), occupy(&pool).await);
        drop(stream);
        token.cancelled().await;
    });
}

#[test]
fn a_queued_job_never_starts() {
    each_pool(async |pool| {
        let (busy, calls) = (occupy(&pool).await, Counter::default());
        let job = Mono::just(0).map(calls.tap()).subscribe_on(&pool);
        for flux in behind_each_operator(job.boxed(), &single("other")) {
            let caller = tokio::spawn(signals(flux));
            until(|| pool.stats().queued == 1).await;
            caller.abort();
            until(|| pool.stats().queued == 0).await;
        }
        drop(busy);
        drop(occupy(&pool).await);
        assert_eq!(calls.get(), 0);
    });
}

#[test]
fn a_queued_job_frees_its_captures_and_its_slot_at_once() {
    each_pool_with_queue(1, async |pool| {
        let (_busy, drops) = (occupy(&pool).await, Counter::default());
        for round in 1..=3 {
            let capture = drops.on_drop();
            let job = Mono::from_supplier(|| drop(capture)).subscribe_on(&pool);
            assert!(poll!(Box::pin(job)).is_pending());
            assert_eq!(drops.get(), round);
        }
    });
}

#[test]
fn a_cancelled_job_stays_counted_until_it_returns() {
    each_pool_with_queue(0, async |pool| {
        let gate = Gate::default();
        let mut stuck = Box::pin(Mono::from_supplier(gate.blocker()).subscribe_on(&pool));
        assert!(poll!(&mut stuck).is_pending());
        gate.reached().await;
        drop(stuck);
        let next = Mono::from_supplier(|| ()).subscribe_on(&pool).await;
        assert_eq!(kind(next), ErrorKind::Rejected);
        gate.open();
    });
}

/// A million rows from a blocking cursor, which notes the threads that touch it.
#[derive(Clone)]
struct Query(Trace, Counter, Counter);

impl IntoIterator for Query {
    type Item = i32;
    type IntoIter = Box<dyn Iterator<Item = i32> + Send>;

    fn into_iter(self) -> Self::IntoIter {
        let Self(trace, reads, closes) = self;
        trace.note("made");
        let rows = (0..1_000_000).map(trace.tap("read")).map(reads.tap());
        let cursor = OnDrop::new(move || {
            trace.note("dropped");
            closes.bump();
        });
        Box::new(rows.inspect(move |_| _ = &cursor))
    }
}

/// Ten of a million rows are taken, in the cursor's stage or after it.
#[test]
fn an_iterator_is_made_read_and_dropped_on_its_scheduler() {
    each_pool(async |pool| {
        for shape in 0..4 {
            let (t, reads, closes) = <(Trace, Counter, Counter)>::default();
            let rows = Flux::from_iter(Query(t.clone(), reads.clone(), closes.clone()));
            let placed = match shape {
                0 => rows.subscribe_on(&pool).boxed(),
                1 => rows.subscribe_on(&pool).timeout(HOUR).boxed(),
                2 => Flux::defer(|| rows).subscribe_on(&pool).boxed(),
                _ => Mono::just(())
                    .flat_map_many(|()| rows)
                    .subscribe_on(&pool)
                    .boxed(),
            };
            assert_eq!(values(placed.take(10)).await, upto(10));
            closes.reaches(1).await;
            t.expect("made read dropped: pool");
            assert!(reads.get() < 1000, "{} rows were read", reads.get());
        }
    });
}

#[test]
fn a_stage_that_has_run_waits_for_its_thread_to_be_dropped() {
    each_pool(async |pool| {
        let (t, closes) = <(Trace, Counter)>::default();
        let rows = Flux::from_iter(Query(t.clone(), Counter::default(), closes.clone()));
        let mut stream = rows.subscribe_on(&pool).into_stream();
        stream.next().await.unwrap().unwrap();
        let busy = occupy(&pool).await;
        drop(stream);
        drop(busy);
        closes.reaches(1).await;
        t.expect("made read dropped: pool");
    });
}

#[test]
fn take_cancels_upstream_with_its_last_value() {
    run(async || {
        let drops = Counter::default();
        let capture = drops.on_drop();
        let mut stream = pin!(Flux::range(0, 9).do_on_next(move |_| _ = &capture).take(1));
        assert_eq!(stream.next().await.unwrap().unwrap(), 0);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn dropping_a_disposable_detaches() {
    run(async || {
        let (sender, value) = tokio::sync::oneshot::channel();
        drop(after(1, 7).subscribe(|n| sender.send(n).unwrap()));
        assert_eq!(value.await.unwrap(), 7);
    });
}

/// No value reaches the hop, and after many fast steps the source looks at the clock only seldom.
#[test]
fn a_cancelled_stage_stops_soon_after_its_steps_turn_slow() {
    run(async || {
        let (pool, gate, late) = (elastic("pool", 1), Gate::default(), Counter::default());
        let slow_step = late.tap();
        let steps = Flux::range(0, i32::MAX)
            .map(gate.block_at(5_000))
            .filter(|&n| n > 5_000);
        let work = steps.map(slow_step).map(|_| std::thread::sleep(ms(2)));
        let mut count = Box::pin(work.subscribe_on(&pool).count());
        assert!(poll!(&mut count).is_pending());
        gate.reached().await;
        drop(count);
        gate.open();
        idle(&pool).await;
        assert!(late.get() <= 16, "{} more steps ran", late.get());
    });
}
