//! Building a Mono and reading its one value.

use std::future::ready;
use std::time::Duration;

use futures::TryFutureExt;
use futures::future::try_join;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_flux::{Error, Mono};

use super::{FUTURES, TOKIO, validate};
use crate::item::Item;
use crate::row::Table;

const LIMIT: Duration = Duration::from_secs(60);

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    let ok = |value: T| ready(Ok::<_, Error>(value));
    table
        .mono("Mono::map", |value| Mono::just(value).map(T::touch))
        .future(FUTURES, move |value| ok(value).map_ok(T::touch));
    table
        .mono("Mono::flat_map", |value| {
            Mono::just(value).flat_map(|value| Mono::just(value.touch()))
        })
        .future(FUTURES, move |value| {
            ok(value).and_then(move |value| ok(value.touch()))
        });
    table
        .mono("Mono::zip_with", |value| {
            Mono::just(value.clone()).zip_with(Mono::just(value))
        })
        .future(FUTURES, move |value| try_join(ok(value.clone()), ok(value)));
    table
        .mono("Mono::timeout", |value| Mono::just(value).timeout(LIMIT))
        .future(TOKIO, move |value| async move {
            timeout(LIMIT, ok(value)).await.map_err(Error::new)?
        });
    table
        .mono("Mono::retry", |value| {
            Mono::from_callable(|| validate(value)).retry(1)
        })
        .future(FUTURES, |value| {
            ready(validate(value.clone())).or_else(|_| ready(validate(value)))
        });
    table
        .mono("Mono::blocking", |value| {
            Mono::blocking(|| Ok::<_, Error>(value.touch()))
        })
        .future(TOKIO, |value| {
            spawn_blocking(|| value.touch()).map_err(Error::new)
        });
}
