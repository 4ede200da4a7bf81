//! Following whichever source is first.

use std::task::Poll;
use std::time::Duration;

use futures::future::{Either, select};
use futures::{StreamExt, stream};

use super::woken::Woken;
use crate::operator::flatten::hosted::timed;
use crate::operator::time::sleep;
use crate::stage::{Closed, Env, Erased, Place, Publisher, Repeatable, Source, Stage};
use crate::{Error, ErrorKind, hooks};

/// What a source must be the first to have, to win.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Winner {
    Signal,
    /// As `Signal`, for a Mono, which cannot be empty.
    Outcome,
    Value,
}

/// Another source makes up for an error, but a panic is a bug that somebody has to hear of.
fn pass_over(error: &Error) {
    if error.kind() == ErrorKind::Panicked {
        hooks::error_dropped(error.clone());
    }
}

fn race<T: Send + 'static>(runners: Vec<Closed<T>>, rule: Winner, env: Env<'_>) -> Closed<T> {
    let (woken, mut running) = (Woken::new(runners.len()), runners.len());
    // Any of them may be racing a timer.
    let mut runners = Vec::from_iter(runners.into_iter().map(|runner| Some(timed(runner, env))));
    let (mut winner, mut last_error) = (None::<Closed<T>>, None);
    Closed::new(stream::poll_fn(move |cx| {
        if let Some(winner) = &mut winner {
            return winner.poll(cx);
        }
        for (position, mut cx) in woken.take(cx) {
            let runner = &mut runners[position];
            match runner
                .as_mut()
                .map_or(Poll::Pending, |runner| runner.poll(&mut cx))
            {
                Poll::Pending => {}
                Poll::Ready(ending @ (None | Some(Err(_)))) if rule == Winner::Value => {
                    if let Some(Err(error)) = ending {
                        pass_over(&error);
                        last_error = Some(error);
                    }
                    (*runner, running) = (None, running - 1);
                }
                next => {
                    winner = runner.take();
                    runners.clear();
                    return next;
                }
            }
        }
        if running > 0 {
            return Poll::Pending;
        }
        Poll::Ready(Some(Err(match last_error.take() {
            Some(last) => Error::caused_by(
                ErrorKind::NoElement,
                format!("no source had a value: {last}"),
                last,
            ),
            None => Error::of(ErrorKind::NoElement, "no source had a value"),
        })))
    }))
}

pub(crate) fn first_of<S: Source>(
    sources: Vec<S>,
    winner: Winner,
    env: Env<'_>,
) -> Erased<S::Item> {
    let runners: Vec<_> = sources
        .into_iter()
        .map(|source| source.start(env))
        .collect();
    let stream = if runners.is_empty() && winner == Winner::Signal {
        Closed::ended(None)
    } else {
        race(runners, winner, env)
    };
    Stage::guard(stream, Place::Unplaced, S::COUNT, env)
}

pub(crate) fn or<P: Publisher, S: Source<Item = P::Item>>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let stage = env.close(upstream);
    let count = stage.count.or(S::COUNT);
    stage.counted(count).with_guard(env, |upstream| {
        race(vec![upstream, other.start(env)], Winner::Signal, env)
    })
}

pub(crate) fn hedge<P: Repeatable>(upstream: P, delay: Duration, env: Env<'_>) -> Erased<P::Item> {
    let kept = env.keep();
    env.close(upstream.again()).with_guard(env, |first| {
        let mut first = timed(first, env);
        let outcome = async move {
            let delay = Box::pin(sleep(kept.home.clone(), delay));
            match select(first.next(), delay).await {
                Either::Left((outcome, _)) => return outcome,
                Either::Right((Err(error), _)) => return Some(Err(error)),
                Either::Right((Ok(()), _)) => {}
            }
            let mut second = kept.get().start(upstream);
            match select(first.next(), second.next()).await.factor_first() {
                (Some(Err(error)), slower) => {
                    pass_over(&error);
                    slower.await
                }
                (outcome, _) => outcome,
            }
        };
        stream::once(outcome).filter_map(std::future::ready)
    })
}
