use crate::stage::{Closed, Env, Publisher, Stage, Target};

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
        let stage = self.upstream.subscribe(env.before_close());
        stage.erase().publish_on(self.target, env)
    }
}
