//! Telling readers that are slow from readers that will never come.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::unconstrained;

use crate::Error;
use crate::scheduler::timer;
use crate::stage::Home;
use crate::sync::{Sleep, sleep};

/// A wait of up to `limit`, which begins afresh whenever `progress` has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Wait {
    pub(super) limit: Duration,
    pub(super) progress: u64,
}

pub(super) struct Patience {
    clock: Handle,
    current: Option<(Wait, Pin<Box<Sleep>>)>,
}

impl Patience {
    pub(super) fn new(home: &Home) -> Self {
        Self {
            clock: home.runtime.clone(),
            current: None,
        }
    }

    /// Ready when `wait` has run out.
    pub(super) fn poll(&mut self, wait: Wait, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let sleep = match self.current.take() {
            Some((current, sleep)) if current == wait => sleep,
            _ => Box::pin(self.sleep(wait.limit)?),
        };
        let (_, sleep) = self.current.insert((wait, sleep));
        timer::poll(|| pin!(unconstrained(sleep)).poll(cx))
    }

    /// As [`poll`](Self::poll), for a wait that goes on if the timer fails.
    pub(super) fn has_run_out(&mut self, wait: Wait, cx: &mut Context<'_>) -> bool {
        matches!(self.poll(wait, cx), Poll::Ready(Ok(())))
    }

    /// There is nothing to wait for now.
    pub(super) fn rest(&mut self) {
        self.current = None;
    }

    fn sleep(&mut self, limit: Duration) -> Result<Sleep, Error> {
        timer::make(&self.clock, || sleep(limit)).or_else(|_| {
            // The user has asked for no timer, and so need not have enabled any.
            self.clock = timer::background()?.clone();
            timer::make(&self.clock, || sleep(limit))
        })
    }
}
