use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::Stream;
use pin_project::pin_project;
use tokio::task::coop::unconstrained;
use tokio::time::{Sleep, sleep_until};

use crate::scheduler::timer;
use crate::stage::{Closed, Env, Home, Next, Publisher, Stage};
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
        let stage = self.upstream.subscribe(env.before_close()).close(env);
        stage.with_guard(env, |upstream| Watch {
            upstream,
            limit: self.limit,
            home: env.home(),
            timer: None,
            armed: false,
        })
    }
}

/// The timer is set only when upstream makes us wait, so a ready value costs no look at the clock,
/// and time that the reader spends elsewhere is not held against upstream.
#[pin_project]
struct Watch<T> {
    upstream: Closed<T>,
    limit: Duration,
    home: Home,
    #[pin]
    timer: Option<Sleep>,
    armed: bool,
}

impl<T> Stream for Watch<T> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let mut this = self.project();
        if let Poll::Ready(next) = this.upstream.poll(cx) {
            *this.armed = false;
            return Poll::Ready(next);
        }
        if !*this.armed && !this.limit.is_zero() {
            *this.armed = true;
            this.home.enter(|| {
                let deadline = timer::deadline(*this.limit);
                match this.timer.as_mut().as_pin_mut() {
                    Some(timer) => timer.reset(deadline),
                    None => this.timer.set(Some(sleep_until(deadline))),
                }
            });
        }
        if let Some(timer) = this.timer.as_pin_mut() {
            // An upstream that uses up Tokio's budget at every poll must not hide the timer.
            ready!(pin!(unconstrained(timer)).poll(cx));
        }
        let message = format_args!("no value or completion within {:?}", this.limit);
        Poll::Ready(Some(Err(Error::of(ErrorKind::Timeout, message))))
    }
}
