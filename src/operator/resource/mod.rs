//! Operators that hold a resource for as long as a subscription lasts.

mod acquire;
mod lease;

use std::sync::Arc;
use std::task::{Poll, ready};

use futures::{Stream, StreamExt, TryStreamExt, stream};

use self::acquire::leases;
use self::lease::Lease;
use super::call::{Fallible, Once, Thunk};
use super::create::{Callable, Defer};
use super::flatten::{Adapted, Mode, flatten};
use super::peek::tap::Tapped;
use super::peek::{SignalType, TapEvent};
use super::queue::{self, Reader};
use crate::context::Ambient;
use crate::error::catch;
use crate::hooks::Undelivered;
use crate::scheduler::Waits;
use crate::stage::{
    Closed, Composed, Count, Env, Erased, OwnedEnv, Publisher, Pulled, Source, caught, detach,
};
use crate::sync::Mutex;
use crate::{BoxError, Error};

pub(crate) fn using<A, M, F, R, E, S>(
    acquire: A,
    (make, release): (M, F),
    env: Env<'_>,
) -> Erased<S::Item>
where
    A: FnOnce() -> Result<R, E> + Send + 'static,
    M: FnOnce(&mut R) -> S + Send + 'static,
    F: FnOnce(R) + Send + 'static,
    R: Send + 'static,
    E: Into<BoxError> + 'static,
    S: Source,
{
    let acquire =
        move || acquire().map(|resource| Lease::new(resource, |resource, _| release(resource)));
    let source = move |mut lease: Lease<R, _, ()>| {
        Adapted(make(lease.resource()), |source| {
            Tapped::new(source, S::COUNT, move |event: TapEvent<'_, S::Item>| {
                event.ending().and_then(|ending| lease.release(ending));
            })
        })
    };
    let leases = Callable::new(Fallible(Thunk::new(acquire)), ());
    with_lease(leases, source, env)
}

pub(crate) fn using_when<P, M, F, S, C>(
    acquire: P,
    (make, release): (M, F),
    env: Env<'_>,
) -> Erased<S::Item>
where
    P: Publisher,
    M: FnOnce(&mut P::Item) -> S + Send + 'static,
    F: FnOnce(P::Item, SignalType) -> C + Send + 'static,
    S: Source,
    C: Source,
{
    // A full scheduler must not refuse the cleanup of what it has let in.
    let (cleanup_env, mut ambient) = (env.keep_for_cleanup(), Ambient::capture());
    let release = move |resource, ending| {
        ambient.run(|| clean_up(move || release(resource, ending), cleanup_env))
    };
    let source = move |mut lease: Lease<P::Item, _, Reader<()>>| {
        Adapted(make(lease.resource()), |source| {
            Pulled(until_released(source, S::COUNT, lease))
        })
    };
    let leases = Composed::new(acquire, release, leases);
    with_lease(leases, source, env)
}

/// Goes on with the source that `make` gives for the only value of `leases`, placed as `defer` is.
fn with_lease<P: Publisher, S: Source>(
    leases: P,
    make: impl FnOnce(P::Item) -> S + Send + 'static,
    env: Env<'_>,
) -> Erased<S::Item> {
    let make = Once::new(make);
    flatten(leases, make, Mode::Concat, Env::keep_for_deferred, env).erase_feeding()
}

/// Runs a cleanup at home, where no cancellation reaches it. The reader gives its ending.
fn clean_up<C: Source>(cleanup: impl FnOnce() -> C + Send + 'static, env: OwnedEnv) -> Reader<()> {
    let (writer, reader) = queue::bounded(0);
    detach(&env.home.clone(), async move {
        let unused = Arc::new(Mutex::new(Some(cleanup)));
        let run = |env: Env<'_>| {
            let unused = Arc::clone(&unused);
            let cleanup = move || {
                let cleanup = unused.lock().take();
                cleanup.map(|cleanup| cleanup())
            };
            let signals = catch(|| env.start(Defer(Thunk::new(cleanup))));
            let mut signals = signals.unwrap_or_else(Closed::failed);
            caught(async move {
                while signals.try_next().await?.is_some() {}
                Ok(())
            })
        };
        let placed = run(env.get());
        let mut ending = placed.await;
        // Its scheduler has been disposed, which leaves only home to run it.
        if unused.lock().is_some() {
            let unplaced = run(Env::at(&env.home));
            ending = unplaced.await;
        }
        writer.end(ending);
    });
    reader
}

/// Passes `source` on, and keeps its ending, or a Mono's value, back until the cleanup has finished.
fn until_released<T, R, F>(
    source: Closed<T>,
    count: Count,
    lease: Lease<R, F, Reader<()>>,
) -> impl Stream<Item = Result<T, Error>>
where
    F: FnOnce(R, SignalType) -> Reader<()>,
{
    let (mut last, mut error, mut cleanup) = (None, Undelivered::default(), None::<Reader<()>>);
    // In this order, so that the source is cancelled before the resource is released.
    let mut using = (source, lease);
    stream::poll_fn(move |cx| {
        let (source, lease) = &mut using;
        if cleanup.is_none() {
            let mut ending = SignalType::Complete;
            match ready!(source.poll(cx)).transpose() {
                Ok(Some(value)) if count == Count::Many => return Poll::Ready(Some(Ok(value))),
                Ok(value) => last = value,
                Err(failure) => {
                    (error, ending) = (Undelivered::new(Some(failure)), SignalType::Error)
                }
            }
            source.cancel();
            cleanup = lease.release(ending);
        }
        match cleanup.as_mut().map(|cleanup| cleanup.poll_next_unpin(cx)) {
            Some(Poll::Ready(Some(Err(failure)))) => error.add(failure),
            Some(Poll::Pending) => {
                // The value may be the resource of an acquisition that this is a part of.
                Waits::note_stage();
                return Poll::Pending;
            }
            _ => {}
        }
        Poll::Ready(error.take().map(Err).or_else(|| last.take().map(Ok)))
    })
}
