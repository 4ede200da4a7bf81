//! Sources that emit an item for each of a range of ids.

use std::ops::Range;
use std::sync::Arc;

use futures::{StreamExt, stream};
use tokio::task::yield_now;
use tokio_flux::{Error, Flux, Mono};

use crate::ledger::Item;
use crate::maker::Maker;

/// The most that a source makes ahead of its reader.
pub(crate) const HELD: usize = 260;

type Make = Arc<dyn Fn(u64) -> Item + Send + Sync>;
type Source = fn(&mut Maker<'_>, Range<u64>, Make) -> Flux<Item>;

pub(crate) const ALL: &[(&str, Source)] = &[
    ("range", |_, ids, make| {
        Flux::range(ids.start, ids.end - ids.start)
            .map(move |id| make(id))
            .boxed()
    }),
    ("from_iter", |_, ids, make| from_iter(ids, make)),
    ("from_try_iter", |_, ids, make| {
        Flux::from_try_iter(ids.map(move |id| make(id).try_pass())).boxed()
    }),
    ("from_stream", |_, ids, make| {
        let items = move || stream::iter(ids).map(move |id| make(id)).then(stumble);
        Flux::defer(move || Flux::from_stream(items())).boxed()
    }),
    ("callables", |m, ids, make| {
        let pool = m.pool();
        let call = move |id| {
            let make = Arc::clone(&make);
            Mono::blocking(move || make(id).try_pass()).subscribe_on(&pool)
        };
        match ids.clone().count() {
            1 => call(ids.start).flux().boxed(),
            _ => Flux::from_iter(ids).concat_map(call).boxed(),
        }
    }),
    ("create", |_, ids, make| {
        if ids.clone().count() > HELD {
            return from_iter(ids, make);
        }
        let pushed = Flux::create(move |sink| {
            ids.for_each(|id| sink.next(make(id).pass()));
            sink.complete();
        });
        pushed.boxed()
    }),
    ("blocking", |m, ids, make| {
        let Some(pool) = m.pools.iter().find(|pool| pool.takes_producers) else {
            return from_iter(ids, make);
        };
        // There may be more producers than threads.
        m.may_reject = true;
        let produced = Flux::blocking(move |out| -> Result<(), Error> {
            ids.into_iter()
                .try_for_each(|id| out.send(make(id).try_pass()?))
        });
        produced.subscribe_on(m.using(pool)).boxed()
    }),
];

fn from_iter(ids: Range<u64>, make: Make) -> Flux<Item> {
    Flux::from_iter(ids.map(move |id| make(id).pass())).boxed()
}

/// Has to be polled twice for some items.
pub(crate) async fn stumble(item: Item) -> Item {
    if item.class(3) == 0 {
        yield_now().await;
    }
    item
}
