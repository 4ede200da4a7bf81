use std::convert::identity;
use std::task::Poll;
use std::time::Duration;

use tokio::time::Instant;

use super::in_stage::InStage;
use crate::hooks::Undelivered;
use crate::operator::call::Call;
use crate::operator::prefetch::Tended;
use crate::scheduler::Pacer;
use crate::stage::{Closed, Count, Env, Erased, Home, Publisher, Source};

/// A stale inner may always emit this many values. A yield counts as that many too.
const FEWEST_STEPS: usize = 256;
/// It goes on from there until it has emitted this many, or has taken this long.
const MOST_STEPS: usize = 65_536;
const LONGEST_REPRIEVE: Duration = Duration::from_millis(100);

/// How long an inner has kept a signal of upstream waiting. It may be endless, and always ready.
#[derive(Default)]
struct Reprieve {
    steps: usize,
    since: Option<Instant>,
}

impl Reprieve {
    fn spend(&mut self, steps: usize, home: &Home) {
        self.since.get_or_insert_with(|| home.now());
        self.steps += steps;
    }

    fn is_over(&self, home: &Home) -> bool {
        let is_late = |since| home.now() - since >= LONGEST_REPRIEVE;
        self.steps >= FEWEST_STEPS && (self.steps >= MOST_STEPS || self.since.is_some_and(is_late))
    }
}

/// A signal that upstream has ready as an inner starts waits until that inner has nothing ready,
/// as it would if both pushed, or has had its [`Reprieve`]. Any other signal switches at once.
pub(crate) fn switch_map<P, C, S>(upstream: P, mut make_inner: C, env: Env<'_>) -> Erased<S::Item>
where
    P: Publisher,
    C: Call<P::Item, Output = S>,
    S: Source,
{
    let (mut inner, mut is_new) = (Closed::ended(None), false);
    let mut reprieve = Reprieve::default();
    let mut queued: Option<Option<Result<P::Item, Undelivered>>> = None;
    let mut stage = upstream.subscribe(env.before_closure()).erase().in_turn();
    let inners = InStage::new(&mut stage, true, env);
    let stage = Tended::stage(stage.counted(Count::Many).with_closure(identity), env);
    let stage = stage.with(|upstream| {
        upstream.read_by(move |upstream, cx| {
            loop {
                let mut is_urgent = false;
                if queued.is_none()
                    && let Poll::Ready(next) = upstream.poll(cx)
                {
                    is_urgent = !is_new && next.is_some();
                    queued =
                        Some(next.map(|next| next.map_err(|error| Undelivered::new(Some(error)))));
                }
                is_new = false;
                if !is_urgent && !reprieve.is_over(&inners.env.home) {
                    Pacer::forget_yield();
                    match (inner.poll(cx), &queued) {
                        (next @ Poll::Ready(Some(_)), Some(Some(_))) => {
                            reprieve.spend(1, &inners.env.home);
                            return next;
                        }
                        (next @ Poll::Ready(Some(_)), _) => return next,
                        (Poll::Ready(None), Some(None)) => return Poll::Ready(None),
                        (_, None | Some(None)) => return Poll::Pending,
                        (Poll::Pending, _) if Pacer::has_yielded() => {
                            reprieve.spend(FEWEST_STEPS, &inners.env.home);
                            return Poll::Pending;
                        }
                        _ => {}
                    }
                }
                if let Some(value) = queued.take().flatten() {
                    inner.cancel();
                    let value = match value {
                        Ok(value) => value,
                        Err(mut error) => return Poll::Ready(error.take().map(Err)),
                    };
                    inner = inners.start(make_inner.call(value));
                    (is_new, reprieve) = (true, Reprieve::default());
                }
            }
        })
    });
    stage.erase()
}
