//! Telling readers that are slow from readers that will never come.

use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::Instant;

use crate::Error;
use crate::operator::time::{Timer, later};
use crate::stage::Home;

/// A wait of up to `limit`, which begins afresh whenever `progress` has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Wait {
    pub(super) limit: Duration,
    pub(super) progress: u64,
}

pub(super) struct Patience {
    /// It is an error once the runtime has turned out to have no timers.
    timer: Result<Timer, Error>,
    current: Option<(Wait, Instant)>,
}

impl Patience {
    pub(super) fn new(home: Home) -> Self {
        Self {
            timer: Ok(Timer::new(home)),
            current: None,
        }
    }

    /// Ready when `wait` has run out.
    pub(super) fn poll(&mut self, wait: Wait, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let timer = self.timer.as_mut().map_err(|error| error.clone())?;
        self.current.take_if(|(current, _)| *current != wait);
        let begin = || (wait, later(timer.now(), wait.limit));
        let (_, deadline) = *self.current.get_or_insert_with(begin);
        let outcome = ready!(timer.poll_until(deadline, cx));
        Poll::Ready(outcome.inspect_err(|error| self.timer = Err(error.clone())))
    }

    /// As [`poll`](Self::poll), for a wait that goes on if there are no timers.
    pub(super) fn has_run_out(&mut self, wait: Wait, cx: &mut Context<'_>) -> bool {
        matches!(self.poll(wait, cx), Poll::Ready(Ok(())))
    }

    /// There is nothing to wait for now.
    pub(super) fn rest(&mut self) {
        self.current = None;
    }
}
