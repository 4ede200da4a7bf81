//! Buffers, windows and groups.

use std::sync::Arc;

use futures::StreamExt;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_flux::{Context, ErrorKind, Flux, FluxOnce, Mono, MonoOnce};

use crate::probe::{alive, alone, item, made, paused, reported, threaded};
use crate::support::{
    Counter, HOUR, after, fails_after, here, kind, ms, run_plain, signals, single, soon, upto,
    values,
};

#[test]
fn a_stalled_reader_of_timed_batches_gets_every_value_in_order() {
    paused(async || {
        let source = || Flux::range(0, 1000).delay_elements(ms(3));
        let windows = source().window_timeout(7, ms(10));
        for batches in [
            source().buffer_timeout(7, ms(10)).boxed_once(),
            source().buffer_for(ms(10)).boxed_once(),
            windows.concat_map(Flux::collect_list).boxed_once(),
        ] {
            let stalled = batches.delay_elements(ms(500));
            assert_eq!(values(stalled).await.concat(), upto(1000));
        }
    });
}

#[test]
fn a_stalled_reader_of_an_interval_gets_one_tick_to_catch_up() {
    paused(async || {
        let start = Instant::now();
        let mut ticks = Flux::interval_after(ms(0), ms(10)).into_stream();
        ticks.next().await;
        sleep(ms(95)).await;
        for expected in [(1, ms(95)), (2, ms(100))] {
            assert_eq!(
                (ticks.next().await.unwrap().unwrap(), start.elapsed()),
                expected
            );
        }
    });
}

#[test]
fn a_slow_reader_of_a_window_slows_the_source() {
    paused(async || {
        let mut windows = Flux::range(0, 10_000).map(item).window(5000).into_stream();
        let mut first = windows.next().await.unwrap().unwrap().into_stream();
        first.next().await;
        sleep(HOUR).await;
        assert!(made() <= 258, "{} were read", made());
        assert_eq!(values(first).await.len(), 4999);
    });
}

#[test]
fn a_dropped_window_loses_only_its_own_values() {
    paused(async || {
        let windows = Flux::range(0, 3000).map(item).window(1000).index();
        let second = windows.concat_map(|(n, window)| (n == 1).then_some(window));
        assert_eq!(values(second.map(|x| x.0)).await, upto(2000)[1000..]);
        assert_eq!(alive(), 0);
    });
}

#[test]
fn upstream_is_cancelled_when_the_last_reader_leaves() {
    paused(async || {
        let cancelled = Counter::default();
        let count = cancelled.clone();
        let ticks = Flux::interval(ms(10)).do_on_cancel(move || _ = count.bump());
        let window = ticks.window(3).element_at(0).await.unwrap();
        assert_eq!(cancelled.get(), 0);
        assert_eq!(values(window).await, [0, 1, 2]);
        sleep(ms(1)).await;
        assert_eq!(cancelled.get(), 1);
    });
}

#[test]
fn a_key_whose_group_was_dropped_gets_a_new_one() {
    paused(async || {
        let groups = Flux::range(0, 300)
            .delay_elements(ms(1))
            .group_by(|n| n % 100);
        assert_eq!(
            values(groups.flat_map(|(_, group)| group.take(1))).await,
            upto(300)
        );
    });
}

#[test]
fn an_error_reaches_the_open_window_and_the_outer_flux() {
    paused(async || {
        let (mut windows, error) = signals(fails_after(3).window(2)).await;
        assert_eq!(error, Some(ErrorKind::Failed));
        assert_eq!(signals(windows.pop().unwrap()).await, (vec![2], error));
        assert_eq!(values(windows.pop().unwrap()).await, [0, 1]);
    });
}

#[test]
fn an_error_that_no_window_reads_is_reported_once() {
    paused(async || {
        let group = fails_after(3).group_by(|&n| n).element_at(1).await.unwrap();
        sleep(ms(1)).await;
        drop(group);
        sleep(ms(1)).await;
        assert_eq!(reported(), [ErrorKind::Failed]);
    });
}

#[test]
fn many_more_groups_than_inners_finish() {
    threaded(async || {
        let source = Flux::range(0, 30_000);
        for source in [
            source.clone().boxed(),
            source.publish_on(single("pool")).boxed(),
        ] {
            let groups = source.group_by(|n| n % 6000);
            let values = groups.flat_map_with(16, |(_, group)| group);
            assert_eq!(values.count().await.unwrap(), 30_000);
        }
    });
}

#[test]
fn groups_that_jam_fail_with_overflow() {
    paused(async || {
        let groups = Flux::range(0, i32::MAX).map(item).group_by(|x| x.0 % 6000);
        let error = groups.flat_map_with(16, |(_, group)| group).then().await;
        assert!(
            error
                .as_ref()
                .unwrap_err()
                .to_string()
                .contains("flat_map_sequential_by_key")
        );
        assert_eq!(kind(error), ErrorKind::Overflow);
        sleep(ms(1)).await;
        assert_eq!(alive(), 0);
    });
}

#[test]
fn windows_that_are_kept_unread_fail_with_overflow() {
    paused(async || {
        let windows = || Flux::range(0, i32::MAX).window(150_000);
        assert_eq!(kind(windows().collect_list().await), ErrorKind::Overflow);
        let pairs = windows().buffer(2).flat_map(Flux::merge);
        assert_eq!(kind(pairs.then().await), ErrorKind::Overflow);
    });
}

/// Ways to read groups in which one reader waits for another. Each counts the values.
fn tangles(end: i32) -> Vec<MonoOnce<usize>> {
    let groups = move |keys| Flux::range(0, end).group_by(move |n| n % keys);
    let count = |(_, group): (i32, FluxOnce<i32>)| group.count();
    let lock = Arc::new(Semaphore::new(1));
    let in_turn = move |group| {
        let lock = Arc::clone(&lock);
        Mono::from_future(async move {
            let _turn = lock.acquire().await;
            count(group).await
        })
    };
    let (first_done, done) = tokio::sync::watch::channel(false);
    let after_the_first = move |(key, group): (i32, FluxOnce<i32>)| {
        let (first_done, mut done) = (first_done.clone(), done.clone());
        let wait = async move { done.wait_for(|&done| done || key == 0).await.map(drop) };
        let counted =
            group.zip_with(Mono::from_future(wait).flat_map_many(|()| Flux::range(0, i32::MAX)));
        counted
            .count()
            .do_on_next(move |_| _ = first_done.send(true))
    };
    let (first_counted, counted) = tokio::sync::watch::channel(false);
    let subscribes_late = move |(key, group): (i32, FluxOnce<i32>)| {
        let (first_counted, mut counted) = (first_counted.clone(), counted.clone());
        let wait = async move { counted.wait_for(|&done| done || key == 0).await.map(drop) };
        let count = Mono::from_future(wait).then_many(group).count();
        count.do_on_next(move |_| _ = first_counted.send(true))
    };
    let halves = || [0, 1].map(|_| Flux::range(0, end / 2).group_by(|n| n % 200));
    let [left, right] = halves();
    let started = groups(2).flat_map(|(_, group)| group.started());
    let counts = [
        Flux::merge(halves()).flat_map(count).boxed_once(),
        left.merge_with(right).flat_map(count).boxed_once(),
        groups(2).flat_map(in_turn).boxed_once(),
        groups(2).flat_map(after_the_first).boxed_once(),
        groups(2)
            .map_async(count)
            .flat_map(|n| Mono::from_callable(|| n))
            .boxed_once(),
        groups(2)
            .flat_map(Mono::just)
            .concat_map(count)
            .boxed_once(),
        started
            .collect_list()
            .flat_map_many(Flux::concat)
            .count()
            .flux()
            .boxed_once(),
        groups(8).flat_map_with(4, subscribes_late).boxed_once(),
        Flux::range(0, end)
            .group_by(|&n| n == 0)
            .flat_map(|(_, group)| group.window(10))
            .concat_map(Flux::count)
            .boxed_once(),
        groups(2)
            .flat_map(|(_, group)| group.group_by(|_| 0))
            .concat_map(count)
            .boxed_once(),
        groups(2)
            .window(2)
            .flat_map(move |pair| pair.concat_map(count))
            .boxed_once(),
        groups(2)
            .buffer(2)
            .flat_map(|pair| Flux::concat(pair.into_iter().map(|(_, group)| group)).count())
            .boxed_once(),
    ];
    let total = |counts: FluxOnce<usize>| counts.fold(0, |sum, n| sum + n).boxed_once();
    counts.into_iter().map(total).collect()
}

#[test]
fn groups_whose_readers_wait_for_each_other_finish() {
    paused(async || {
        let tangles = tangles(4000).into_iter();
        let counts = Mono::zip_all(tangles.map(|tangle| tangle.timeout_or(HOUR, Mono::just(0))));
        let counts = counts.await.unwrap();
        assert_eq!(counts, vec![4000; counts.len()]);
    });
}

#[test]
fn endless_groups_whose_readers_wait_for_each_other_fail_with_overflow() {
    for index in 0..tangles(0).len() {
        paused(async move || {
            let outcome = tangles(i32::MAX).remove(index).timeout(HOUR).await;
            assert_eq!(kind(outcome), ErrorKind::Overflow, "tangle {index}");
            sleep(ms(1)).await;
            // Of two merged or nested sources that both jam, one has no receiver.
            let reported = reported();
            assert!(
                reported.is_empty() || [0, 1, 9].contains(&index),
                "tangle {index}"
            );
            assert!(reported.iter().all(|&kind| kind == ErrorKind::Overflow));
        });
    }
}

#[test]
fn groups_that_are_zipped_with_each_other_finish() {
    paused(async || {
        let groups = Flux::range(0, 4000).group_by(|&n| n < 2000);
        let pairs = groups
            .buffer(2)
            .flat_map(|pair| Flux::zip_all(pair.into_iter().map(|(_, group)| group)));
        assert_eq!(pairs.count().timeout(HOUR).await.unwrap(), 2000);
    });
}

/// The last value has a group of its own, whose inner holds a permit that the reader needs.
#[test]
fn a_reader_that_waits_for_a_starving_group_finishes() {
    paused(async || {
        let lock = Arc::new(Semaphore::new(1));
        let mut permit = Arc::clone(&lock).try_acquire_owned().ok();
        let groups = Flux::range(0, 4000).group_by(|n| n % 3999 == 0);
        let flat = groups.flat_map(move |(is_rare, group)| {
            let mut permit = permit.take_if(|_| is_rare);
            group.do_on_next(move |&n| drop(permit.take_if(|_| n > 0)))
        });
        let read = flat.map_async(move |_| {
            let lock = Arc::clone(&lock);
            async move { drop(lock.acquire().await) }
        });
        assert_eq!(read.count().timeout(HOUR).await.unwrap(), 4000);
    });
}

#[test]
fn a_jam_is_freed_on_a_runtime_with_no_timers() {
    alone(|| {
        run_plain(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().build();
            let in_turn = tangles(600).remove(2);
            assert_eq!(runtime.unwrap().block_on(in_turn).unwrap(), 600);
        });
    });
}

#[test]
fn a_slow_reader_of_merged_windows_is_no_jam() {
    paused(async || {
        let windows = Flux::range(0, 110_000).window(1000);
        let merged = windows.merge_with(Flux::empty());
        let slow = merged
            .concat_map(|window| window.delay_until(|&n| after(u64::from(n == 0) * 60_000, 0)));
        assert_eq!(slow.count().await.unwrap(), 110_000);
    });
}

#[test]
fn a_stalled_reader_is_no_jam_though_a_group_is_waiting() {
    paused(async || {
        let groups = Flux::range(0, 110_000).map(item).group_by(|x| x.0 == 0);
        let mut flat = groups.flat_map(|(_, group)| group).into_stream();
        for _ in 0..10 {
            flat.next().await;
        }
        sleep(ms(1000)).await;
        assert!(made() <= 600, "{} were read", made());
        sleep(HOUR * 24).await;
        assert!(made() <= 100_100, "{} were read", made());
        assert_eq!(values(flat).await.len(), 109_990);
    });
}

#[test]
fn a_slow_group_is_no_jam_though_another_is_waiting() {
    paused(async || {
        let groups = Flux::range(0, i32::MAX).map(item).group_by(|x| x.0 == 0);
        let slow = groups.flat_map(|(_, group)| group.delay_elements(ms(10_000)));
        assert_eq!(slow.take(200).count().await.unwrap(), 200);
        assert!(made() <= 5000, "{} were read", made());
    });
}

#[test]
fn the_unread_values_of_a_dropped_group_open_its_key_again() {
    let test = async || {
        let groups = || Flux::range(0, 1000).group_by(|n| n % 2);
        let five = |(_, group): (i32, FluxOnce<i32>)| group.take(5);
        for flat in [
            groups().flat_map(five).boxed_once(),
            groups()
                .flat_map(move |group| five(group).concat_map(soon))
                .boxed_once(),
            groups()
                .flat_map(move |group| Flux::from_try_stream(five(group)))
                .boxed_once(),
            groups()
                .flat_map(move |group| soon(0).then_many(five(group)))
                .boxed_once(),
        ] {
            let mut seen = values(flat).await;
            seen.sort_unstable();
            assert_eq!(seen, upto(1000));
        }
        let in_turn = values(groups().concat_map(five).filter(|n| n % 2 == 0)).await;
        assert_eq!(in_turn, Vec::from_iter((0..1000).step_by(2)));
    };
    paused(test);
    threaded(test);
}

#[test]
fn a_group_that_is_dropped_unread_uses_up_one_value() {
    paused(async || {
        let keys = Flux::range(0, 1000).group_by(|n| n % 2).map(|(key, _)| key);
        assert_eq!(keys.flat_map(Mono::just).count().await.unwrap(), 1000);
    });
}

#[test]
fn an_error_for_many_groups_is_reported_once_or_not_at_all() {
    paused(async || {
        let groups = || {
            let failure = after(10, 0).then_many(Flux::error("lost"));
            let groups = Flux::range(0, 8).concat_with(failure).group_by(|&n| n);
            groups.flat_map(|(_, group)| group.checkpoint())
        };
        assert_eq!(kind(groups().then().await), ErrorKind::Failed);
        sleep(ms(1)).await;
        assert_eq!(reported(), []);
        let mut unread = groups().into_stream();
        for _ in 0..8 {
            unread.next().await.unwrap().unwrap();
        }
        sleep(HOUR).await;
        drop(unread);
        assert_eq!(reported(), [ErrorKind::Failed]);
    });
}

#[test]
fn a_copy_of_an_error_still_shows_its_cause() {
    paused(async || {
        let source = Flux::just(0).concat_with(Flux::error(std::fmt::Error));
        let error = source.window(2).concat_all().then().await.unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&std::fmt::Error));
        assert_eq!(error.to_string(), std::fmt::Error.to_string());
    });
}

#[test]
fn wide_sliding_windows_that_are_read_in_turn_do_not_overflow() {
    paused(async || {
        let counts = Flux::range(0, 520)
            .window_sliding(500, 1)
            .concat_map(Flux::count);
        let expected: Vec<_> = (1..=520).rev().map(|left| left.min(500)).collect();
        assert_eq!(values(counts).await, expected);
    });
}

#[test]
fn windows_that_close_together_come_out_in_order() {
    paused(async || {
        let ticks = |count| Flux::interval(ms(10)).take(count);
        let runs = ticks(4).window_until_changed().flat_map(Flux::collect_list);
        assert_eq!(values(runs).await, [[0], [1], [2], [3]]);
        let sliding = ticks(8).window_sliding(4, 1).flat_map(Flux::collect_list);
        let firsts = values(sliding.map(|window| window[0] as i32)).await;
        assert_eq!(firsts, upto(8));
    });
}

#[test]
fn an_error_does_not_overtake_a_window_that_has_just_closed() {
    paused(async || {
        let source = Flux::range(0, 4).delay_elements(ms(10));
        let windows = source.concat_with(Flux::error("lost")).window(2);
        let expected = (vec![vec![0, 1], vec![2, 3]], Some(ErrorKind::Failed));
        assert_eq!(
            signals(windows.flat_map(Flux::collect_list)).await,
            expected
        );
    });
}

#[test]
fn a_closed_window_does_not_keep_upstream_alive() {
    paused(async || {
        let cancelled = Counter::default();
        let count = cancelled.clone();
        let source = Flux::range(0, 2).concat_with(Flux::never());
        let windows = source.do_on_cancel(move || _ = count.bump()).window(2);
        let window = windows.element_at(0).await.unwrap();
        sleep(ms(1)).await;
        assert_eq!(cancelled.get(), 1);
        assert_eq!(values(window).await, [0, 1]);
    });
}

#[test]
fn upstream_keeps_its_context_and_its_place_whoever_reads_a_window() {
    threaded(async || {
        let source = Flux::range(0, 2000).map(|_| (Context::value::<u8>(), here()));
        let windows = source.window(1000).context_put(7_u8);
        let pool = single("pool");
        for flat in [
            windows.clone().concat_all().boxed_once(),
            windows
                .concat_map(move |window| window.publish_on(&pool).map(|seen| seen))
                .boxed_once(),
        ] {
            let seen = values(flat).await;
            assert_eq!(seen.len(), 2000);
            assert!(
                seen.iter()
                    .all(|(id, thread)| *id == Some(7) && thread != "pool")
            );
        }
    });
}
