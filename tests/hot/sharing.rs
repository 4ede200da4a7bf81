//! `share`, `publish`, `replay` and the ways to connect them.

use futures::future::join_all;
use tokio::time::sleep;
use tokio_flux::test::{PublisherProbe, StepVerifier, TestPublisher};
use tokio_flux::{Context, ErrorKind, Flux, Mono, sinks};
use tracing::{Instrument, Span};

use crate::joined;
use crate::support::*;

#[test]
fn ten_thousand_subscribers_race_to_join_and_leave_and_each_gets_an_ending() {
    run_threaded(async || {
        let (started, stopped) = (Counter::default(), Counter::default());
        let (starts, stops) = (started.clone(), stopped.clone());
        let source = Flux::defer(move || {
            let (_, stops) = (starts.bump(), stops.clone());
            Flux::range(0, 20).do_finally(move |_| _ = stops.bump())
        });
        let shared = source.share();
        let racers = (0..10_000).map(|n| {
            let wanted = [1, 3, 100][n % 3];
            tokio::spawn(values(shared.clone().take(wanted)))
        });
        for seen in join_all(racers).await {
            assert!(seen.unwrap().is_sorted_by(|a, b| a + 1 == *b));
        }
        until(|| stopped.get() == started.get()).await;
    });
}

#[test]
fn share_runs_once_until_the_last_subscriber_leaves() {
    run_paused(async || {
        let source = TestPublisher::<i32>::create();
        let shared = source.flux().share();
        let (first, second) = (joined(shared.clone()), joined(shared.clone()));
        drop(first);
        sleep(HOUR).await;
        source.assert_subscribers(1).assert_not_cancelled();
        drop(second);
        sleep(HOUR).await;
        source.assert_no_subscribers().assert_cancelled();
        let _third = joined(shared);
        source.assert_subscribers(1);
    });
}

#[test]
fn a_hot_source_is_joined_by_the_time_that_sharing_it_returns() {
    run(async || {
        let (sink, events) = sinks::multicast(8);
        let shared = joined(events.clone().map(|n: i32| n * 10).share());
        let replayed = events.replay();
        replayed.connect();
        sink.try_emit_next(1).unwrap();
        drop(sink);
        assert_eq!(values(shared).await, [10]);
        assert_eq!(values(replayed.flux()).await, [1]);
    });
}

#[test]
fn a_stalled_subscriber_paces_the_source_and_loses_nothing() {
    run_paused(async || {
        let made = Counter::default();
        let shared = Flux::range(0, 5000).map(made.tap()).share();
        let stalled = joined(shared.clone());
        let eager = tokio::spawn(values(joined(shared)));
        sleep(HOUR).await;
        assert_eq!(made.get(), 257);
        assert_eq!(values(stalled).await, upto(5000));
        assert_eq!(eager.await.unwrap(), upto(5000));
    });
}

#[test]
fn an_error_follows_the_values_and_a_retry_starts_afresh() {
    StepVerifier::create(fails_after(2).share().retry(1))
        .expect_next_sequence([0, 1, 0, 1])
        .verify_error_message("broken");
}

#[test]
fn a_run_that_ends_before_anyone_subscribes_is_not_lost() {
    run_paused(async || {
        for count in [0, 3] {
            let ending = Some(ErrorKind::Failed);
            for source in [fails_after(count).publish(), fails_after(count).replay()] {
                source.connect();
                sleep(HOUR).await;
                assert_eq!(signals(source.flux()).await, (upto(count), ending));
            }
        }
    });
}

#[test]
fn publish_can_be_connected_again_after_an_ending_or_a_disconnection() {
    run_paused(async || {
        let ticks = Flux::interval(ms(10)).take(3).publish();
        let (subscriber, connection) = (joined(ticks.flux()), ticks.connect());
        sleep(ms(15)).await;
        connection.dispose();
        let cut_short = (vec![0], Some(ErrorKind::Disposed));
        assert_eq!(signals(subscriber).await, cut_short);
        for _ in 0..2 {
            let subscriber = joined(ticks.flux());
            ticks.connect();
            assert_eq!(values(subscriber).await, [0, 1, 2]);
        }
    });
}

#[test]
fn what_one_subscriber_leaves_unread_goes_to_the_next() {
    run_paused(async || {
        let numbers = Flux::range(0, 1000).publish().auto_connect(1);
        assert_eq!(values(numbers.clone().take(2)).await, [0, 1]);
        assert_eq!(values(numbers.take(2)).await, [2, 3]);
    });
}

#[test]
fn connecting_waits_for_enough_subscribers() {
    run_paused(async || {
        let source = TestPublisher::create();
        let published = || source.flux().publish();
        let both = [published().auto_connect(2), published().ref_count(2)];
        let early = both.clone().map(joined);
        source.assert_no_subscribers();
        let late = both.map(joined);
        source.assert_subscribers(2).emit([7]);
        for subscriber in early.into_iter().chain(late) {
            assert_eq!(values(subscriber).await, [7]);
        }
    });
}

#[test]
fn the_grace_period_counts_from_the_last_departure() {
    run_paused(async || {
        let source = TestPublisher::<i32>::create();
        let shared = source.flux().publish().ref_count_grace(1, ms(100));
        for _ in 0..3 {
            drop(joined(shared.clone()));
            sleep(ms(99)).await;
            source.assert_subscribers(1);
        }
        sleep(ms(2)).await;
        assert_eq!(source.assert_no_subscribers().subscribe_count(), 1);
    });
}

#[test]
fn the_source_has_no_subscribers_context_or_span_and_each_keeps_its_own() {
    run(async || {
        let _tracing = tracing::subscriber::set_default(tracing_subscriber::registry());
        let look = || (Context::current().get().copied(), Span::current().id());
        let placed = Mono::blocking(move || ok(look()));
        let shared = placed.merge_with(Mono::from_supplier(look)).cache();
        for id in [1_i32, 2] {
            let span = tracing::info_span!("request");
            let expected = ((None, None), (Some(id), span.id()));
            let seen = values(shared.clone().map(move |source| (source, look())));
            let seen = Context::new().with(id).scope(seen).instrument(span).await;
            assert_eq!(seen, [expected.clone(), expected]);
        }
    });
}

#[test]
fn subscribers_get_an_ending_when_the_sources_runtime_stops() {
    run_plain(|| {
        let shared = Flux::interval(HOUR).share();
        let runtime = current_thread(false);
        let subscriber = runtime.block_on(async { joined(shared) });
        runtime.block_on(tokio::task::yield_now());
        drop(runtime);
        let seen = current_thread(false).block_on(signals(subscriber));
        assert_eq!(seen, (vec![], Some(ErrorKind::Disposed)));
    });
}

#[test]
fn share_next_and_publish_with_subscribe_once_and_cancel() {
    run_paused(async || {
        let probe = PublisherProbe::of(Flux::from_iter(0..));
        let first = probe.flux().share_next();
        for _ in 0..2 {
            assert_eq!(first.clone().await.unwrap(), Some(0));
        }
        probe.assert_was_cancelled();
        let pairs = probe.flux().publish_with(|n| n.clone().zip_with(n.skip(1)));
        assert_eq!(values(pairs.take(1000)).await[999], (999, 1000));
        assert_eq!(probe.subscribe_count(), 2);
    });
}
