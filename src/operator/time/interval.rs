use std::task::{Poll, ready};
use std::time::Duration;

use futures::stream;

use crate::scheduler::timer;
use crate::stage::{Closed, Count, Env, Place, Publisher, Stage};

/// The recipe of `interval`.
#[derive(Clone, Debug)]
pub struct Interval(pub(crate) Duration);

impl Publisher for Interval {
    type Item = u64;
    type Stream = Closed<u64>;

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<u64>> {
        let (home, period) = (env.home(), self.0);
        let mut ticks = home.set_timer(|| timer::ticks(period, period));
        let mut numbers = 0..;
        let stream = stream::poll_fn(move |cx| {
            let ticks = ticks.as_mut().map_err(|error| error.clone())?;
            ready!(timer::poll(|| ticks.poll_tick(cx)))?;
            Poll::Ready(numbers.next().map(Ok))
        });
        Stage::guard(stream, Place::Unplaced, Count::Many, env)
    }
}
