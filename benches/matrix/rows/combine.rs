//! Two sources, which have the items between them.

use futures::{StreamExt, stream};

use super::{FUTURES, TOKIO_STREAM, items, ours, theirs};
use crate::item::Item;
use crate::row::Table;

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    let both = |n: u64| items::<T>(n / 2).chain(items(n - n / 2));
    table
        .flux("concat_with", |n| {
            ours::<T>(n / 2).concat_with(ours(n - n / 2))
        })
        .stream(FUTURES, |n| theirs::<T>(n / 2).chain(theirs(n - n / 2)))
        .limit(both);
    table
        .flux("merge_with", |n| {
            ours::<T>(n / 2).merge_with(ours(n - n / 2))
        })
        .stream(FUTURES, |n| {
            stream::select(theirs::<T>(n / 2), theirs(n - n / 2))
        })
        .stream(TOKIO_STREAM, |n| {
            tokio_stream::StreamExt::merge(theirs::<T>(n / 2), theirs(n - n / 2))
        })
        .limit(both);
    table
        .flux("zip_with", |n| ours::<T>(n).zip_with(ours::<T>(n)))
        .stream(FUTURES, |n| {
            let pairs = theirs::<T>(n).zip(theirs::<T>(n));
            pairs.map(|(left, right)| Ok((left?, right?)))
        })
        .limit(|n| items::<T>(n).zip(items::<T>(n)));
}
