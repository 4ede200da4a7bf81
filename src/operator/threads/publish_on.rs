use crate::stage::hop::Prefetch;
use crate::stage::{Closed, Env, Erased, Publisher, Stage, Target};

/// The recipe of `publish_on`.
#[derive(Clone, Debug)]
pub struct PublishOn<P> {
    pub(crate) upstream: P,
    pub(crate) target: Target,
}

impl<P: Publisher> Publisher for PublishOn<P> {
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let prefetch = self.target.prefetch;
        let env = prefetch.map_or(env, |prefetch| env.prefetching(prefetch));
        let stage = self.upstream.subscribe(env.before_close());
        stage.erase().publish_on(self.target, env)
    }
}

pub(crate) fn limit_rate<P: Publisher>(
    upstream: P,
    prefetch: Prefetch,
    env: Env<'_>,
) -> Erased<P::Item> {
    let env = env.prefetching(prefetch);
    env.close(upstream).run_ahead(env)
}
