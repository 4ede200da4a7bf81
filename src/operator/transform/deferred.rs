//! Operators that call a closure as they are subscribed to.

use crate::Context;
use crate::context::{Ambient, Scoped};
use crate::error::catch;
use crate::stage::{Closed, Count, Env, Erased, Pipeline, Publisher, Source, Stage, Unsubscribed};

/// Runs `subscribe`. Its panic is an error to what follows, which is still placed as it should be.
fn contained<P, T: Send + 'static>(
    upstream: Unsubscribed<P>,
    env: Env<'_>,
    subscribe: impl FnOnce(Unsubscribed<P>) -> Erased<T>,
) -> Erased<T> {
    let place = upstream.place();
    let failed = |panic| Stage::guard(Closed::failed(panic), place, Count::One, env);
    catch(|| subscribe(upstream)).unwrap_or_else(failed)
}

pub(crate) fn transform_deferred<P: Publisher, S: Source>(
    upstream: Unsubscribed<P>,
    transform: impl FnOnce(Pipeline<P::Item, P>) -> S,
    env: Env<'_>,
) -> Erased<S::Item> {
    contained(upstream, env, |upstream| {
        transform(upstream.into_pipeline()).stage(env)
    })
}

pub(crate) fn do_first<P: Publisher>(
    upstream: Unsubscribed<P>,
    callback: impl FnOnce(),
    env: Env<'_>,
) -> Erased<P::Item> {
    contained(upstream, env, |upstream| {
        callback();
        upstream.recipe.subscribe(env).erase_feeding()
    })
}

pub(crate) fn do_on_subscribe<P: Publisher>(
    upstream: Unsubscribed<P>,
    callback: impl FnOnce(),
    env: Env<'_>,
) -> Erased<P::Item> {
    contained(upstream, env, |upstream| {
        let stage = upstream.recipe.subscribe(env).erase_feeding();
        callback();
        stage
    })
}

pub(crate) fn context_write<P: Publisher>(
    upstream: Unsubscribed<P>,
    write: impl FnOnce(Context) -> Context,
    env: Env<'_>,
) -> Erased<P::Item> {
    contained(upstream, env, |upstream| {
        let mut ambient = Ambient::from(write(Context::current()));
        // Stages that are closed on the way capture it here; the open one gets it at each poll.
        let stage = ambient.run(|| upstream.recipe.subscribe(env));
        stage.with(|stream| Scoped::new(stream, ambient)).erase()
    })
}
