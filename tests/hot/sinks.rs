//! Pushing values in.

use std::future::poll_fn;
use std::pin::pin;
use std::thread;

use futures::{FutureExt, SinkExt, StreamExt};
use tokio::time::timeout;
use tokio_flux::sinks::{self, Refusal, Sink};
use tokio_flux::test::StepVerifier;
use tokio_flux::types::{FluxSink, Lag, Overflow};
use tokio_flux::{ErrorKind, Flux, FluxOnce, HotFlux};

use crate::joined;
use crate::support::*;

/// Each kind of sink that keeps values for a subscriber who has yet to come.
fn each_sink<T: Clone + Send + 'static>(capacity: usize) -> [(Sink<T>, FluxOnce<T>); 3] {
    let (sink, flux) = sinks::unicast(capacity);
    let boxed = |(sink, flux): (_, HotFlux<T>)| (sink, flux.boxed_once());
    [
        (sink, flux.boxed_once()),
        boxed(sinks::multicast_buffered(capacity)),
        boxed(sinks::replay()),
    ]
}

#[test]
fn eight_threads_push_ten_thousand_each_and_all_arrive_in_order() {
    run(async || {
        let (sink, events) = sinks::multicast(64);
        let multicast = (sink, Flux::from_try_stream(joined(events)).boxed_once());
        for (sink, flux) in each_sink(64).into_iter().chain([multicast]) {
            for (thread, sink) in vec![sink; 8].into_iter().enumerate() {
                thread::spawn(move || {
                    (0..10_000).try_for_each(|n| sink.blocking_send((thread, n)))
                });
            }
            let mut next = [0; 8];
            for (thread, n) in values(flux).await {
                assert_eq!(n, next[thread]);
                next[thread] += 1;
            }
            assert_eq!(next, [10_000; 8]);
        }
    });
}

#[test]
fn a_stream_is_forwarded_at_any_capacity() {
    run(async || {
        let (sink, rendezvous) = sinks::unicast(0);
        let sizes = [1, 2, usize::MAX].into_iter().flat_map(each_sink);
        for (sink, flux) in sizes.chain([(sink, rendezvous.boxed_once())]) {
            let forwarding = tokio::spawn(Flux::range(0, 500).forward(sink));
            assert_eq!(values(flux).await, upto(500));
            forwarding.await.unwrap().unwrap();
        }
        let (sink, events) = sinks::multicast::<i32>(0);
        assert!(sink.send(1).await.is_err());
        assert_eq!(kind(events.count().await), ErrorKind::Invalid);
    });
}

#[test]
fn a_refused_value_comes_back_with_the_reason() {
    run(async || {
        let refusal = |sink: &Sink<i32>| {
            let refused = sink.try_emit_next(7).unwrap_err();
            assert_eq!(refused.value, 7);
            refused.reason
        };
        let (mut sink, jobs) = sinks::unicast(1);
        sink.try_emit_next(1).unwrap();
        assert_eq!(refusal(&sink), Refusal::Full);
        let on_worker = sink.blocking_send(7).unwrap_err();
        assert_eq!(on_worker.reason, Refusal::CannotBlock);
        drop(jobs);
        assert_eq!(refusal(&sink), Refusal::Cancelled);
        let through_trait = SinkExt::send(&mut sink, 7).await;
        assert_eq!(kind(through_trait), ErrorKind::Cancelled);

        let (sink, _events) = sinks::multicast(1);
        assert_eq!(refusal(&sink), Refusal::NoSubscriber);
        sink.try_emit_complete().unwrap();
        assert_eq!(refusal(&sink), Refusal::Terminated);
    });
}

#[test]
fn queued_values_come_before_an_error_or_a_producers_panic() {
    for (sink, flux) in each_sink(4) {
        sink.try_emit_next(1).unwrap();
        sink.try_emit_error("lost").unwrap();
        let script = StepVerifier::create(flux).expect_next(1);
        script.verify_error_message("lost");
    }
    for (sink, flux) in each_sink(4) {
        let crash = move || panic!("after {:?}", sink.try_emit_next(1));
        assert!(thread::spawn(crash).join().is_err());
        let script = StepVerifier::create(flux).expect_next(1);
        script.verify_error(ErrorKind::Disposed);
    }
}

#[test]
fn a_waiting_sender_goes_on_when_nobody_can_read_any_more() {
    run(async || {
        for (sink, flux) in each_sink(1).into_iter().take(2) {
            sink.try_emit_next(1).unwrap();
            let mut send = pin!(sink.send(2));
            assert!(send.as_mut().now_or_never().is_none());
            drop(flux);
            assert!(send.now_or_never().is_some());
        }
    });
}

#[test]
fn each_value_that_is_read_lets_a_waiting_sender_in() {
    run_paused(async || {
        let (large, flux) = sinks::unicast(256);
        let sinks = each_sink(4).map(|sink| (4, sink)).into_iter();
        for (capacity, (sink, flux)) in sinks.chain([(256, (large, flux.boxed_once()))]) {
            let mut flux = flux.into_stream();
            (0..capacity).for_each(|n| sink.try_emit_next(n).unwrap());
            for n in capacity..600 {
                let mut send = tokio::spawn({
                    let sink = sink.clone();
                    async move { sink.send(n).await }
                });
                // It is waiting by now, if it has to.
                tokio::time::sleep(ms(1)).await;
                flux.next().await;
                let sent = timeout(HOUR, &mut send).await.expect("there is room");
                sent.unwrap().unwrap();
            }
        }
    });
}

/// Checks that many waiting sends are polled a few times each, and not once for each value.
async fn assert_crowd_is_calm<F>(send: impl Fn(usize) -> F, flux: FluxOnce<usize>)
where
    F: Future<Output: Send> + Send + 'static,
{
    const SENDERS: usize = 2000;
    let polls = Counter::default();
    for send in (0..SENDERS).map(send) {
        let polls = polls.clone();
        tokio::spawn(async move {
            let mut send = pin!(send);
            poll_fn(|cx| polls.tap()(send.as_mut().poll(cx))).await
        });
    }
    polls.reaches(SENDERS).await;
    assert_eq!(values(flux.take(SENDERS)).await.len(), SENDERS);
    assert!(polls.get() < 40 * SENDERS, "{} polls", polls.get());
}

#[test]
fn a_crowd_of_waiting_senders_is_not_woken_for_each_value() {
    run(async || {
        for capacity in [1, 16] {
            for (sink, flux) in each_sink(capacity) {
                let send = move |n| {
                    let sink = sink.clone();
                    async move { sink.send(n).await }
                };
                assert_crowd_is_calm(send, flux).await;
            }
        }
    });
}

#[test]
fn a_crowd_that_sends_to_a_created_flux_is_not_woken_for_each_value() {
    run(async || {
        let (sender, created) = std::sync::mpsc::channel();
        let register = move |sink| sender.send(sink).unwrap();
        let flux = joined(Flux::create_with(1, Overflow::Error, register));
        let sink: FluxSink<usize> = created.try_recv().unwrap();
        let send = move |n| {
            let sink = sink.clone();
            async move { sink.send(n).await }
        };
        assert_crowd_is_calm(send, Flux::from_try_stream(flux).boxed_once()).await;
    });
}

#[test]
fn a_send_that_is_no_longer_polled_holds_up_no_other() {
    run(async || {
        for (sink, flux) in each_sink(1).into_iter().take(2) {
            sink.try_emit_next(1).unwrap();
            let mut forgotten = pin!(sink.send(0));
            assert!(forgotten.as_mut().now_or_never().is_none());
            let (sent, seen) = tokio::join!(biased; sink.send(2), values(flux.take(2)));
            assert_eq!((sent, seen), (Ok(()), vec![1, 2]));
        }
    });
}

#[test]
fn a_sender_learns_that_nobody_can_read_any_more() {
    run(async || {
        let (sink, events) = sinks::multicast(4);
        for (sink, flux) in each_sink(4)
            .into_iter()
            .chain([(sink, events.boxed_once())])
        {
            let subscriber = joined(flux);
            sink.send(1).await.unwrap();
            drop(subscriber);
            assert_eq!(sink.send(2).await.unwrap_err().reason, Refusal::Cancelled);
        }
    });
}

#[test]
fn a_stalled_subscriber_skips_or_fails_and_the_rest_go_on() {
    run(async || {
        let (sink, events) = sinks::multicast(4);
        let [skips, fails, paces] =
            [Lag::Skip, Lag::Fail, Lag::Pace].map(|lag| joined(events.clone().on_lag(lag)));
        tokio::spawn(Flux::range(0, 100).forward(sink));
        assert_eq!(values(paces).await, upto(100));
        assert_eq!(values(skips).await, [96, 97, 98, 99]);
        assert_eq!(signals(fails).await, (vec![], Some(ErrorKind::Overflow)));
    });
}

#[test]
fn a_pacing_subscriber_holds_the_producer_until_it_leaves() {
    run(async || {
        let (sink, events) = sinks::multicast(1);
        let (stalled, skips) = (joined(events.clone()), joined(events.on_lag(Lag::Skip)));
        sink.send(1).await.unwrap();
        let mut send = pin!(sink.send(2));
        assert!(send.as_mut().now_or_never().is_none());
        drop(stalled);
        send.await.unwrap();
        sink.try_emit_complete().unwrap();
        assert_eq!(values(skips).await, [2]);
    });
}

#[test]
fn replay_keeps_the_latest_by_count_and_by_age() {
    run_paused(async || {
        for (count, expected) in [(0, vec![]), (1, vec![3]), (usize::MAX, vec![2, 3])] {
            let (sink, recent) = sinks::replay_last_for(count, ms(25));
            for n in 0..4 {
                sink.send(n).await.unwrap();
                tokio::time::sleep(ms(10)).await;
            }
            drop(sink);
            assert_eq!(values(recent).await, expected);
        }
    });
}

#[test]
fn one_outcome_wins_and_none_is_disposed() {
    let (sink, winner) = sinks::one();
    let racers = vec![sink; 8].into_iter().enumerate();
    let racers = racers.map(|(n, sink)| thread::spawn(move || sink.try_emit_value(n).map(|()| n)));
    let outcomes = Vec::from_iter(racers).into_iter();
    let won = Vec::from_iter(outcomes.flat_map(|racer| racer.join().unwrap()));
    assert_eq!(won, [winner.block().unwrap()]);

    let (sink, abandoned) = sinks::one::<u8>();
    let script = StepVerifier::create(abandoned).then(|| drop(sink));
    script.verify_error(ErrorKind::Disposed);
}

#[test]
fn a_sink_whose_pipeline_panics_or_whose_forward_fails_does_not_complete() {
    run(async || {
        let cut_short = (upto(3), Some(ErrorKind::Disposed));
        let panics = || Flux::range(0, 5).do_on_next(|&n| assert!(n < 3, "it is meant to"));

        let (sink, sent) = sinks::unicast(16);
        let sending = panics().do_on_next(move |&n| sink.try_emit_next(n).unwrap());
        assert_eq!(kind(sending.count().await), ErrorKind::Panicked);
        assert_eq!(signals(sent).await, cut_short);

        let (sink, sent) = sinks::unicast(16);
        panics().subscribe(move |n| sink.try_emit_next(n).unwrap());
        assert_eq!(signals(sent).await, cut_short);

        let (sink, sent) = sinks::unicast(16);
        assert_eq!(kind(fails_after(3).forward(sink).await), ErrorKind::Failed);
        assert_eq!(signals(sent).await, cut_short);
    });
}
