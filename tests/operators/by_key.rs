//! `flat_map_sequential_by_key`.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use tokio::time::{Instant, sleep};
use tokio_flux::{ErrorKind, Flux, Mono};

use crate::probe::{paused, threaded};
use crate::support::{Counter, HOUR, after, elastic, fails_after, ms, ok, signals, upto, values};

#[test]
fn a_key_runs_alone_and_in_order_on_real_threads() {
    threaded(async || {
        let (pool, running) = (elastic("pool", 8), Arc::new(Mutex::new(HashSet::new())));
        for is_placed in [false, true] {
            let (pool, running) = (pool.clone(), Arc::clone(&running));
            let source = Flux::range(0, 2000).boxed();
            let source = if is_placed {
                source.publish_on(&pool).boxed()
            } else {
                source
            };
            let latest = Arc::new(Mutex::new([-1; 7]));
            let results = source.flat_map_sequential_by_key(
                3,
                |n| n % 7,
                move |n| {
                    let (running, latest) = (Arc::clone(&running), Arc::clone(&latest));
                    assert!(
                        running.lock().unwrap().insert(n % 7),
                        "a key ran twice at once"
                    );
                    assert!(running.lock().unwrap().len() <= 3, "too many keys ran");
                    let work = move || {
                        let before =
                            std::mem::replace(&mut latest.lock().unwrap()[n as usize % 7], n);
                        assert!(before < n, "a key ran out of order");
                        running.lock().unwrap().remove(&(n % 7));
                        ok(n)
                    };
                    Mono::blocking(work).subscribe_on(&pool)
                },
            );
            assert_eq!(values(results).await, upto(2000));
        }
    });
}

#[test]
fn any_number_of_keys_run_at_full_concurrency() {
    paused(async || {
        let start = Instant::now();
        let results = Flux::range(0, 6000).flat_map_sequential_by_key(16, |&n| n, |n| after(10, n));
        assert_eq!(values(results).await, upto(6000));
        assert_eq!(start.elapsed(), ms(6000 / 16 * 10));
    });
}

#[test]
fn a_slow_key_holds_up_the_output_and_not_the_other_keys() {
    paused(async || {
        let (read, done) = (Counter::default(), Counter::default());
        let count = done.clone();
        let work = move |n| after(if n == 0 { 10_000 } else { 1 }, n).map(count.tap());
        let source = Flux::range(0, 1000).map(read.tap());
        let results = tokio::spawn(values(source.flat_map_sequential_by_key(4, |&n| n, work)));
        sleep(ms(5000)).await;
        assert_eq!((read.get(), done.get()), (4 + 256, 4 + 255));
        assert_eq!(results.await.unwrap(), upto(1000));
    });
}

#[test]
fn an_error_follows_every_earlier_result_and_stops_later_values() {
    paused(async || {
        let started = Counter::default();
        let count = started.clone();
        let work = move |n| {
            count.bump();
            let check = |n| if n == 2 { Err("broken") } else { Ok(n) };
            after(if n == 2 { 1 } else { 50 }, n).try_map(check)
        };
        let results = Flux::range(0, 100).flat_map_sequential_by_key(3, |&n| n, work);
        assert_eq!(signals(results).await, (upto(2), Some(ErrorKind::Failed)));
        assert_eq!(started.get(), 3);

        let results = fails_after(9).flat_map_sequential_by_key(2, |n| n % 3, |n| after(5, n));
        assert_eq!(signals(results).await, (upto(9), Some(ErrorKind::Failed)));
    });
}

#[test]
fn inners_with_more_values_than_their_prefetch_do_not_jam() {
    paused(async || {
        for (concurrency, keys) in [(1, 5), (2, 2), (3, 5), (9, 1)] {
            let inner =
                |n| after(20 - n as u64, n * 100).flat_map_many(|from| Flux::range(from, 100));
            let results = Flux::range(0, 20).flat_map_sequential_by_key(
                concurrency,
                move |n| n % keys,
                inner,
            );
            assert_eq!(values(results).await, upto(2000));
        }
    });
}

#[test]
fn started_keys_go_on_while_the_reader_is_away() {
    paused(async || {
        let done = Counter::default();
        let count = done.clone();
        let work = move |n| after(10, n).map(count.tap());
        let results = Flux::range(0, 20).flat_map_sequential_by_key(2, |n| n % 2, work);
        let mut results = results.into_stream();
        results.next().await.unwrap().unwrap();
        sleep(HOUR).await;
        assert_eq!(done.get(), 20);
    });
}
