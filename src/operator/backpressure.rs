//! Reading a source at its own speed, whatever the reader's.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::select;
use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::queue::{self, Offered, Reader, Writer};
use super::time::{Timer, later};
use crate::stage::{Closed, Env, Erased, Errand, Publisher, caught};
use crate::{Error, ErrorKind};

/// The time that a reader which is keeping up has for each place in the queue, up to so many places.
const GRACE: Duration = Duration::from_millis(1);
const MOST_PLACES: usize = 64;
/// It has this many times as long once it has got through a full queue in time.
const TRUST: u32 = 4;

/// How long a full queue waits for its reader. Without it a burst would overflow before the reader's
/// task had run, or whenever a busy machine took its thread away for a moment.
///
/// It begins afresh when the reader waits for a value, or has read a full queue in time.
struct Grace {
    capacity: usize,
    is_trusted: bool,
    until: Instant,
    /// How many values have found room since the queue was first full.
    read: Option<usize>,
}

impl Grace {
    fn new(capacity: usize, now: Instant) -> Self {
        let mut grace = Self {
            capacity,
            is_trusted: false,
            until: now,
            read: None,
        };
        grace.renew(now);
        grace
    }

    fn renew(&mut self, now: Instant) {
        self.is_trusted |= self.read.take().is_some() && now < self.until;
        let span = GRACE * self.capacity.clamp(1, MOST_PLACES) as u32;
        self.until = now + if self.is_trusted { span * TRUST } else { span };
    }

    /// The queue is full. It gives the time to wait until.
    fn begin_wait(&mut self) -> Instant {
        self.read.get_or_insert(0);
        self.until
    }

    /// A value has found room.
    fn count(&mut self, timer: &Timer) {
        if let Some(read) = &mut self.read {
            *read += 1;
            if *read == self.capacity.max(MOST_PLACES) && timer.now() < self.until {
                self.renew(timer.now());
            }
        }
    }
}

/// What happens to a value that finds a bounded queue full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// The source is cancelled. The reader gets the queued values and then an `Overflow` error.
    Error,
    /// The value is dropped.
    DropLatest,
    /// The oldest queued value is dropped to make room.
    DropOldest,
}

impl Overflow {
    pub(crate) fn queue<T>(self, capacity: usize) -> (Writer<T>, Reader<T>) {
        match self {
            Self::DropOldest => queue::evicting(capacity),
            Self::Error | Self::DropLatest => queue::bounded(capacity),
        }
    }

    /// Deals with a `value` that found the queue full, and gives the one that is lost.
    pub(crate) fn apply<T>(self, queue: &Writer<T>, value: T) -> Option<T> {
        match self {
            Self::DropOldest => return queue.push_evicting(value),
            Self::DropLatest => {}
            Self::Error => {
                let why = "the queue is full: its reader is slower than its source";
                let _ = queue.try_end(Err(Error::of(ErrorKind::Overflow, why)));
            }
        }
        Some(value)
    }
}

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
            expired
                .into_iter()
                .for_each(|(_, value)| (self.on_drop)(value));
        }
        Poll::Ready(Ok(()))
    }
}
