use std::future::poll_fn;
use std::pin::pin;
use std::task::{Poll, ready};
use std::time::Duration;

use futures::stream;
use tokio::task::unconstrained;

use crate::scheduler::timer;
use crate::stage::{Closed, Count, Env, Place, Publisher, Stage};

/// The recipe of `interval`.
#[derive(Clone, Debug)]
pub struct Interval {
    pub(crate) delay: Duration,
    pub(crate) period: Duration,
}

impl Publisher for Interval {
    type Item = u64;
    type Stream = Closed<u64>;
    const IS_BARE: bool = true;

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<u64>> {
        let delay = if self.delay.is_zero() {
            self.period
        } else {
            self.delay
        };
        let mut ticks = env.home().set_timer(|| timer::ticks(delay, self.period));
        let mut numbers = 0..;
        // A tick that is due at once needs no timer, which would cost a millisecond.
        let mut is_due = self.delay.is_zero();
        let stream = stream::poll_fn(move |cx| {
            let ticks = ticks.as_mut().map_err(|error| error.clone())?;
            if !std::mem::take(&mut is_due) {
                // A neighbour that uses up Tokio's budget at every poll must not hide the ticks.
                let tick = pin!(unconstrained(poll_fn(|cx| ticks.poll_tick(cx))));
                ready!(timer::poll(|| tick.poll(cx)))?;
            }
            Poll::Ready(numbers.next().map(Ok))
        });
        Stage::guard(stream, Place::Unplaced, Count::Many, env)
    }
}
