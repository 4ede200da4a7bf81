use std::time::Duration;

use super::hold::hold;
use super::later;
use crate::error::{Error, nonzero};
use crate::stage::{Env, Erased, Publisher};

/// How late a timer may be. A rate limit makes up for that much, or it could not pass 1,000 a second.
const TIMER_LAG: Duration = Duration::from_millis(2);

/// A bucket of `burst` tokens that gains `per_second`.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    per_second: f64,
    burst: f64,
}

impl Rate {
    pub(crate) fn new(per_second: f64, burst: usize) -> Result<Self, Error> {
        if !(per_second > 0.0 && per_second.is_finite()) {
            return Err(Error::invalid("per_second must be finite and above zero"));
        }
        let burst = nonzero("burst", burst)? as f64;
        Ok(Self { per_second, burst })
    }

    fn time_for(self, tokens: f64) -> Duration {
        Duration::try_from_secs_f64(tokens.max(0.0) / self.per_second).unwrap_or(Duration::MAX)
    }
}

pub(crate) fn rate_limit<P: Publisher>(upstream: P, rate: Rate, env: Env<'_>) -> Erased<P::Item> {
    // The bucket was last full at `since`, and `taken` tokens have gone since then.
    let (mut since, mut taken) = (env.home().now(), 0.0);
    let mut last_wait = None;
    let due = move |now| {
        let timer_was_late = last_wait.is_some_and(|due| now < later(due, TIMER_LAG));
        if later(since, rate.time_for(taken)) < now && !timer_was_late {
            (since, taken) = (now, 0.0);
        }
        taken += 1.0;
        let due = later(since, rate.time_for(taken - rate.burst));
        if due > now {
            last_wait = Some(due);
        }
        due
    };
    hold(upstream, 1, due, env)
}
