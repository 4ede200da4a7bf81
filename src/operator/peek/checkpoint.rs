use futures::TryStreamExt;

use crate::Error;
use crate::scheduler::Site;
use crate::stage::{Env, Erased, Labels, Publisher};

pub(crate) fn checkpoint<P: Publisher>(
    upstream: P,
    (labels, site): (Labels, Site),
    env: Env<'_>,
) -> Erased<P::Item> {
    env.close(upstream).with_open_guard(env, |upstream| {
        upstream.map_err(move |error| {
            let name = labels
                .name
                .as_ref()
                .map(|name| format!("{name:?} "))
                .unwrap_or_default();
            let message = format!("{error} (checkpoint {name}at {site})");
            Error::caused_by(error.kind(), message, error)
        })
    })
}
