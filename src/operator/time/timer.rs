use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::task::coop::unconstrained;
use tokio::time::{Instant, Sleep, sleep_until};

use crate::Error;
use crate::scheduler::timer;
use crate::stage::Home;

/// A timer at home that can be set again and again.
pub(crate) struct Timer {
    home: Home,
    /// `None` if it is due already. No delay needs no timer, which would cost a millisecond.
    sleep: Option<Pin<Box<Sleep>>>,
}

impl Timer {
    pub(crate) fn new(home: Home) -> Self {
        Self { home, sleep: None }
    }

    pub(crate) fn now(&self) -> Instant {
        self.home.now()
    }

    pub(crate) fn set(&mut self, delay: Duration) -> Result<(), Error> {
        if delay.is_zero() {
            self.sleep = None;
            return Ok(());
        }
        self.set_with(|| timer::deadline(delay))
    }

    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        match &mut self.sleep {
            // An upstream that uses up Tokio's budget at every poll must not hide the timer.
            Some(sleep) => timer::poll(|| pin!(unconstrained(sleep)).poll(cx)),
            None => Poll::Ready(Ok(())),
        }
    }

    /// Sets it to `deadline`, unless that has passed, and polls it.
    pub(crate) fn poll_until(
        &mut self,
        deadline: Instant,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), Error>> {
        if self.now() >= deadline {
            return Poll::Ready(Ok(()));
        }
        if self
            .sleep
            .as_ref()
            .is_none_or(|sleep| sleep.deadline() != deadline)
        {
            self.set_with(|| deadline)?;
        }
        self.poll(cx)
    }

    fn set_with(&mut self, deadline: impl FnOnce() -> Instant) -> Result<(), Error> {
        self.home.set_timer(|| match &mut self.sleep {
            Some(sleep) => sleep.as_mut().reset(deadline()),
            None => self.sleep = Some(Box::pin(sleep_until(deadline()))),
        })
    }
}
