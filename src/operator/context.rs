use super::call::Call;
use crate::Context;
use crate::context::{Ambient, Scoped};
use crate::stage::{Env, Publisher, Stage};

/// The recipe of `context_write`.
#[derive(Clone, Debug)]
pub struct ContextWrite<P, C> {
    pub(crate) upstream: P,
    pub(crate) write: C,
}

impl<P: Publisher, C: Call<Context, Output = Context>> Publisher for ContextWrite<P, C> {
    type Item = P::Item;
    type Stream = Scoped<P::Stream>;

    fn subscribe(mut self, env: Env<'_>) -> Stage<Self::Stream> {
        let mut ambient = Ambient::from(self.write.call(Context::current()));
        // Stages that are closed on the way capture it here; the open one gets it at each poll.
        let stage = ambient.run(|| self.upstream.subscribe(env));
        stage.with(|stream| Scoped::new(stream, ambient))
    }
}
