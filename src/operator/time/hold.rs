//! Operators that keep each value until it is due.

use std::task::{Poll, ready};
use std::time::Duration;

use tokio::time::Instant;

use super::{Timer, later};
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::operator::prefetch::tending;
use crate::stage::{Env, Erased, Publisher};

/// The most values that `delay_sequence` holds.
const LONGEST_SEQUENCE: usize = 4096;

/// Holds up to `capacity` values, each until the time that `due` makes of that of its arrival.
///
/// An ending that comes before the last value is due is delayed in the same way. With a `capacity` of
/// one, upstream is not read that early.
pub(super) fn hold<P: Publisher>(
    upstream: P,
    capacity: usize,
    mut due: impl FnMut(Instant) -> Instant + Send + 'static,
    env: Env<'_>,
) -> Erased<P::Item> {
    let (mut timer, mut held) = (Timer::new(env.home()), Backlog::<(Instant, _)>::default());
    let mut ending: Option<(Instant, Undelivered)> = None;
    tending(env.close(upstream), env, move |upstream, cx| {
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
