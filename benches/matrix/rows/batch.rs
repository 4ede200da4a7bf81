//! Cutting a sequence up.

use std::iter;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::{FUTURES, TOKIO_STREAM, items, ours, theirs};
use crate::item::Item;
use crate::row::Table;

pub(super) const SIZE: usize = 64;
const LIMIT: Duration = Duration::from_secs(60);

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    let chunks = |n| theirs::<T>(n).try_chunks(SIZE).map_err(|error| error.1);
    table
        .flux("buffer", |n| ours::<T>(n).buffer(SIZE))
        .stream(FUTURES, chunks)
        .limit(batches::<T>);
    table
        .flux("buffer_ready", |n| ours::<T>(n).buffer_ready(SIZE))
        .stream(FUTURES, |n| {
            let chunks = theirs::<T>(n).try_ready_chunks(SIZE);
            chunks.map_err(|error| error.1)
        })
        .limit(batches::<T>);
    table
        .flux("buffer_timeout", |n| {
            ours::<T>(n).buffer_timeout(SIZE, LIMIT)
        })
        .stream(TOKIO_STREAM, |n| {
            let chunks = tokio_stream::StreamExt::chunks_timeout(theirs::<T>(n), SIZE, LIMIT);
            chunks.map(Result::<Vec<_>, _>::from_iter)
        })
        .limit(batches::<T>);
    // No peer has live windows. The nearest thing holds each one back until it is full.
    table
        .flux("window", |n| ours::<T>(n).window(SIZE).concat_all())
        .stream(FUTURES, move |n| {
            let window = |chunk: Vec<T>| stream::iter(chunk).map(Ok);
            chunks(n).map_ok(window).try_flatten()
        })
        .limit(items::<T>);
}

fn batches<T: Item>(count: u64) -> impl Iterator<Item = Vec<T>> {
    let mut items = items(count);
    iter::repeat_with(move || Vec::from_iter(items.by_ref().take(SIZE)))
        .take_while(|batch| !batch.is_empty())
}
