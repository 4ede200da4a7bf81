//! Telling readers that are slow from readers that will never come.

use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::Instant;

use crate::operator::time::{Timer, later};
use crate::scheduler::timer::background;
use crate::stage::Home;
use crate::{Error, ErrorKind};

/// A wait of up to `limit`, which begins afresh whenever `progress` has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Wait {
    pub(super) limit: Duration,
    pub(super) progress: u64,
}

pub(super) struct Patience {
    /// It is an error once the runtime has shut down.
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
        match ready!(timer.poll_until(deadline, cx)) {
            Ok(()) => return Poll::Ready(Ok(())),
            // The user has asked for no timer, and so need not have enabled any.
            Err(error) if error.kind() == ErrorKind::Invalid => self.timer = spare_timer(),
            Err(error) => self.timer = Err(error),
        }
        self.poll(wait, cx)
    }

    /// As [`poll`](Self::poll), for a wait that goes on if the timer fails.
    pub(super) fn has_run_out(&mut self, wait: Wait, cx: &mut Context<'_>) -> bool {
        matches!(self.poll(wait, cx), Poll::Ready(Ok(())))
    }

    /// There is nothing to wait for now.
    pub(super) fn rest(&mut self) {
        self.current = None;
    }
}

fn spare_timer() -> Result<Timer, Error> {
    Ok(Timer::new(Home::on(background()?.clone(), None)))
}
