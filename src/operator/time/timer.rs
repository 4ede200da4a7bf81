use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::task::coop::unconstrained;
use tokio::time::{Sleep, sleep_until};

use crate::Error;
use crate::scheduler::timer;
use crate::stage::Home;

/// A timer at home that can be set again and again.
pub(super) struct Timer {
    home: Home,
    /// `None` if it is due already. No delay needs no timer, which would cost a millisecond.
    sleep: Option<Pin<Box<Sleep>>>,
}

impl Timer {
    pub(super) fn new(home: Home) -> Self {
        Self { home, sleep: None }
    }

    pub(super) fn set(&mut self, delay: Duration) -> Result<(), Error> {
        self.home.set_timer(|| match &mut self.sleep {
            _ if delay.is_zero() => self.sleep = None,
            Some(sleep) => sleep.as_mut().reset(timer::deadline(delay)),
            None => self.sleep = Some(Box::pin(sleep_until(timer::deadline(delay)))),
        })
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        match &mut self.sleep {
            // An upstream that uses up Tokio's budget at every poll must not hide the timer.
            Some(sleep) => timer::poll(|| pin!(unconstrained(sleep)).poll(cx)),
            None => Poll::Ready(Ok(())),
        }
    }
}
