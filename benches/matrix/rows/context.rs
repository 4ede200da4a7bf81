//! A value that follows the work, and a `tracing` span that does. Every contender is in the span.

use futures::{Stream, StreamExt, TryFutureExt, TryStreamExt, stream};
use tokio::task::spawn_blocking;
use tokio_flux::{Context, Error, Flux, Mono, Repeatable, schedulers};
use tracing::Span;

use super::threads::{OTHER, back, spawned};
use super::{FUTURES, TOKIO, ours, theirs};
use crate::item::Item;
use crate::row::{Size, Table};

#[derive(Clone, Copy)]
struct Request(u64);

tokio::task_local! {
    static REQUEST: Request;
}

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    let hop = |n| back(tagged::<T>(n).subscribe_on(schedulers::parallel()));
    let peer_hop = |n| spawned(OTHER.handle(), scoped::<T>(n));
    table
        .flux("context_put", tagged::<T>)
        .stream(TOKIO, scoped::<T>);
    table
        .flux("context_put, hop", hop)
        .stream(TOKIO, peer_hop)
        .size(Size::Usual);
    table
        .flux("traced context_put, hop", hop)
        .stream(TOKIO, peer_hop)
        .size(Size::Usual)
        .traced();
    table
        .flux("traced map", |n| ours(n).map(T::touch))
        .stream(FUTURES, |n| theirs(n).map_ok(T::touch))
        .traced();
    table
        .mono("traced Mono::blocking", |value| {
            Mono::blocking(|| Ok::<_, Error>(value.touch()))
        })
        .future(TOKIO, |value| {
            let span = Span::current();
            spawn_blocking(move || span.in_scope(|| value.touch())).map_err(Error::new)
        })
        .traced();
}

fn tagged<T: Item>(count: u64) -> Flux<(T, u64), impl Repeatable<Item = (T, u64)> + Clone> {
    let tag = |value| (value, Context::value::<Request>().unwrap().0);
    ours(count).map(tag).context_put(Request(count))
}

/// Only the stream is in the scope, as only the upstream of `context_put` is.
fn scoped<T: Item>(count: u64) -> impl Stream<Item = Result<(T, u64), Error>> {
    let mut tagged = theirs(count).map_ok(|value| (value, REQUEST.get().0));
    stream::poll_fn(move |cx| REQUEST.sync_scope(Request(count), || tagged.poll_next_unpin(cx)))
}
