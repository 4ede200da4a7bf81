use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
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
    /// The waker that `sleep` has been given since it was set. It keeps that until it has elapsed.
    waker: Option<Waker>,
    /// The deadline, if that is later than `sleep`'s, which is then moved only when it elapses.
    postponed: Option<Instant>,
}

impl Timer {
    pub(crate) fn new(home: Home) -> Self {
        Self {
            home,
            sleep: None,
            waker: None,
            postponed: None,
        }
    }

    pub(crate) fn now(&self) -> Instant {
        self.home.now()
    }

    pub(crate) fn set(&mut self, delay: Duration) -> Result<(), Error> {
        if delay.is_zero() {
            self.sleep = None;
            return Ok(());
        }
        let deadline = timer::later(self.now(), delay);
        match &self.sleep {
            Some(sleep) if !sleep.is_elapsed() && sleep.deadline() <= deadline => {
                self.postponed = Some(deadline);
                Ok(())
            }
            _ => self.set_to(deadline),
        }
    }

    /// It is cheap enough to call for every value.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        match (&self.sleep, &self.waker) {
            (Some(sleep), Some(waker)) if waker.will_wake(cx.waker()) && !sleep.is_elapsed() => {
                Poll::Pending
            }
            _ => self.poll_sleep(cx),
        }
    }

    fn poll_sleep(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let Some(sleep) = &mut self.sleep else {
            return Poll::Ready(Ok(()));
        };
        // An upstream that uses up Tokio's budget at every poll must not hide the timer.
        let poll = timer::poll(|| pin!(unconstrained(sleep)).poll(cx));
        self.waker = poll.is_pending().then(|| cx.waker().clone());
        if let Poll::Ready(Ok(())) = poll
            && let Some(deadline) = self.postponed
        {
            self.set_to(deadline)?;
            return self.poll_sleep(cx);
        }
        poll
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
            self.set_to(deadline)?;
        }
        self.poll(cx)
    }

    fn set_to(&mut self, deadline: Instant) -> Result<(), Error> {
        (self.waker, self.postponed) = (None, None);
        self.home.set_timer(|| match &mut self.sleep {
            Some(sleep) => sleep.as_mut().reset(deadline),
            None => self.sleep = Some(Box::pin(sleep_until(deadline))),
        })
    }
}
