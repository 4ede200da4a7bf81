//! `merge_with` and `zip_with`.

use tokio::time::Instant;
use tokio_flux::ErrorKind::Failed;
use tokio_flux::{Flux, Mono};

use crate::support::*;

#[test]
fn merge_emits_values_as_they_come_until_both_sides_end() {
    run_paused(async || {
        let ticks = Flux::interval(ms(10)).take(3).map(|n| n as i32);
        assert_eq!(values(ticks.merge_with(after(15, 7))).await, [0, 7, 1, 2]);
        assert_eq!(values(after(2, 2).merge_with(after(1, 1))).await, [1, 2]);
        assert_eq!(
            values(Flux::<i32>::empty().merge_with(Flux::empty())).await,
            [0; 0]
        );
    });
}

#[test]
fn long_inputs_keep_their_order_across_hops() {
    each_pool(async |pool| {
        let left = Flux::from_iter(0..1000).subscribe_on(&pool);
        let right = Flux::range(1000, 1000).concat_map(soon);
        let mut merged = values(left.clone().merge_with(right.clone())).await;
        merged.sort_by_key(|n| n / 1000);
        assert_eq!(merged, upto(2000));
        let pairs: Vec<_> = (0..1000).zip(1000..).collect();
        assert_eq!(values(left.zip_with(right)).await, pairs);
    });
}

#[test]
fn zip_ends_with_its_shorter_side() {
    run(async || {
        let (two, endless) = (|| Flux::range(0, 2), || Flux::from_iter(7..));
        assert_eq!(values(two().zip_with(endless())).await, [(0, 7), (1, 8)]);
        assert_eq!(values(endless().zip_with(two())).await, [(7, 0), (8, 1)]);
        assert_eq!(values(endless().zip_with(soon(0))).await, [(7, 0)]);
        assert_eq!(
            values(Flux::<i32>::never().zip_with(Flux::<i32>::empty())).await,
            []
        );
    });
}

#[test]
fn zipped_monos_wait_at_the_same_time() {
    run_paused(async || {
        let start = Instant::now();
        assert_eq!(after(30, 1).zip_with(after(20, 2)).await.unwrap(), (1, 2));
        assert_eq!(start.elapsed(), ms(30));
    });
}

#[test]
fn an_error_on_either_side_does_not_wait_for_the_other() {
    run(async || {
        let failing = || soon(0).flat_map(|_| Mono::<i32>::error("broken"));
        let never = Mono::<i32>::never;
        assert_eq!(kind(failing().zip_with(never()).await), Failed);
        assert_eq!(kind(never().zip_with(failing()).await), Failed);
        assert_eq!(kind(failing().merge_with(never()).count().await), Failed);
        assert_eq!(kind(never().merge_with(failing()).count().await), Failed);
    });
}

/// One side gives a value and fails a little later. The other side is silent.
#[test]
fn a_zipped_error_does_not_wait_behind_an_unpaired_value() {
    run_paused(async || {
        let failing = fails_after(1).concat_map(|n| after(10, n));
        let zipped = failing.zip_with(Flux::<i32>::never()).timeout(HOUR);
        assert_eq!(signals(zipped).await, (vec![], Some(Failed)));
    });
}
