//! Subscribers that wait for each other, and those that only look as if they did.

use futures::future::join;
use futures::{StreamExt, TryStreamExt};
use tokio::time::sleep;
use tokio_flux::{ErrorKind, Flux, HotFlux, Mono, MonoOnce, sinks};

use crate::joined;
use crate::support::*;

/// Each way to give `0..count` to two subscribers.
fn each_hot(count: i32) -> [HotFlux<i32>; 4] {
    let numbers = move || Flux::range(0, count);
    let (sink, pushed) = sinks::multicast(16);
    tokio::spawn(async move {
        until(|| sink.current_subscriber_count() == 2).await;
        numbers().forward(sink).await
    });
    [
        pushed,
        numbers().share(),
        numbers().publish().auto_connect(2),
        numbers().replay_last(300).ref_count(2),
    ]
}

fn pairs(gap: i32, count: i32) -> Vec<(i32, i32)> {
    (0..count).map(|n| (n, n + gap)).collect()
}

#[test]
fn subscribers_of_one_pipeline_that_wait_for_each_other_finish() {
    run_paused(async || {
        for all in each_hot(3000) {
            let zipped = all.clone().zip_with(all.skip(1000));
            assert_eq!(values(zipped).await, pairs(1000, 2000));
        }
        for all in each_hot(3000) {
            let in_turn = Flux::range(0, 2).flat_map_sequential(move |_| all.clone());
            assert_eq!(values(in_turn).await, upto(3000).repeat(2));
        }
        let uses = Flux::range(0, 3000).publish_with(|all| all.clone().zip_with(all.skip(1000)));
        assert_eq!(values(uses).await, pairs(1000, 2000));
    });
}

#[test]
fn subscribers_in_one_task_that_wait_for_each_other_finish() {
    run_paused(async || {
        for all in each_hot(3000) {
            let (first, second) = (joined(all.clone()), joined(all));
            assert_eq!(values(first).await, upto(3000));
            assert_eq!(values(second).await, upto(3000));
        }
    });
}

#[test]
fn a_jam_ends_on_a_runtime_with_no_timers_and_under_block() {
    run_plain(|| {
        let zipped = || {
            let all = Flux::range(0, 1010).publish().ref_count(2);
            all.clone().zip_with(all.skip(1000)).collect_list()
        };
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        assert_eq!(
            runtime.unwrap().block_on(zipped()).unwrap(),
            pairs(1000, 10)
        );
        assert_eq!(zipped().block().unwrap(), pairs(1000, 10));
    });
}

#[test]
fn an_inner_that_waits_for_the_next_value_of_its_own_source_gets_just_that() {
    run_paused(async || {
        let made = Counter::default();
        let all = Flux::from_iter(0..).map(made.tap()).share();
        let nexts = all.clone().concat_map(move |_| all.clone().first());
        assert_eq!(values(nexts.take(500)).await.len(), 500);
        assert!(made.get() < 2000, "{} were made", made.get());
    });
}

#[test]
fn zipped_subscribers_that_drift_too_far_apart_fail_with_overflow() {
    run_paused(async || {
        let drifting = |all: HotFlux<i32>| all.clone().zip_with(all.skip(110_000)).count();
        let endless = || Flux::from_iter(0..);
        let error = drifting(endless().share()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Overflow);
        assert!(error.to_string().contains("wait for each other"), "{error}");
        let in_a_chain = endless().publish_with(drifting).count().await;
        assert_eq!(kind(in_a_chain), ErrorKind::Overflow);
    });
}

/// The other operators that hold one input back for another.
fn in_step(all: impl Fn() -> HotFlux<i32>, gap: usize) -> [MonoOnce<usize>; 4] {
    let both = || {
        let all = all();
        [all.clone().skip(0), all.skip(gap)]
    };
    let ([a, b], [c, d]) = (both(), both());
    let is_equal = Mono::sequence_equal_by(c, d, |_, _| true);
    [
        Flux::zip_all(both()).count().boxed_once(),
        Flux::merge_comparing(both(), i32::cmp).count().boxed_once(),
        a.merge_comparing_with(b, i32::cmp).count().boxed_once(),
        is_equal.map(usize::from).boxed_once(),
    ]
}

#[test]
fn subscribers_that_are_read_in_step_finish_or_fail_with_overflow() {
    run_paused(async || {
        let near = in_step(|| Flux::range(0, 3000).publish().ref_count(2), 1000);
        assert_eq!(Mono::zip_all(near).await.unwrap(), [2000, 5000, 5000, 0]);
        for far in in_step(|| Flux::from_iter(0..).share(), 110_000) {
            assert_eq!(kind(far.timeout(HOUR).await), ErrorKind::Overflow);
        }
    });
}

/// Its head is waiting for the count, but it has so few values that nothing holds it back.
#[test]
fn a_slow_input_that_is_read_in_step_is_no_error() {
    run_paused(async || {
        let all = Flux::range(0, 130_000).publish().ref_count(2);
        let slow = all.clone().buffer(5000).delay_elements(ms(60_000));
        let pairs = slow.map(|list| list.len()).zip_with(all.count());
        assert_eq!(values(pairs).await, [(5000, 130_000)]);
    });
}

#[test]
fn a_wait_that_the_reader_has_given_up_draws_no_values() {
    run_paused(async || {
        let made = Counter::default();
        let all = Flux::range(0, 9000).map(made.tap()).publish().ref_count(2);
        let last = all.clone().filter(|&n| n == 0).map(|_| i32::MAX);
        let sorted = all.merge_comparing_with(last.delay_elements(ms(50)), i32::cmp);
        let mut sorted = sorted.into_stream();
        assert!(tokio::time::timeout(ms(10), sorted.next()).await.is_err());
        sleep(HOUR).await;
        assert!(made.get() < 1000, "{} were made", made.get());
        assert_eq!(values(sorted).await.len(), 9001);
    });
}

/// The log becomes full only as its oldest value expires, while the leader is asleep.
#[test]
fn subscribers_of_values_that_expire_may_wait_for_each_other() {
    run_paused(async || {
        let numbers = || Flux::range(0, 2000).delay_elements(ms(10));
        let (sink, pushed) = sinks::replay_for(ms(5000));
        tokio::spawn(numbers().forward(sink));
        for all in [pushed, numbers().cache_for(ms(5000))] {
            let zipped = all.clone().zip_with(all.skip(1000)).timeout(HOUR);
            assert_eq!(values(zipped).await, pairs(1000, 1000));
        }
    });
}

#[test]
fn a_subscriber_that_stalls_beside_its_kin_is_bounded_and_no_error() {
    run_paused(async || {
        let made = Counter::default();
        let all = Flux::range(0, 110_000).map(made.tap()).share();
        let pause = |n| Mono::delay(if n == 0 { HOUR } else { ms(0) });
        let stalls = all.clone().concat_map(pause).count();
        let both = tokio::spawn(join(stalls, all.count()));
        sleep(HOUR / 2).await;
        assert!(made.get() < 101_000, "{} were made", made.get());
        let (stalled, eager) = both.await.unwrap();
        assert_eq!((stalled.unwrap(), eager.unwrap()), (110_000, 110_000));
    });
}

#[test]
fn a_slow_subscriber_paces_its_kin() {
    run_paused(async || {
        let made = Counter::default();
        let all = Flux::from_iter(0..).map(made.tap()).share();
        let slow = all.clone().into_stream().try_fold(0, async |read, _: i32| {
            assert!(made.get() < read + 3000, "{} ahead", made.get() - read);
            sleep(ms(10)).await;
            Ok(read + 1)
        });
        let both = tokio::time::timeout(ms(120_000), join(slow, all.count()));
        assert!(both.await.is_err() && made.get() > 10_000);
    });
}

#[test]
fn subscriptions_that_one_task_has_made_are_no_kin() {
    run_paused(async || {
        let made = Counter::default();
        let all = Flux::from_iter(0..).map(made.tap()).share();
        let stalled = all.clone().concat_map(|_: i32| Mono::<()>::never());
        let subscriptions = [stalled.subscribe(drop), all.subscribe(drop)];
        sleep(HOUR).await;
        assert!(made.get() < 400, "{} were made", made.get());
        subscriptions.iter().for_each(|each| each.dispose());
    });
}

#[test]
fn a_reader_that_stalls_is_no_jam() {
    run_paused(async || {
        let made = Counter::default();
        let numbers = Flux::range(0, 5000).map(made.tap());
        let uses = numbers.publish_with(|all| all.clone().filter(|_| false).merge_with(all));
        let mut stream = uses.into_stream();
        stream.next().await;
        sleep(ms(60_000)).await;
        assert!(made.get() < 1000);
        assert_eq!(values(stream).await.len(), 4999);
    });
}
