//! Giving up on work that is queued behind streams, which may be waiting for that very work.
//!
//! # Protocol
//!
//! A stream is counted and then submitted; any work is submitted and then reads the count. No stream
//! overtakes older work in the queue. So work that streams can keep from every value is watched.
//!
//! After that the counts are only polled, by a timer, so no wake-up depends on them.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, ready};
use std::time::Duration;

use futures::stream;

use super::seat::Maker;
use crate::error::catch;
use crate::operator::time::Timer;
use crate::stage::{Closed, Count, Env, Erased};
use crate::sync::AtomicUsize;
use crate::{Error, ErrorKind};

/// How long work waits for any value to change hands while streams have them all.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// The streams of one `Confined`.
pub(super) struct Streams {
    maker: Arc<Maker>,
    values: usize,
    /// Those that are queued or running.
    accepted: AtomicUsize,
    running: AtomicUsize,
}

impl Streams {
    pub(super) fn new(maker: Arc<Maker>, values: usize) -> Arc<Self> {
        Arc::new(Self {
            maker,
            values,
            accepted: AtomicUsize::new(0),
            running: AtomicUsize::new(0),
        })
    }

    pub(super) fn add(self: &Arc<Self>) -> Streaming {
        self.accepted.fetch_add(1, Relaxed);
        Streaming(Arc::clone(self))
    }

    /// Submits a call, or a stream that has been added, and watches it if it may wait for streams.
    #[inline]
    pub(super) fn submit<T: Send + 'static>(
        self: &Arc<Self>,
        submit: impl FnOnce() -> Erased<T>,
        env: Env<'_>,
    ) -> Erased<T> {
        let work = submit();
        let itself = usize::from(work.count == Count::Many);
        if self.accepted.load(Relaxed) < self.values + itself {
            return work;
        }
        Arc::clone(self).watch(work, env)
    }

    /// Fails `work` if it has not started, and no value has changed hands for [`LONGEST_WAIT`].
    fn watch<T: Send + 'static>(self: Arc<Self>, work: Erased<T>, env: Env<'_>) -> Erased<T> {
        let mut timer = Timer::new(env.home());
        let (mut deadline, mut loans) = (timer.now() + LONGEST_WAIT, self.maker.loans());
        work.with_guard(env, |mut work| {
            stream::poll_fn(move |cx| {
                let next = work.poll(cx);
                if next.is_ready() || matches!(&work, Closed::Remote(task) if task.has_started()) {
                    return next;
                }
                loop {
                    ready!(timer.poll_until(deadline, cx))?;
                    let before = mem::replace(&mut loans, self.maker.loans());
                    if loans == before && self.have_every_value() {
                        break;
                    }
                    deadline = timer.now() + LONGEST_WAIT;
                }
                let why = format!("streams have held every confined value for {LONGEST_WAIT:?}");
                Poll::Ready(Some(Err(Error::of(ErrorKind::Rejected, why))))
            })
        })
    }

    fn have_every_value(&self) -> bool {
        self.running.load(Relaxed) >= self.values
    }
}

/// Counts a stream until it has run or been dropped.
pub(super) struct Streaming(Arc<Streams>);

impl Streaming {
    pub(super) fn run(self, stream: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        self.0.running.fetch_add(1, Relaxed);
        let outcome = catch(stream).flatten();
        self.0.running.fetch_sub(1, Relaxed);
        outcome
    }
}

impl Drop for Streaming {
    fn drop(&mut self) {
        self.0.accepted.fetch_sub(1, Relaxed);
    }
}
