use std::future::poll_fn;
use std::time::Duration;

use futures::FutureExt;

use super::timer::Timer;
use crate::Error;
use crate::stage::{Closed, Count, Env, Home, Place, Publisher, Stage};

/// The recipe of `Mono::delay`.
#[derive(Clone, Debug)]
pub struct Delay(pub(crate) Duration);

impl Publisher for Delay {
    type Item = ();
    type Stream = Closed<()>;

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<()>> {
        let stream = sleep(env.home(), self.0).into_stream();
        Stage::guard(stream, Place::Unplaced, Count::One, env)
    }
}

/// Waits for `delay` from its first poll.
pub(crate) async fn sleep(home: Home, delay: Duration) -> Result<(), Error> {
    let mut timer = Timer::new(home);
    timer.set(delay)?;
    poll_fn(|cx| timer.poll(cx)).await
}
