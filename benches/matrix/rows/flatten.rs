//! Inners that are ready at once. The benchmark `peers` has those that wait.

use std::future::ready;
use std::hint::black_box;

use futures::{FutureExt, TryStreamExt, stream};
use futures_buffered::BufferedTryStreamExt;
use tokio_flux::{Error, Flux, Mono};

use super::{FUTURES, items, ours, theirs};
use crate::item::Item;
use crate::row::Table;

const BUFFERED: &str = "futures-buffered";
/// That of `flat_map`.
const CONCURRENCY: usize = 256;

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    let futures = |n| theirs::<T>(n).map_ok(|value| ready(Ok::<_, Error>(value)));
    table
        .flux("flat_map", |n| ours::<T>(n).flat_map(Mono::just))
        .stream(FUTURES, move |n| {
            futures(n).try_buffer_unordered(CONCURRENCY)
        })
        .stream(BUFFERED, move |n| {
            futures(n).try_buffered_unordered(CONCURRENCY)
        })
        .limit(items::<T>);
    table
        .flux("flat_map, boxed inners", |n| {
            ours::<T>(n).flat_map(|value| black_box(Mono::just(value).boxed()))
        })
        .stream(BUFFERED, move |n| {
            let boxed = futures(n).map_ok(|future| black_box(future.boxed()));
            boxed.try_buffered_unordered(CONCURRENCY)
        });
    table
        .flux("flat_map_sequential", |n| {
            ours::<T>(n).flat_map_sequential(Mono::just)
        })
        .stream(FUTURES, move |n| futures(n).try_buffered(CONCURRENCY))
        .stream(BUFFERED, move |n| {
            futures(n).try_buffered_ordered(CONCURRENCY)
        })
        .limit(items::<T>);
    table
        .flux("concat_map", |n| {
            ours::<T>(n).concat_map(|value| Flux::from_iter(twice(value)))
        })
        .stream(FUTURES, |n| {
            let inner = |value: T| stream::iter(twice(value).map(Ok));
            theirs(n).map_ok(inner).try_flatten()
        })
        .limit(|n| items::<T>(n).flat_map(twice));
    table
        .flux("flat_map_iterable", |n| {
            ours::<T>(n).flat_map_iterable(twice)
        })
        .stream(FUTURES, |n| {
            let inner = |value: T| stream::iter(twice(value).map(Ok));
            theirs(n).map_ok(inner).try_flatten()
        })
        .limit(|n| items::<T>(n).flat_map(twice));
}

fn twice<T: Item>(value: T) -> [T; 2] {
    [value.clone(), value]
}
