//! Sinks and shared sources, with one reader. The benchmark `peers` has many.

use futures::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::broadcast;
use tokio_flux::sinks::{self, Sink};
use tokio_flux::types::Overflow;
use tokio_flux::{Error, Flux};
use tokio_stream::wrappers::BroadcastStream;

use super::threads::{SLOTS, spawned};
use super::{FUTURES, TOKIO, items, ours, theirs};
use crate::item::Item;
use crate::row::{Size, Table};

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    table
        .flux("create", |n| {
            Flux::create_with(n as usize, Overflow::Error, move |sink| {
                items::<T>(n).for_each(|value| sink.next(value));
                sink.complete();
            })
        })
        .stream(TOKIO, |n| {
            let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
            items::<T>(n).for_each(|value| _ = sender.send(Ok(value)));
            stream::poll_fn(move |cx| receiver.poll_recv(cx))
        });
    table
        .flux("sinks::unicast", |n| fed::<T, _>(n, sinks::unicast(SLOTS)))
        .stream(TOKIO, |n| spawned(&Handle::current(), theirs::<T>(n)));
    table
        .flux("sinks::multicast", |n| {
            fed::<T, _>(n, sinks::multicast_buffered(SLOTS))
        })
        .stream(TOKIO, broadcast::<T>)
        .size(Size::Usual);
    table
        .flux("share", |n| ours::<T>(n).share())
        .stream(TOKIO, broadcast::<T>)
        .size(Size::Usual);
    table
        .flux("cache", |n| ours::<T>(n).cache())
        .stream(FUTURES, |n| {
            // The handle stays, as it would for later readers, so the values are cloned.
            let all = theirs::<T>(n).try_collect::<Vec<_>>().shared();
            let replay = |values: Vec<T>| stream::iter(values).map(Ok);
            let values = stream::once(all.clone()).map_ok(replay).try_flatten();
            values.inspect(move |_| _ = &all)
        })
        .size(Size::Usual);
}

fn fed<T: Item, F>(count: u64, (sink, flux): (Sink<T>, F)) -> F {
    tokio::spawn(async move {
        for value in items(count) {
            assert!(sink.send(value).await.is_ok());
        }
    });
    flux
}

/// It cannot make its sender wait, so it has room for everything.
fn broadcast<T: Item>(count: u64) -> impl Stream<Item = Result<T, Error>> {
    let (sender, receiver) = broadcast::channel(count as usize);
    tokio::spawn(async move { items(count).for_each(|value| _ = sender.send(value)) });
    BroadcastStream::new(receiver).map_err(Error::new)
}
