use std::mem;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::operator::step::{Flow, Stepped};
use crate::operator::transform::Passive;
use crate::stage::{Env, Erased, Publisher};

/// A value and when it came: what [`timed`](crate::Flux::timed) emits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timed<T> {
    /// The value.
    pub value: T,
    /// The time since the value before it, or since the subscription.
    pub elapsed: Duration,
    /// The time since the subscription.
    pub elapsed_since_subscription: Duration,
    /// The time of day, which does not follow a paused clock.
    pub timestamp: SystemTime,
}

pub(crate) fn timed<P: Publisher>(upstream: P, (): (), env: Env<'_>) -> Erased<Timed<P::Item>> {
    let start = env.home().now();
    stamp(upstream, env, move |now, elapsed, value| Timed {
        value,
        elapsed,
        elapsed_since_subscription: now - start,
        timestamp: SystemTime::now(),
    })
}

pub(crate) fn elapsed<P: Publisher>(
    upstream: P,
    (): (),
    env: Env<'_>,
) -> Erased<(Duration, P::Item)> {
    stamp(upstream, env, |_, elapsed, value| (elapsed, value))
}

fn stamp<P: Publisher, U: Send + 'static>(
    upstream: P,
    env: Env<'_>,
    make: impl Fn(Instant, Duration, P::Item) -> U + Send + 'static,
) -> Erased<U> {
    let home = env.home();
    let mut last = home.now();
    let step = Passive(move |value| {
        let now = home.now();
        Flow::Emit(make(now, now - mem::replace(&mut last, now), value))
    });
    Stepped::new(upstream, step).subscribe(env).erase()
}
