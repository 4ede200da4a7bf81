use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;

use crate::hooks;
use crate::stage::{Env, Erased, Errand, Publisher, Source};

/// A source that runs at home until its first signal, or until the last clone of this is dropped.
#[derive(Clone)]
pub(crate) struct Trigger {
    fired: CancellationToken,
    _errand: Arc<Errand>,
}

impl Trigger {
    pub(crate) fn has_fired(&self) -> bool {
        self.fired.is_cancelled()
    }
}

/// Pairs a Mono's value with the trigger that `make` makes from it.
pub(crate) fn with_trigger<P, F, S>(
    upstream: P,
    make: F,
    env: Env<'_>,
) -> Erased<(Trigger, P::Item)>
where
    P: Publisher,
    F: FnOnce(&P::Item) -> S + Clone + Send + 'static,
    S: Source,
{
    let inner_env = env.keep_for_inners();
    env.close(upstream).with_guard(env, |upstream| {
        upstream.map_ok(move |value| {
            let mut source = make.clone()(&value).start(inner_env.get());
            let fired = CancellationToken::new();
            // A trigger that vanishes has fired, since nothing else could end the value's life.
            let fire = fired.clone().drop_guard();
            let errand = Errand::start(&inner_env.home, async move {
                let _fire = fire;
                if let Some(Err(error)) = source.next().await {
                    hooks::error_dropped(error);
                }
            });
            let _errand = Arc::new(errand);
            (Trigger { fired, _errand }, value)
        })
    })
}
