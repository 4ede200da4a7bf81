//! Timers that do not fire, recovery, repeats and clean-up.

use std::hint::black_box;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;
use tokio_flux::{Error, Flux};

use super::{FUTURES, TOKIO_STREAM, items, ours, theirs, validate};
use crate::item::Item;
use crate::row::Table;

const LIMIT: Duration = Duration::from_secs(60);

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    table
        .flux("timeout", |n| ours::<T>(n).timeout(LIMIT))
        .stream(TOKIO_STREAM, |n| {
            let timed = tokio_stream::StreamExt::timeout(theirs::<T>(n), LIMIT);
            timed.map(|value| value.map_err(Error::new)?)
        })
        .limit(items::<T>);
    table
        .flux("take_for", |n| ours::<T>(n).take_for(LIMIT))
        .stream(FUTURES, |n| theirs::<T>(n).take_until(sleep(LIMIT)))
        .limit(items::<T>);
    table
        .flux("on_error_return", |n| {
            ours(n).try_map(validate).on_error_return(T::new(0))
        })
        .stream(FUTURES, |n| {
            let mut fallback = Some(T::new(0));
            let checked = theirs::<T>(n).map(|value| validate(value?));
            checked.map(move |value| value.or_else(|error| fallback.take().ok_or(error)))
        })
        .limit(items::<T>);
    table
        .flux("repeat", |n| ours::<T>(n.div_ceil(4)).repeat(3))
        .stream(FUTURES, |n| {
            stream::iter(0..4).flat_map(move |_| theirs::<T>(n.div_ceil(4)))
        })
        .limit(|n| (0..4).flat_map(move |_| items::<T>(n.div_ceil(4))));
    table
        .flux("do_finally", |n| ours::<T>(n).do_finally(|_| release()))
        .stream(FUTURES, holding::<T>)
        .limit(items::<T>);
    table
        .flux("using", |n| {
            let acquire = move || Ok::<_, Error>(n);
            Flux::using(acquire, |n| ours::<T>(*n), |_| release())
        })
        .stream(FUTURES, holding::<T>)
        .limit(items::<T>);
}

fn release() {
    black_box(());
}

/// A stream that cleans up when it is dropped.
fn holding<T: Item>(count: u64) -> impl futures::Stream<Item = Result<T, Error>> {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            release();
        }
    }
    let guard = Guard;
    theirs(count).inspect_ok(move |_| _ = &guard)
}
