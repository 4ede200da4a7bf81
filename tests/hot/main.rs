//! Shared sources, sinks, rails, `Confined` and the test kit, tested through the public API.

#![cfg(feature = "test-util")]

mod caching;
mod confined;
mod jams;
mod kit;
mod rails;
mod sending_jobs;
mod sharing;
mod sinks;
#[expect(dead_code, reason = "another binary uses the rest")]
#[path = "../pipelines/support.rs"]
mod support;
mod virtual_time;

use std::pin::Pin;

use futures::{FutureExt, StreamExt};
use tokio_flux::{Flux, Publisher};

/// Subscribes to a Flux that has no signal yet.
fn joined<T: Send + 'static, P: Publisher<Item = T>>(flux: Flux<T, P>) -> Pin<Box<Flux<T, P>>> {
    let mut stream = flux.into_stream();
    assert!(stream.next().now_or_never().is_none());
    stream
}

#[test]
fn handles_are_clone_send_and_sync_for_values_that_are_not() {
    use std::cell::Cell;
    use tokio_flux::sinks::{OneSink, Sink};
    use tokio_flux::types::ConnectableFlux;
    use tokio_flux::{Confined, HotFlux, HotMono, Mono};

    fn shareable<T: Clone + Send + Sync + 'static>(_: Option<T>) {}
    shareable::<(HotFlux<Cell<u8>>, HotMono<Cell<u8>>)>(None);
    shareable::<(ConnectableFlux<Cell<u8>>, OneSink<Cell<u8>>)>(None);
    shareable::<(Sink<Box<dyn Send>>, Confined<*mut u8>)>(None);
    shareable(Some(Mono::just(7).cache()));
    shareable(Some(Flux::range(0, 1).parallel().map(Cell::new)));
}
