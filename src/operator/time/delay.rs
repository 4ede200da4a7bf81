use std::future::poll_fn;
use std::time::Duration;

use futures::{FutureExt, stream};

use super::timer::Timer;
use crate::Error;
use crate::operator::sequel::preceded_by;
use crate::stage::{
    Closed, Count, Env, Erased, Home, Place, Publisher, Source, Stage, Unsubscribed,
};

/// The recipe of `Mono::delay`.
#[derive(Clone, Debug)]
pub struct Delay(pub(crate) Duration);

impl Publisher for Delay {
    type Item = ();
    type Stream = Closed<()>;
    const IS_BARE: bool = true;

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<()>> {
        let stream = sleep(env.home(), self.0).into_stream();
        Stage::guard(stream, Place::Unplaced, Count::One, env)
    }
}

/// Subscribes to `upstream`, which has `count` values, at the first signal of `trigger`.
pub(crate) fn delay_subscription<P: Publisher, S: Source>(
    upstream: Unsubscribed<P>,
    (trigger, count): (S, Count),
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut trigger = trigger.start(env);
    let wait = stream::poll_fn(move |cx| trigger.poll(cx).map(|first| first?.err().map(Err)));
    preceded_by(upstream, Closed::new(wait), count, env)
}

/// Waits for `delay` from its first poll.
pub(crate) async fn sleep(home: Home, delay: Duration) -> Result<(), Error> {
    let mut timer = Timer::new(home);
    timer.set(delay)?;
    poll_fn(|cx| timer.poll(cx)).await
}
