use std::time::Duration;

use futures::FutureExt;

use crate::stage::{Closed, Count, Env, Home, Place, Publisher, Stage};

/// The recipe of `Mono::delay`.
#[derive(Clone, Debug)]
pub struct Delay(pub(crate) Duration);

impl Publisher for Delay {
    type Item = ();
    type Stream = Closed<()>;

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<()>> {
        let stream = sleep(env.home(), self.0).map(Ok).into_stream();
        Stage::guard(stream, Place::Unplaced, Count::One, env)
    }
}

/// Waits for `delay` from its first poll. No delay needs no timer, which would cost a millisecond.
pub(crate) async fn sleep(home: Home, delay: Duration) {
    if !delay.is_zero() {
        home.enter(|| tokio::time::sleep(delay)).await;
    }
}
