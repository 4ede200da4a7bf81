//! Operators that keep each value until it is due.

use std::task::{Poll, ready};
use std::time::Duration;

use futures::stream;
use tokio::time::Instant;

use super::{Timer, later};
use crate::error::{Error, nonzero};
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::stage::{Env, Erased, Publisher};

/// The most values that `delay_sequence` holds.
const LONGEST_SEQUENCE: usize = 4096;
/// How late a timer may be. A rate limit makes up for that much, or it could not pass 1,000 a second.
const TIMER_LAG: Duration = Duration::from_millis(2);

/// Holds up to `capacity` values, each until the time that `due` makes of that of its arrival. So it
/// does an ending that comes before the last value is due, which takes room for more than one.
fn hold<P: Publisher>(
    upstream: P,
    capacity: usize,
    mut due: impl FnMut(Instant) -> Instant + Send + 'static,
    env: Env<'_>,
) -> Erased<P::Item> {
    let (mut timer, mut held) = (Timer::new(env.home()), Backlog::<(Instant, _)>::default());
    let mut ending: Option<(Instant, Undelivered)> = None;
    env.close(upstream).with_guard(env, |mut upstream| {
        stream::poll_fn(move |cx| {
            while ending.is_none() && held.len() < capacity {
                match upstream.poll(cx) {
                    Poll::Pending => break,
                    Poll::Ready(Some(Ok(value))) => held.push_back((due(timer.now()), value)),
                    Poll::Ready(last) => {
                        let now = timer.now();
                        let is_early = held.back().is_some_and(|&(due, _)| due > now);
                        let due = if is_early { due(now) } else { now };
                        ending = Some((due, Undelivered::new(last.and_then(Result::err))));
                    }
                }
            }
            match (held.front(), &mut ending) {
                (Some(&(due, _)), _) => ready!(timer.poll_until(due, cx))?,
                (None, Some((due, error))) => {
                    ready!(timer.poll_until(*due, cx))?;
                    return Poll::Ready(error.take().map(Err));
                }
                (None, None) => return Poll::Pending,
            }
            Poll::Ready(held.pop_front().map(|(_, value)| Ok(value)))
        })
    })
}

pub(crate) fn delay_elements<P: Publisher>(
    upstream: P,
    delay: Duration,
    env: Env<'_>,
) -> Erased<P::Item> {
    hold(upstream, 1, move |now| later(now, delay), env)
}

pub(crate) fn delay_sequence<P: Publisher>(
    upstream: P,
    delay: Duration,
    env: Env<'_>,
) -> Erased<P::Item> {
    hold(
        upstream,
        LONGEST_SEQUENCE,
        move |now| later(now, delay),
        env,
    )
}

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
