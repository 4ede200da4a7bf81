//! Cancelling upstream when the reader has stopped reading.
//!
//! The reader and a watchdog at home share upstream under a lock, and the reader takes it out while
//! it polls. The watchdog needs no waking: it never sleeps past the earliest possible deadline.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use futures::stream;
use tokio::time::Instant;

use super::{Timer, later};
use crate::stage::{Closed, Env, Erased, Errand, Publisher};
use crate::sync::Mutex;
use crate::{Error, ErrorKind};

struct Watched<T> {
    /// `None` while the reader is polling it.
    upstream: Option<Closed<T>>,
    reader: Reader,
}

enum Reader {
    /// It has had a reason to poll since this time.
    Away(Instant),
    /// It was waiting for upstream when it last polled.
    Waiting(Waker),
}

pub(crate) fn stall_timeout<P: Publisher>(
    upstream: P,
    limit: Duration,
    env: Env<'_>,
) -> Erased<P::Item> {
    env.close(upstream).with_guard(env, |upstream| {
        let home = env.home();
        let watched = Arc::new(Mutex::new(Watched {
            upstream: Some(upstream),
            reader: Reader::Away(home.now()),
        }));
        // Weak, so that upstream is dropped with the reader even if the watchdog is running.
        let (weak, mut timer) = (Arc::downgrade(&watched), Timer::new(home.clone()));
        let watchdog = Errand::start(&home, async move {
            let mut deadline = later(timer.now(), limit);
            loop {
                let woken = poll_fn(|cx| timer.poll_until(deadline, cx)).await;
                let Some(watched) = weak.upgrade() else {
                    return;
                };
                let Some(since) = check(&watched, woken, timer.now(), limit) else {
                    return;
                };
                deadline = later(since, limit);
            }
        });
        stream::poll_fn(move |cx| {
            let _alive = &watchdog;
            let upstream = watched.lock().upstream.take();
            let mut upstream = upstream.expect("only the reader takes it, and puts it back");
            let next = upstream.poll(cx);
            let reader = match next {
                Poll::Ready(_) => Reader::Away(home.now()),
                Poll::Pending => Reader::Waiting(cx.waker().clone()),
            };
            *watched.lock() = Watched {
                upstream: Some(upstream),
                reader,
            };
            next
        })
    })
}

/// Says since when the reader has been away. If that is too long, or the timer has failed, it puts an
/// error in place of upstream.
fn check<T>(
    watched: &Mutex<Watched<T>>,
    timer: Result<(), Error>,
    now: Instant,
    limit: Duration,
) -> Option<Instant> {
    let mut state = watched.lock();
    if state.upstream.is_none() {
        return Some(now);
    }
    match mem::replace(&mut state.reader, Reader::Away(now)) {
        // It may have given up waiting. If it has not, it answers this wake.
        Reader::Waiting(waker) => {
            let upstream = timer
                .clone()
                .err()
                .and_then(|error| state.upstream.replace(Closed::failed(error)));
            drop((state, upstream));
            waker.wake();
            timer.ok().map(|()| now)
        }
        Reader::Away(since) if timer.is_ok() && later(since, limit) > now => {
            state.reader = Reader::Away(since);
            Some(since)
        }
        Reader::Away(_) => {
            let message = format_args!("the reader took no value for {limit:?}");
            let error = timer
                .err()
                .unwrap_or_else(|| Error::of(ErrorKind::Timeout, message));
            let upstream = state.upstream.replace(Closed::failed(error));
            drop((state, upstream));
            None
        }
    }
}
