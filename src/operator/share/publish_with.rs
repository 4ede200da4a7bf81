use std::sync::Arc;

use futures::stream;

use super::pump::pump;
use super::{Demand, Fork, Hot, Hub, Retention};
use crate::stage::{Closed, Count, Env, Erased, Publisher, Source};

/// Shares `upstream` among the subscribers that `make` gives it, within this one subscription.
pub(crate) fn publish_with<P, S>(
    upstream: P,
    retention: Retention,
    make: impl FnOnce(Hot<P::Item>) -> S + Send + 'static,
    env: Env<'_>,
) -> Erased<S::Item>
where
    P: Publisher<Item: Clone>,
    S: Source,
{
    let (hub, inner_env) = (Hub::new(retention), env.keep_for_inners());
    // Held to the end, so that values wait when every use has left, and upstream with them.
    let hot = Hot::of(Arc::clone(&hub));
    let stage = env.close(upstream);
    stage.counted(S::COUNT).with_guard(env, |upstream| {
        let (mut waiting, mut result, mut errand) =
            (Some((upstream, make)), Closed::ended(None), None);
        let mut demand = Demand::default();
        stream::poll_fn(move |cx| {
            let upstream = waiting.take().map(|(upstream, make)| {
                let start = || make(hot.clone()).start(inner_env.get());
                (result, demand) = Fork::default().input(start);
                upstream
            });
            let next = demand.poll(cx, |cx| result.poll(cx));
            if next.is_ready() {
                demand.meet();
            }
            // Its subscribers have joined by the end of its first poll.
            if let Some(upstream) = upstream {
                errand = Some(pump(&hub, upstream, Count::Many, &inner_env.home));
            }
            let _alive = &errand;
            next
        })
    })
}
