use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::Stream;

use super::timer::Timer;
use crate::stage::{Closed, Env, Next, Publisher, Stage};
use crate::{Error, ErrorKind};

/// The recipe of `timeout`.
#[derive(Clone, Debug)]
pub struct Timeout<P> {
    pub(crate) upstream: P,
    pub(crate) limit: Duration,
}

impl<P: Publisher> Publisher for Timeout<P> {
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = env.close(self.upstream);
        stage.with_guard(env, |upstream| Watch {
            upstream,
            limit: self.limit,
            timer: Timer::new(env.home()),
            armed: false,
        })
    }
}

/// The timer is set only when upstream makes us wait, so a ready value costs no look at the clock,
/// and time that the reader spends elsewhere is not held against upstream.
struct Watch<T> {
    upstream: Closed<T>,
    limit: Duration,
    timer: Timer,
    armed: bool,
}

impl<T> Stream for Watch<T> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let this = self.get_mut();
        if let Poll::Ready(next) = this.upstream.poll(cx) {
            this.armed = false;
            return Poll::Ready(next);
        }
        if !mem::replace(&mut this.armed, true) {
            this.timer.set(this.limit)?;
        }
        ready!(this.timer.poll(cx))?;
        let message = format_args!("no value or completion within {:?}", this.limit);
        Poll::Ready(Some(Err(Error::of(ErrorKind::Timeout, message))))
    }
}
