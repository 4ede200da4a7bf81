//! Operators that hold a resource for as long as a subscription lasts.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::thread;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::call::{Fallible, Once, Thunk};
use super::create::{Callable, Defer};
use super::flatten::{Adapted, Mode, flatten};
use super::peek::tap::Tapped;
use super::peek::{Event, SignalType};
use super::queue::{self, Reader};
use crate::context::Ambient;
use crate::hooks::{self, Undelivered};
use crate::stage::hop::{self, Head};
use crate::stage::{
    Closed, Composed, Count, Env, Erased, Home, Next, OwnedEnv, Publisher, Source, caught, detach,
};
use crate::{BoxError, Error};

/// A resource that goes to `release` exactly once.
struct Lease<R, F: FnOnce(R, SignalType) -> O, O> {
    held: Option<(R, F)>,
}

impl<R, F: FnOnce(R, SignalType) -> O, O> Lease<R, F, O> {
    fn new(resource: R, release: F) -> Self {
        Self {
            held: Some((resource, release)),
        }
    }

    fn resource(&mut self) -> &mut R {
        &mut self
            .held
            .as_mut()
            .expect("it is used before it is released")
            .0
    }

    fn release(&mut self, ending: SignalType) -> Option<O> {
        self.held
            .take()
            .map(|(resource, release)| release(resource, ending))
    }
}

impl<R, F: FnOnce(R, SignalType) -> O, O> Drop for Lease<R, F, O> {
    fn drop(&mut self) {
        let ending = if thread::panicking() {
            SignalType::Error
        } else {
            SignalType::Cancel
        };
        hooks::contain(|| drop(self.release(ending)));
    }
}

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
            Tapped::new(source, S::COUNT, move |event: Event<'_, S::Item>| {
                event.ending().and_then(|ending| lease.release(ending));
            })
        })
    };
    let leases = Callable::new(Fallible(Thunk::new(acquire)), ());
    flatten(
        leases,
        Once::new(source),
        Mode::Concat,
        env.keep_for_deferred(),
        env,
    )
    .erase()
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
            until_released(source, S::COUNT, lease)
        })
    };
    let leases = Composed::new(acquire, release, leases);
    flatten(
        leases,
        Once::new(source),
        Mode::Concat,
        env.keep_for_deferred(),
        env,
    )
    .erase()
}

fn leases<P, F>(acquire: P, release: F, env: Env<'_>) -> Erased<Lease<P::Item, F, Reader<()>>>
where
    P: Publisher,
    F: FnOnce(P::Item, SignalType) -> Reader<()> + Send + 'static,
{
    let abandoned = env
        .abandoned
        .map_or_else(CancellationToken::new, CancellationToken::child_token);
    let (stage, is_fed) =
        hop::starts_any(|| acquire.subscribe(env.before_close().acquiring(&abandoned)));
    let source = stage.head.clone().filter(|_| !is_fed);
    // A first job that is still queued has nothing to lose, so it need not run.
    let mut unless = Some(abandoned.clone()).filter(|_| !is_fed);
    let stage = stage.erase().with(|mut resources| {
        stream::poll_fn(move |cx| match unless.take() {
            Some(abandoned) if abandoned.is_cancelled() => Poll::Ready(None),
            _ => resources.poll(cx),
        })
    });
    let (stage, is_placed) = hop::starts_any(|| env.close_stage(stage.erase()));
    stage.with_open_guard(env, |mut resources| {
        let mut release = Some(release);
        let leases = stream::poll_fn(move |cx| {
            resources.poll(cx).map(|next| {
                Some(next?.map(|resource| {
                    Lease::new(resource, release.take().expect("a Mono has one value"))
                }))
            })
        });
        Acquiring {
            leases: Closed::new(leases),
            has_hopped: is_fed || is_placed,
            abandoned,
            source,
            home: env.home(),
        }
    })
}

/// An acquisition. If part of it runs in another task, a resource may be on its way when the reader
/// leaves. So it is then told to stop, and is read to its end: it tries nothing further, and a lease
/// that it still gives is dropped.
struct Acquiring<L: Send + 'static> {
    leases: Closed<L>,
    has_hopped: bool,
    abandoned: CancellationToken,
    /// The token of a source that has one, and is all of the acquisition's first stage.
    source: Option<Arc<dyn Head>>,
    home: Home,
}

impl<L: Send + 'static> Stream for Acquiring<L> {
    type Item = Result<L, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<L>> {
        let (next, has_hopped) = hop::starts_any(|| self.leases.poll(cx));
        self.has_hopped = next.is_pending() && (self.has_hopped || has_hopped);
        next
    }
}

impl<L: Send + 'static> Drop for Acquiring<L> {
    fn drop(&mut self) {
        if self.has_hopped {
            self.abandoned.cancel();
            self.source.take().into_iter().for_each(Head::cancel);
            let mut leases = std::mem::replace(&mut self.leases, Closed::ended(None));
            detach(&self.home, async move {
                poll_fn(|cx| OwnedEnv::abandoning(|| leases.poll(cx)))
                    .await
                    .and_then(Result::err)
                    .into_iter()
                    .for_each(hooks::error_dropped);
            });
        }
    }
}

/// Runs a cleanup at home, where no cancellation reaches it. The reader gives its ending.
fn clean_up<C: Source>(cleanup: impl FnOnce() -> C + Send + 'static, env: OwnedEnv) -> Reader<()> {
    let (writer, reader) = queue::bounded(0);
    detach(&env.home.clone(), async move {
        let cleanup = async move {
            let mut signals = env.get().start(Defer(Thunk::new(cleanup)));
            while signals.try_next().await?.is_some() {}
            Ok(())
        };
        writer.end(caught(cleanup).await);
    });
    reader
}

/// Passes `source` on, and keeps its ending back until the cleanup has finished. So it does the value
/// of a Mono.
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
        if let Some(cleanup) = &mut cleanup
            && let Some(Err(failure)) = ready!(cleanup.poll_next_unpin(cx))
        {
            error.add(failure);
        }
        Poll::Ready(error.take().map(Err).or_else(|| last.take().map(Ok)))
    })
}
