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
        let (mut ticks, mut numbers) = (None, 0..);
        let stream = stream::poll_fn(move |cx| {
            let ticks = ticks.get_or_insert_with(|| home.enter(|| timer::ticks(period, period)));
            ticks.poll_tick(cx).map(|_| numbers.next().map(Ok))
        });
        Stage::guard(stream, Place::Unplaced, Count::Many, env)
    }
}
