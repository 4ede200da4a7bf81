//! Values that cross to another task or thread.

use std::pin::pin;
use std::sync::LazyLock;

use futures::{Stream, StreamExt, TryFutureExt, TryStreamExt, stream};
use tokio::runtime::{Handle, Runtime};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio_flux::{Error, Flux, Publisher, schedulers};
use tracing::Instrument;

use super::{TOKIO, ours, theirs};
use crate::harness;
use crate::item::Item;
use crate::row::{Size, Table};

/// The default prefetch.
pub(super) const SLOTS: usize = 256;
const JOBS: usize = 16;

/// The peers' `parallel()`.
pub(super) static OTHER: LazyLock<Runtime> = LazyLock::new(|| harness::runtime().build().unwrap());

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    table
        .flux("subscribe_on", |n| {
            back(ours::<T>(n).subscribe_on(schedulers::parallel()))
        })
        .stream(TOKIO, |n| spawned(OTHER.handle(), theirs::<T>(n)));
    table
        .flux("publish_on", |n| {
            let there = ours(n).publish_on(schedulers::parallel());
            back(there.map(T::touch))
        })
        .stream(TOKIO, |n| {
            let source = spawned(&Handle::current(), theirs(n));
            spawned(OTHER.handle(), source.map_ok(T::touch))
        })
        .size(Size::Usual);
    table
        .flux("map_on", |n| {
            ours(n).map_on(schedulers::bounded_elastic(), JOBS, T::touch)
        })
        .stream(TOKIO, |n| {
            let job = |value: T| spawn_blocking(|| value.touch()).map_err(Error::new);
            theirs(n).map_ok(job).try_buffered(JOBS)
        })
        .size(Size::Usual);
    table
        .flux("on_backpressure_buffer", |n| {
            ours::<T>(n).on_backpressure_buffer_unbounded()
        })
        .stream(TOKIO, |n| {
            let (sender, mut receiver) = mpsc::unbounded_channel();
            tokio::spawn(theirs::<T>(n).for_each(move |value| {
                _ = sender.send(value);
                async {}
            }));
            stream::poll_fn(move |cx| receiver.poll_recv(cx))
        });
}

/// Brings the values to the reader, whose closure would otherwise be placed with their source.
pub(super) fn back<T: Send + 'static>(
    flux: Flux<T, impl Publisher<Item = T>>,
) -> Flux<T, impl Publisher<Item = T>> {
    flux.publish_on(schedulers::immediate())
}

/// Runs `stream` in a task on `runtime`, and reads it through a channel, in batches.
pub(super) fn spawned<S>(runtime: &Handle, stream: S) -> impl Stream<Item = S::Item> + use<S>
where
    S: Stream<Item: Send> + Send + 'static,
{
    let (sender, mut receiver) = mpsc::channel(SLOTS);
    let feed = async move {
        let mut stream = pin!(stream);
        while let Some(value) = stream.next().await {
            if sender.send(value).await.is_err() {
                break;
            }
        }
    };
    runtime.spawn(feed.in_current_span());
    let batches = stream::poll_fn(move |cx| {
        let mut batch = Vec::new();
        let count = receiver.poll_recv_many(cx, &mut batch, SLOTS);
        count.map(|count| (count > 0).then_some(batch))
    });
    batches.flat_map(stream::iter)
}
