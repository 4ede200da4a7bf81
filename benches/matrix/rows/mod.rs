//! The rows, by family. A peer's stream carries errors, as a Flux does.

mod batch;
mod combine;
mod context;
mod flatten;
mod guards;
mod hot;
mod mono;
mod rx;
mod schedule;
mod steps;
mod threads;

use futures::{Stream, stream};
use tokio_flux::{Error, Flux, Repeatable};

use crate::item::{Buffer, Item};
use crate::row::{Row, Table};

const FUTURES: &str = "futures";
const TOKIO: &str = "tokio";
const TOKIO_STREAM: &str = "tokio-stream";

pub(crate) fn all() -> Vec<Row> {
    let mut rows = Vec::new();
    pipelines::<u64>(&mut Table::new(&mut rows));
    pipelines::<String>(&mut Table::new(&mut rows));
    pipelines::<Buffer>(&mut Table::new(&mut rows));
    rx::add(&mut Table::new(&mut rows));
    schedule::add(&mut Table::new(&mut rows));
    // A global subscriber cannot be taken away again.
    rows.sort_by_key(|row| row.is_traced);
    rows
}

fn pipelines<T: Item>(table: &mut Table<'_, T>) {
    steps::add(table);
    flatten::add(table);
    combine::add(table);
    batch::add(table);
    guards::add(table);
    threads::add(table);
    hot::add(table);
    context::add(table);
    mono::add(table);
}

fn items<T: Item>(count: u64) -> impl Iterator<Item = T> + Clone {
    (0..count).map(T::new)
}

fn ours<T: Item>(count: u64) -> Flux<T, impl Repeatable<Item = T> + Clone> {
    Flux::from_iter(items(count))
}

fn theirs<T: Item>(count: u64) -> impl Stream<Item = Result<T, Error>> + Unpin {
    stream::iter(items(count).map(Ok))
}

fn is_even<T: Item>(value: &T) -> bool {
    value.key().is_multiple_of(2)
}

/// True of every item, which the compiler cannot know.
fn is_valid<T: Item>(value: &T) -> bool {
    value.key() != 1 << 40
}

fn validate<T: Item>(value: T) -> Result<T, Error> {
    if is_valid(&value) {
        Ok(value)
    } else {
        Err(Error::msg("not valid"))
    }
}
