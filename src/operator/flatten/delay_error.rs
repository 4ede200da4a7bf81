//! Putting errors aside until every input has ended.

use std::sync::Arc;
use std::task::Poll;

use futures::{Stream, StreamExt, stream};

use super::{Adapted, Keep, Mode, assemble};
use crate::Error;
use crate::hooks::Undelivered;
use crate::stage::{Closed, Count, Env, Erased, Publisher, Pulled, Source, Stage};
use crate::sync::Mutex;

/// The first error that any input has had.
#[derive(Clone, Default)]
pub(crate) struct Stash(Arc<Mutex<Option<Undelivered>>>);

impl Stash {
    /// Makes `source` complete where it would fail.
    pub(crate) fn cover<S: Source>(&self, source: S) -> impl Source<Item = S::Item> + use<S> {
        let stash = self.clone();
        Adapted(source, move |stream| Pulled(stash.catch(stream)))
    }

    fn catch<T>(self, mut stream: Closed<T>) -> impl Stream<Item = Result<T, Error>> {
        stream::poll_fn(move |cx| match stream.poll(cx) {
            Poll::Ready(Some(Err(error))) => {
                let error = Undelivered::new(Some(error));
                // There is one ending, so a later error is reported, outside the lock.
                let mut first = self.0.lock();
                let _later = if first.is_some() {
                    Some(error)
                } else {
                    first.replace(error)
                };
                drop(first);
                Poll::Ready(None)
            }
            next => next,
        })
    }

    /// Makes `stage` fail with the error, if there is one, where it would complete.
    pub(crate) fn release<T: Send + 'static, S>(self, stage: Stage<S>) -> Erased<T>
    where
        S: Stream<Item = Result<T, Error>> + Send + 'static,
    {
        let error = stream::poll_fn(move |_| {
            Poll::Ready(
                self.0
                    .lock()
                    .take()
                    .and_then(|mut error| error.take())
                    .map(Err),
            )
        });
        stage
            .counted(Count::Many)
            .with(|stream| stream.chain(error))
            .erase()
    }
}

pub(crate) fn flat_map<P, F, S>(
    upstream: P,
    (mode, make_inner): (Mode, F),
    env: Env<'_>,
) -> Erased<S::Item>
where
    P: Publisher,
    F: FnMut(P::Item) -> S + Send + 'static,
    S: Source,
{
    flatten(upstream, make_inner, mode, Env::keep_for_inners, env)
}

/// As `flatten_list`.
pub(crate) fn flatten_list<P: Publisher<Item = S>, S: Source>(
    list: P,
    mode: Mode,
    env: Env<'_>,
) -> Erased<S::Item> {
    flatten(list, |source| source, mode, Env::keep, env)
}

fn flatten<'a, P, F, S>(
    upstream: P,
    mut make_inner: F,
    mode: Mode,
    keep: Keep<'a>,
    env: Env<'a>,
) -> Erased<S::Item>
where
    P: Publisher,
    F: FnMut(P::Item) -> S + Send + 'static,
    S: Source,
{
    let stash = Stash::default();
    // Upstream may be read ahead of a concat, but its error comes after those of the inners.
    let last = (mode == Mode::Concat).then(Stash::default);
    let (outer_env, of_upstream) = (
        mode.upstream_env(env),
        last.as_ref().unwrap_or(&stash).clone(),
    );
    let outer = outer_env
        .close(upstream)
        .with_open_guard(outer_env, |upstream| of_upstream.catch(upstream));
    let cover = stash.clone();
    let make_inner = move |value| cover.cover(make_inner(value));
    let flat = stash.release(assemble(outer, make_inner, mode, keep, env));
    match last {
        Some(last) => last.release(flat),
        None => flat,
    }
}
