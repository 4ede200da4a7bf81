use crate::stage::{Env, Place, Publisher, Stage, Target};

/// The recipe of `subscribe_on`.
#[derive(Clone, Debug)]
pub struct SubscribeOn<P> {
    pub(crate) upstream: P,
    pub(crate) target: Target,
}

impl<P: Publisher> Publisher for SubscribeOn<P> {
    type Item = P::Item;
    type Stream = P::Stream;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<P::Stream> {
        let mut stage = self.upstream.subscribe(env.subscribed_on(&self.target));
        if let Place::Unplaced = stage.place {
            stage.place = Place::Subscribed(self.target);
        }
        stage
    }
}
