//! A wait that each value starts afresh: for a fixed time, or for a source of the user's making.

use std::mem;
use std::task::{Context, Poll};
use std::time::Duration;

use super::Timer;
use crate::Error;
use crate::operator::prefetch::Trigger;
use crate::stage::{Closed, Env, OwnedEnv, Source};

pub(crate) trait Alarm<T>: Send + 'static {
    /// Ends the last wait. The next begins at the next poll, so one that is never polled is cheap.
    fn reset(&mut self, value: &T);

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>>;

    /// Call before emitting in the middle of a wait.
    fn leave(&mut self, _: &Context<'_>) {}

    /// Ends the sentence "no value or completion ..".
    fn describe(&self) -> String;
}

pub(crate) struct After {
    delay: Duration,
    timer: Timer,
    armed: bool,
}

impl After {
    pub(crate) fn new(delay: Duration, env: Env<'_>) -> Self {
        Self {
            delay,
            timer: Timer::new(env.home()),
            armed: false,
        }
    }
}

impl<T> Alarm<T> for After {
    #[inline]
    fn reset(&mut self, _: &T) {
        self.armed = false;
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        if !mem::replace(&mut self.armed, true) {
            self.timer.set(self.delay)?;
        }
        self.timer.poll(cx)
    }

    fn describe(&self) -> String {
        format!("within {:?}", self.delay)
    }
}

/// It rings at the source's first value, or at its completion.
pub(crate) struct When<F> {
    make: F,
    source: Trigger,
    env: OwnedEnv,
}

impl<F> When<F> {
    pub(crate) fn new(make: F, env: Env<'_>) -> Self {
        Self {
            make,
            source: Trigger::closed(Closed::ended(None), env.home()),
            env: env.keep_for_inners(),
        }
    }

    pub(crate) fn wait_for(mut self, source: impl Source) -> Self {
        self.source = Trigger::of(source, &self.env);
        self
    }
}

impl<T, S: Source, F: FnMut(&T) -> S + Send + 'static> Alarm<T> for When<F> {
    fn reset(&mut self, value: &T) {
        self.source.cancel();
        self.source = Trigger::of((self.make)(value), &self.env);
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.source.poll(cx).map(|first| {
            self.source.cancel();
            first.unwrap_or(Ok(()))
        })
    }

    fn leave(&mut self, cx: &Context<'_>) {
        self.source.leave(cx);
    }

    fn describe(&self) -> String {
        "before the time limit's source gave one".into()
    }
}
