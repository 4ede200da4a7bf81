//! Operators that read several sources at once.

use std::future::poll_fn;
use std::task::Poll;

use futures::StreamExt;
use tokio::time::sleep;
use tokio_flux::{ErrorKind, Flux, Mono, schedulers};

use crate::probe::{paused, reported, threaded};
use crate::support::{
    Counter, Gate, HOUR, after, fails_after, here, kind, ms, ok, signals, single, upto, values,
};

/// Gives one value at once, and fails after 10 ms.
fn fails_later() -> Flux<i32> {
    let failure = after(10, 0).then_many(Flux::error("lost"));
    Flux::just(1).concat_with(failure).boxed()
}

/// Gives its value without a wait, but only after it has yielded.
fn slow_to_compute() -> Mono<i32> {
    let work = Flux::range(0, 200).do_on_next(|_| std::thread::sleep(ms(1) / 20));
    work.last().boxed()
}

#[test]
fn a_side_of_a_zip_that_has_run_out_wins_over_a_later_error() {
    paused(async || {
        let failing = || after(10, 1).concat_with(Flux::error("lost")).boxed();
        let short = || Flux::just(1).boxed();
        for (a, b) in [(failing(), short()), (short(), failing())] {
            assert_eq!(values(a.clone().zip_with(b.clone())).await, [(1, 1)]);
            assert_eq!(values(Flux::zip_all([a, b])).await, [[1, 1]]);
            assert_eq!(reported(), [ErrorKind::Failed; 2]);
        }
    });
}

#[test]
fn an_error_behind_a_value_is_heard_while_the_other_side_is_silent() {
    paused(async || {
        let never = || Flux::<i32>::never().boxed();
        for (a, b) in [(never(), fails_later()), (fails_later(), never())] {
            let both = [a.clone(), b.clone()];
            for outcome in [
                a.clone().zip_with(b.clone()).then().boxed(),
                Flux::zip_all(both.clone()).then().boxed(),
                Flux::merge_comparing(both, i32::cmp).then().boxed(),
                Mono::sequence_equal(a, b).then().boxed(),
            ] {
                let (took, outcome) = outcome.attempt().elapsed().await.unwrap();
                assert_eq!((took, kind(outcome)), (ms(10), ErrorKind::Failed));
            }
        }
    });
}

#[test]
fn a_long_list_is_not_polled_in_full_for_each_signal() {
    paused(async || {
        let polls = Counter::default();
        let sources = || {
            let source = |n| {
                let (polls, mut value) = (polls.clone(), Box::pin(after(n, 0)));
                Mono::from_future(poll_fn(move |cx| -> Poll<_> {
                    polls.bump();
                    value.as_mut().poll(cx)
                }))
            };
            (1..=300).map(source).collect::<Vec<_>>()
        };
        assert_eq!(values(Flux::zip_all(sources())).await, [[0; 300]]);
        let failing = sources().into_iter();
        let failing = failing.map(|source| source.try_map(|_| Err::<i32, _>("lost")));
        assert_eq!(
            kind(Mono::first_with_value(failing).await),
            ErrorKind::NoElement
        );
        assert!(polls.get() <= 2 * 300 * 4, "{} polls", polls.get());
    });
}

#[test]
fn a_race_of_nothing_is_an_empty_flux_or_a_failed_mono() {
    paused(async || {
        let (monos, fluxes) = (Vec::<Mono<i32>>::new, Vec::<Flux<i32>>::new);
        assert_eq!(values(Flux::first_with_signal(monos())).await, [0; 0]);
        assert_eq!(values(Flux::first_with_signal(fluxes())).await, [0; 0]);
        assert_eq!(
            kind(Mono::first_with_signal(monos()).await),
            ErrorKind::NoElement
        );
    });
}

#[test]
fn a_merge_subscribes_to_every_source_before_its_first_value() {
    paused(async || {
        for first in [1, 10, i32::MAX] {
            let started = Counter::default();
            let count = started.clone();
            let second = Flux::just(-1).do_first(move || _ = count.bump());
            let list = [Flux::range(0, first).boxed(), second.boxed()];
            let merges = [
                Flux::merge(list.clone()),
                Flux::merge_delay_error(list.clone()),
                Flux::merge_sequential(list.clone()),
                Flux::merge_sequential_delay_error(list),
            ];
            for (before, merged) in merges.into_iter().enumerate() {
                merged.first().await.unwrap();
                assert_eq!(started.get(), before + 1);
            }
        }
    });
}

#[test]
fn a_source_that_is_always_ready_starves_no_other_of_a_merge() {
    paused(async || {
        let list = [Flux::range(0, i32::MAX).boxed(), after(15, -1).flux()];
        let merged = Flux::merge(list).delay_elements(ms(1)).take(100);
        assert!(values(merged).await.contains(&-1));
    });
}

#[test]
fn a_merge_keeps_ready_values_in_order_and_before_their_error() {
    paused(async || {
        let list = || [Flux::range(0, 3).boxed(), fails_after(2)];
        let expected = (vec![0, 1, 2, 0, 1], Some(ErrorKind::Failed));
        assert_eq!(signals(Flux::merge(list())).await, expected);
        assert_eq!(signals(Flux::merge_sequential(list())).await, expected);
        let parts = [(0, 3), (3, 97), (100, 5)].map(|(start, n)| Flux::range(start, n));
        assert_eq!(values(Flux::merge_sequential(parts)).await, upto(105));
        let endless = Flux::merge((0..).map(Mono::just));
        assert_eq!(values(endless.take(20_000)).await, upto(20_000));
    });
}

#[test]
fn a_join_gives_the_same_pairs_to_a_slow_reader() {
    paused(async || {
        for pause in [0, 500] {
            let left = Flux::merge([after(10, 1), after(100, 2), after(1100, 3)]);
            let right = Flux::merge([after(15, 10), after(200, 20), after(1110, 30)]);
            let span = |_: &i32| Mono::delay(ms(20));
            let pairs = left.join(right, span, span).delay_elements(ms(pause));
            assert_eq!(values(pairs).await, [(1, 10), (3, 30)]);
        }
    });
}

#[test]
fn spans_that_end_at_once_meet_nothing_later() {
    paused(async || {
        let (left, right) = (Flux::range(0, 2), Flux::range(10, 2));
        let at_once = |_: &i32| Flux::<u8>::empty();
        let never = |_: &i32| Flux::<u8>::never();
        let none = left.clone().join(right.clone(), at_once, at_once);
        assert_eq!(values(none).await, []);
        let all = left.join(right, never, at_once);
        assert_eq!(values(all).await, [(0, 10), (1, 10), (0, 11), (1, 11)]);
    });
}

#[test]
fn another_source_that_only_yields_is_not_taken_for_a_silent_one() {
    paused(async || {
        let three = || Flux::range(0, 3);
        let paired = three().with_latest_from(slow_to_compute());
        assert_eq!(values(paired).await, [(0, 199), (1, 199), (2, 199)]);
        assert_eq!(
            values(three().skip_until_other(slow_to_compute())).await,
            upto(3)
        );
        assert_eq!(
            values(three().take_until_other(slow_to_compute())).await,
            []
        );
    });
}

#[test]
fn another_source_that_is_endless_does_not_starve_with_latest_from() {
    paused(async || {
        let paired = Flux::range(0, 3).with_latest_from(Flux::generate(|| Some(7)));
        let mut paired = paired.into_stream();
        assert_eq!(paired.next().await.unwrap().unwrap(), (0, 7));
        sleep(HOUR).await;
        assert_eq!(values(paired).await, [(1, 7), (2, 7)]);
    });
}

#[test]
fn an_input_that_is_busy_and_silent_on_a_scheduler_starves_no_other() {
    threaded(async || {
        let placed = || Flux::just(0).publish_on(single("pool"));
        let silent = || Flux::generate(|| Some(0)).filter(|_| false);
        let merged = placed().flat_map(move |_| silent().merge_with(Flux::just(7)));
        assert_eq!(merged.first().await.unwrap(), Some(7));
        let zipped = placed().flat_map(move |_| silent().zip_with(fails_after(1)));
        assert_eq!(kind(zipped.then().await), ErrorKind::Failed);
    });
}

#[test]
fn inputs_that_only_yield_stay_on_their_scheduler() {
    threaded(async || {
        let placed = Flux::just(0).publish_on(single("pool"));
        let search = Flux::range(0, 200).do_on_next(|_| {
            assert_eq!(here(), "pool");
            std::thread::sleep(ms(1) / 20);
        });
        let found = search.filter(|&n| n == 199);
        let zipped = placed.flat_map(move |_| found.clone().zip_with(Flux::range(0, 1000)));
        assert_eq!(values(zipped).await, [(199, 0)]);
    });
}

#[test]
fn ready_inputs_take_turns_and_stay_a_bounded_way_ahead() {
    paused(async || {
        let reads = Counter::default();
        let input = |from| Flux::range(from, 1000).map(reads.tap());
        let mut merged = input(0).merge_with(input(1000)).into_stream();
        let mut seen = Vec::new();
        for taken in 1..=1000 {
            seen.push(merged.next().await.unwrap().unwrap());
            sleep(ms(1)).await;
            let ahead = reads.get() - taken;
            assert!((64..=2 * 300).contains(&ahead), "{ahead} after {taken}");
        }
        assert!(seen[..100].contains(&1000));
        seen.extend(values(merged).await);
        seen.sort_by_key(|n| n / 1000);
        assert_eq!(seen, upto(2000));
    });
}

#[test]
fn subscribe_on_loses_no_value_to_another_source_that_never_had_to_wait() {
    threaded(async || {
        let one = Flux::just(1).map(|n| n);
        let starts_with_one = Flux::never().start_with([1]);
        for other in [
            one.clone().boxed(),
            one.clone().concat_with(Flux::never()).boxed(),
            Flux::just(1).with_latest_from(one).map(|(n, _)| n).boxed(),
            starts_with_one.clone().boxed(),
            starts_with_one.map(|n| n).timeout(HOUR).map(|n| n).boxed(),
        ] {
            let (all, pool) = (Flux::range(0, 500), schedulers::parallel());
            let latest = all.clone().with_latest_from(other.clone());
            assert_eq!(latest.subscribe_on(&pool).count().await.unwrap(), 500);
            let rest = all.skip_until_other(other).subscribe_on(&pool);
            assert_eq!(rest.count().await.unwrap(), 500);
        }
    });
}

#[test]
fn under_subscribe_on_another_source_that_waits_holds_nothing_up() {
    threaded(async || {
        let silent = Flux::<i32>::never().map(|n| n);
        let late = Flux::just(1).map(|n| n).delay_elements(HOUR).map(|n| n);
        let (gate, pool) = (Gate::default(), schedulers::bounded_elastic());
        let block = gate.block_at(1);
        let own_job = Mono::just(1).map(block.clone()).subscribe_on(&pool);
        let blocking = Mono::blocking(move || ok(block(1)));
        for other in [
            silent.boxed(),
            late.boxed(),
            own_job.flux().boxed(),
            blocking.flux().boxed(),
        ] {
            let latest = Flux::range(0, 500).with_latest_from(other);
            assert_eq!(latest.subscribe_on(&pool).count().await.unwrap(), 0);
        }
        gate.open();
    });
}

#[test]
fn a_cache_that_has_yet_to_be_filled_loses_no_value_of_the_source_beside_it() {
    paused(async || {
        let latest = Flux::range(0, 5).with_latest_from(Flux::range(7, 1).cache());
        assert_eq!(latest.count().await.unwrap(), 5);
    });
}
