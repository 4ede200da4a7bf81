use std::marker::PhantomData;

use futures::future::Either;

use super::call::Call;
use super::create::Fail;
use crate::Context;
use crate::context::{Ambient, Scoped};
use crate::error::catch;
use crate::stage::{Closed, Env, Publisher, Stage};

/// The recipe of `context_write`.
#[derive(Clone, Debug)]
pub struct ContextWrite<P, C> {
    pub(crate) upstream: P,
    pub(crate) write: C,
}

impl<P: Publisher, C: Call<Context, Output = Context>> Publisher for ContextWrite<P, C> {
    type Item = P::Item;
    type Stream = Either<Scoped<P::Stream>, Closed<P::Item>>;

    fn subscribe(mut self, env: Env<'_>) -> Stage<Self::Stream> {
        let mut ambient = match catch(|| self.write.call(Context::current())) {
            Ok(context) => Ambient::from(context),
            Err(panic) => return Fail(panic, PhantomData).subscribe(env).with(Either::Right),
        };
        // Stages that are closed on the way capture it here; the open one gets it at each poll.
        let stage = ambient.run(|| self.upstream.subscribe(env));
        stage.with(|stream| Either::Left(Scoped::new(stream, ambient)))
    }
}
