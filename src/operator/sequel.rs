//! The mechanism of every operator that goes on with another source after an ending.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{Closed, Count, Env, Next, OwnedEnv, Publisher, Stage};

/// Decides what comes after an ending.
pub(super) trait Sequel<T>: Send + 'static {
    /// The most values that a source of its making may have.
    const COUNT: Count;

    /// Subscribes to the next source, or gives the ending of the whole.
    fn after(
        &mut self,
        ending: Result<(), Error>,
        env: &OwnedEnv,
    ) -> Result<Option<Closed<T>>, Error>;
}

/// Subscribes to `upstream`, with `sequel` as a guard after it.
pub(super) fn subscribe<P: Publisher, Q: Sequel<P::Item>>(
    upstream: P,
    sequel: Q,
    env: Env<'_>,
) -> Stage<Closed<P::Item>> {
    let stage = env.close(upstream);
    let count = stage.count.or(Q::COUNT);
    stage.counted(count).with_guard(env, |current| Series {
        current,
        sequel,
        env: env.keep(),
        pacer: Pacer::default(),
        restarted: false,
    })
}

#[pin_project]
struct Series<T, Q> {
    current: Closed<T>,
    sequel: Q,
    env: OwnedEnv,
    pacer: Pacer,
    /// `current` is new, and has not been paced yet.
    restarted: bool,
}

impl<T, Q: Sequel<T>> Stream for Series<T, Q> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let this = self.project();
        loop {
            if *this.restarted {
                ready!(this.pacer.poll_step(cx));
                *this.restarted = false;
            }
            let ending = match ready!(this.current.poll(cx)) {
                Some(Ok(value)) => return Poll::Ready(Some(Ok(value))),
                Some(Err(error)) => Err(error),
                None => Ok(()),
            };
            match this.sequel.after(ending, this.env)? {
                Some(next) => (*this.current, *this.restarted) = (next, true),
                None => return Poll::Ready(None),
            }
        }
    }
}
