//! Reading a source at its own speed, whatever the reader's.

mod grace;
mod overflow;

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::select;
use futures::{StreamExt, stream};
use tokio::time::Instant;

use self::grace::Grace;
pub use self::overflow::Overflow;
use super::queue::{Offered, Writer};
use super::time::{Timer, later};
use crate::Error;
use crate::stage::{Closed, Env, Erased, Errand, Publisher, caught};

/// The queue of an `on_backpressure_*` operator, and what it does with the values that it loses.
#[derive(Clone, Debug)]
pub struct Policy<F> {
    pub(crate) capacity: usize,
    pub(crate) overflow: Overflow,
    /// How long a value may stay queued.
    pub(crate) ttl: Option<Duration>,
    pub(crate) on_drop: F,
}

/// A value and the time when it expires.
type Dated<T> = (Option<Instant>, T);

pub(crate) fn on_backpressure<P, F>(upstream: P, policy: Policy<F>, env: Env<'_>) -> Erased<P::Item>
where
    P: Publisher,
    F: FnMut(P::Item) + Send + 'static,
{
    env.close(upstream).with_guard(env, |upstream| {
        let (queue, mut reader) = policy.overflow.queue(policy.capacity);
        let timer = Timer::new(env.home());
        let errand = Errand::start(&env.home(), async move {
            queue.end(caught(pump(upstream, &queue, policy, timer)).await);
        });
        stream::poll_fn(move |cx| {
            let _alive = &errand;
            reader.poll_next_unpin(cx).map_ok(|(_, value)| value)
        })
    })
}

async fn pump<T>(
    mut upstream: Closed<T>,
    queue: &Writer<Dated<T>>,
    mut policy: Policy<impl FnMut(T)>,
    mut timer: Timer,
) -> Result<(), Error> {
    let mut grace = Grace::new(policy.capacity, timer.now());
    let ending = loop {
        let next = poll_fn(|cx| {
            let _ = policy.poll_expiry(queue, &mut timer, cx)?;
            upstream.poll(cx)
        });
        let value = match next.await {
            Some(Ok(value)) => value,
            ending => break ending.transpose().map(drop),
        };
        let mut offered = queue.offer((policy.ttl.map(|ttl| later(timer.now(), ttl)), value));
        if let Offered::Full(dated) = offered {
            let until = grace.begin_wait();
            let patience = poll_fn(|cx| timer.poll_until(until, cx));
            select(patience, pin!(queue.room())).await;
            offered = queue.offer(dated);
        }
        match offered {
            Offered::Awaited => grace.renew(timer.now()),
            Offered::Queued => grace.count(&timer),
            Offered::Closed(_) => return Ok(()),
            Offered::Full(dated) => {
                if let Some((_, lost)) = policy.overflow.apply(queue, dated) {
                    (policy.on_drop)(lost);
                }
                if policy.overflow == Overflow::Error {
                    return Ok(());
                }
            }
        }
    };
    // What is queued goes on expiring after the source has ended.
    queue.end(ending);
    poll_fn(|cx| policy.poll_expiry(queue, &mut timer, cx)).await
}

impl<F> Policy<F> {
    /// Drops values as they expire. It is ready when none is left that could.
    fn poll_expiry<T>(
        &mut self,
        queue: &Writer<Dated<T>>,
        timer: &mut Timer,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), Error>>
    where
        F: FnMut(T),
    {
        while self.ttl.is_some()
            && let Some(expiry) = queue.with_values(|values| values.front()?.0)
        {
            ready!(timer.poll_until(expiry, cx))?;
            let expired = queue.with_values(|values| {
                let is_same = values.front()?.0 == Some(expiry);
                is_same.then(|| values.pop_front())?
            });
            if let Some((_, value)) = expired {
                (self.on_drop)(value);
            }
        }
        Poll::Ready(Ok(()))
    }
}
