//! `blocking_send` in a job.

use futures::future::join_all;
use tokio_flux::sinks::{self, Refusal, Sink};
use tokio_flux::{Confined, ErrorKind, Flux, Mono, MonoOnce, Scheduler};

use crate::support::*;

/// Starts a job on `pool` that sends `0..count`.
fn send(sink: &Sink<i32>, count: i32, pool: &Scheduler) -> MonoOnce<()> {
    let sink = sink.clone();
    let job = move || (0..count).try_for_each(|n| sink.blocking_send(n).map_err(Into::into));
    let job = Mono::blocking::<_, tokio_flux::Error>(job);
    job.subscribe_on(pool).spawn().boxed_once()
}

#[test]
fn a_job_that_waits_for_room_lends_its_place_to_its_reader() {
    run(async || {
        let (pool, (sink, jobs)) = (elastic("pool", 1), sinks::unicast(1));
        let sent = send(&sink, 1000, &pool);
        drop(sink);
        assert_eq!(values(jobs.publish_on(&pool).map(|n| n)).await, upto(1000));
        sent.await.unwrap();
    });
}

#[test]
fn a_job_that_waits_for_room_lets_the_paused_clock_go_on() {
    run_paused(async || {
        let (sink, jobs) = sinks::unicast(1);
        let (sent, start) = (
            send(&sink, 9, &elastic("pool", 1)),
            tokio::time::Instant::now(),
        );
        drop(sink);
        assert_eq!(values(jobs.delay_elements(HOUR)).await, upto(9));
        assert_eq!(start.elapsed(), 9 * HOUR);
        sent.await.unwrap();
    });
}

#[test]
fn a_stage_that_has_waited_for_room_goes_on() {
    run(async || {
        let (pool, (sink, copies)) = (elastic("pool", 1), sinks::unicast(1));
        let copy = move |n| sink.blocking_send(n).map(|()| n);
        let stage = Flux::range(0, 1000)
            .map(|n| n)
            .publish_on(&pool)
            .try_map(copy);
        let both = tokio::join!(values(stage), values(copies));
        assert_eq!(both, (upto(1000), upto(1000)));
    });
}

#[test]
fn a_job_that_is_cancelled_stops_waiting_for_room() {
    run(async || {
        let (pool, (sink, _unread)) = (elastic("pool", 1), sinks::unicast(0));
        let (tell, refusal) = sinks::one();
        let job = move || _ = tell.try_emit_value(sink.blocking_send(7));
        let job = pool.schedule(job).unwrap();
        // It runs once the first has lent its place.
        Mono::blocking(|| ok(())).subscribe_on(&pool).await.unwrap();
        job.dispose();
        let refused = refusal.await.unwrap().unwrap_err();
        assert_eq!((refused.value, refused.reason), (7, Refusal::Interrupted));
    });
}

#[test]
fn senders_that_would_take_the_last_place_for_good_are_refused() {
    run(async || {
        let (pool, (sink, jobs)) = (elastic("pool", 2), sinks::unicast(0));
        let senders = [(); 4].map(|()| send(&sink, 1, &pool));
        drop(sink);
        // Two lend their places, and two keep them.
        until(|| pool.stats().busy == 4).await;
        let read = move || jobs.count().block();
        let count = Mono::blocking(read).subscribe_on(&pool).await;
        let outcomes = join_all(senders).await;
        let refusals = Vec::from_iter(outcomes.into_iter().filter(Result::is_err).map(kind));
        assert_eq!((count.unwrap(), refusals), (3, vec![ErrorKind::Rejected]));
    });
}

/// At five seconds for each, it would outlast the test.
#[test]
fn senders_that_are_queued_before_their_reader_cost_one_standstill() {
    run(async || {
        let (pool, (sink, jobs)) = (elastic("pool", 2), sinks::unicast(0));
        let senders = [(); 100].map(|()| send(&sink, 1, &pool));
        drop(sink);
        let read = move || jobs.count().block();
        // Spawned, so that it is queued after them.
        let count = Mono::blocking(read).subscribe_on(&pool).spawn().await;
        let outcomes = join_all(senders).await;
        let refusals = Vec::from_iter(outcomes.into_iter().filter(Result::is_err).map(kind));
        assert_eq!(
            (count.unwrap(), refusals),
            (3, vec![ErrorKind::Rejected; 97])
        );
    });
}

#[test]
fn disposal_waits_for_a_job_that_has_lent_its_place_and_then_interrupts_it() {
    run(async || {
        let (pool, (sink, _unread)) = (elastic("pool", 1), sinks::unicast(0));
        let (tell, refusal) = sinks::one();
        let job = move || _ = tell.try_emit_value(sink.blocking_send(7));
        pool.schedule(job).unwrap();
        // It runs once the first has lent its place.
        Mono::blocking(|| ok(())).subscribe_on(&pool).await.unwrap();
        assert!(!pool.dispose_gracefully(ms(50)).await.is_clean());
        let refused = refusal.await.unwrap().unwrap_err();
        assert_eq!(refused.reason, Refusal::Interrupted);
    });
}

#[test]
fn jobs_that_keep_their_places_are_interrupted_too() {
    run(async || {
        let (pool, (sink, _unread)) = (elastic("pool", 2), sinks::unicast(0));
        let jobs = [(); 4].map(|()| {
            let (sink, (tell, refusal)) = (sink.clone(), sinks::one());
            let job = move || _ = tell.try_emit_value(sink.blocking_send(7));
            (pool.schedule(job).unwrap(), refusal)
        });
        until(|| pool.stats().queued == 0 && pool.stats().busy == 4).await;
        // The last is the one that has no permit of either kind.
        for (job, refusal) in jobs.into_iter().rev() {
            job.dispose();
            // One that had not begun is only dropped.
            if let Ok(sent) = refusal.await {
                assert_eq!(sent.unwrap_err().reason, Refusal::Interrupted);
            }
        }
    });
}

#[test]
fn a_blocking_producer_lends_its_place_in_blocking_send() {
    run(async || {
        let (pool, (sink, copies)) = (elastic("pool", 1), sinks::unicast(1));
        let producer =
            Flux::<i32>::blocking(move |_| (0..1000).try_for_each(|n| sink.blocking_send(n)));
        let copies = copies.publish_on(&pool).map(|n| n);
        let both = tokio::join!(values(producer.subscribe_on(&pool)), values(copies));
        assert_eq!(both, (vec![], upto(1000)));
    });
}

#[test]
fn a_confined_call_that_waits_for_its_own_reader_is_refused() {
    run(async || {
        let value = Confined::new("value", 1, || ok(())).unwrap();
        let (sink, jobs) = sinks::unicast(1);
        let send = move |n| sink.blocking_send(n).map_err(tokio_flux::Error::from);
        let sent = value.call(move |()| (0..9).try_for_each(send));
        let read = jobs.concat_map(move |n| value.call(move |()| ok(n)));
        let (sent, _) = tokio::join!(sent, values(read));
        assert_eq!(kind(sent), ErrorKind::Rejected);
    });
}
