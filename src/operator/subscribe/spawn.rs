use std::future::poll_fn;

use crate::hooks;
use crate::operator::queue::{self, Offered, Reader};
use crate::stage::{Home, Pipeline, Publisher, detach};

/// The recipe that waits for the outcome of a spawned Mono.
pub(crate) type Spawned<T> = Reader<T>;

/// Starts a Mono in a task at home that nothing cancels.
pub(crate) fn spawn<P: Publisher>(pipeline: Pipeline<P::Item, P>) -> Spawned<P::Item> {
    let (writer, reader) = queue::bounded(1);
    match Home::find_alone() {
        Ok(home) => detach(&home.clone(), async move {
            let mut running = pipeline.start(Ok(home));
            let outcome = poll_fn(|cx| running.poll(cx)).await.transpose();
            drop(running);
            writer.end(outcome.map(|value| {
                if let Some(Offered::Closed(value)) = value.map(|value| writer.offer(value)) {
                    hooks::next_dropped(value);
                }
            }));
        }),
        Err(error) => writer.end(Err(error)),
    }
    reader
}
