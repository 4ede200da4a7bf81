use std::fmt::Debug;

use super::tap::{TapEvent, tap};
use crate::hooks;
use crate::scheduler::Site;
use crate::stage::{Count, Env, Erased, Labels, Publisher};

pub(crate) fn log<P: Publisher<Item: Debug>>(
    upstream: P,
    (count, labels, site): (Count, Labels, Site),
    env: Env<'_>,
) -> Erased<P::Item> {
    let name = labels
        .name
        .map_or_else(|| site.to_string(), |name| name.to_string());
    let tags = labels.tags;
    // The name and the tags are quoted, so that a line break in one cannot forge a log line.
    let listener = move |event: TapEvent<'_, P::Item>| match event {
        TapEvent::Request => tracing::trace!(target: "tokio_flux::log", ?name, ?tags, "Request"),
        _ if hooks::lacks_subscriber() => eprintln!("tokio-flux: {name:?} {tags:?}: {event:?}"),
        TapEvent::Error(_) => tracing::error!(target: "tokio_flux::log", ?name, ?tags, "{event:?}"),
        _ => tracing::info!(target: "tokio_flux::log", ?name, ?tags, "{event:?}"),
    };
    tap(upstream, (count, listener), env)
}
