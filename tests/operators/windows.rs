//! Buffers, windows and groups.

use futures::StreamExt;
use tokio::time::{Instant, sleep};
use tokio_flux::{ErrorKind, Flux};

use crate::probe::{alive, item, made, paused, reported, threaded};
use crate::support::{Counter, HOUR, fails_after, kind, ms, signals, single, upto, values};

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
        // Each group that was being read had a copy of the error.
        assert!(reported().iter().all(|&kind| kind == ErrorKind::Overflow));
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
