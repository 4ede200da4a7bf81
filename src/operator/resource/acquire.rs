//! Acquiring a resource so that none is lost if the reader leaves meanwhile.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::{Stream, stream};
use tokio_util::sync::CancellationToken;

use super::lease::Lease;
use crate::operator::peek::SignalType;
use crate::operator::queue::Reader;
use crate::stage::hop::{self, Head};
use crate::stage::{Closed, Env, Erased, Home, Next, Publisher, detach, wind_down};
use crate::{Error, hooks};

/// Subscribes to the Mono `acquire`, and puts its value in a lease.
pub(super) fn leases<P, F>(
    acquire: P,
    release: F,
    env: Env<'_>,
) -> Erased<Lease<P::Item, F, Reader<()>>>
where
    P: Publisher,
    F: FnOnce(P::Item, SignalType) -> Reader<()> + Send + 'static,
{
    let abandoned = env.new_token();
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
/// leaves. So it is then told to stop, and is read until it ends or [gives up](wind_down): it tries
/// nothing further, and a lease that it still gives is dropped.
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
            if let Some(source) = self.source.take() {
                source.cancel();
            }
            let mut leases = self.leases.take();
            detach(&self.home, async move {
                let outcome = poll_fn(|cx| wind_down(&mut leases, cx)).await;
                if let Some(Err(error)) = outcome {
                    hooks::error_dropped(error);
                }
            });
        }
    }
}
