//! Signals as values.

use futures::{StreamExt, TryStreamExt, stream};

use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::step::Flow;
use crate::stage::{Count, Env, Erased, Next, Publisher};

/// A value or an ending, as a value: what [`materialize`](crate::Flux::materialize) emits.
#[derive(Clone, Debug)]
pub enum Signal<T> {
    /// A value.
    Next(T),
    /// The error that ended the sequence.
    Error(Error),
    /// The sequence completed.
    Complete,
}

impl<T> Signal<T> {
    pub(crate) fn of(next: Next<T>) -> Self {
        next.map_or(Self::Complete, |next| {
            next.map_or_else(Self::Error, Self::Next)
        })
    }
}

/// A Mono, whose `count` is `One`, has only its first signal.
pub(crate) fn materialize<P: Publisher>(
    upstream: P,
    count: Count,
    env: Env<'_>,
) -> Erased<Signal<P::Item>> {
    let stage = env.close(upstream).counted(count);
    let held = stage.with_open_guard(env, |mut upstream| {
        let mut ended = false;
        stream::poll_fn(move |cx| {
            if ended {
                return None.into();
            }
            upstream.poll_next_unpin(cx).map(|next| {
                ended = count == Count::One || !matches!(next, Some(Ok(_)));
                Some(Ok(next.map(Undelivered::hold)))
            })
        })
    });
    let signal = |next: Option<_>| Signal::of(next.map(Undelivered::release));
    held.with(|held| held.map_ok(signal)).erase()
}

pub(crate) fn dematerialize<T>(signal: Signal<T>) -> Flow<T> {
    match signal {
        Signal::Next(value) => Flow::Emit(value),
        Signal::Error(error) => Flow::Fail(error),
        Signal::Complete => Flow::Complete,
    }
}

/// Emits a Mono's outcome as its value.
pub(crate) fn attempt<P: Publisher>(
    upstream: P,
    (): (),
    env: Env<'_>,
) -> Erased<Result<P::Item, Error>> {
    let stage = env.close(upstream);
    let held = stage.with_guard(env, |upstream| upstream.map(Undelivered::hold).map(Ok));
    held.with(|held| held.map_ok(Undelivered::release)).erase()
}
