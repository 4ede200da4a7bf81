//! Pairing the values of two sources whose spans of time overlap.

use std::collections::BTreeMap;
use std::task::{Context, Poll};

use futures::future::Either;
use futures::stream;

use crate::operator::batch::spans::{EitherSpan, Span, Spans};
use crate::operator::prefetch::PREFETCH;
use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Env, Erased, Next, Publisher, Source};

/// The spans of both sources, until neither has more to open. They are followed in a task at home, so
/// that what overlaps does not depend on when the reader looks.
pub(crate) fn spans<P, S, F, G, A, B>(
    upstream: P,
    (other, left_end, right_end): (S, F, G),
    env: Env<'_>,
) -> Erased<EitherSpan<P::Item, S::Item>>
where
    P: Publisher,
    S: Source,
    F: FnMut(&P::Item) -> A + Send + 'static,
    G: FnMut(&S::Item) -> B + Send + 'static,
    A: Source,
    B: Source,
{
    let stage = env.close(upstream).counted(Count::Many);
    let stage = stage.with_guard(env, |upstream| {
        let mut left = Spans::new(upstream, left_end, env);
        let mut right = Spans::new(other.start(env), right_end, env);
        let mut opened = 0_usize;
        stream::poll_fn(move |cx| {
            // A span that has ended must not meet one that opens later.
            if let Some(id) = left.take_closed(cx)? {
                return Poll::Ready(Some(Ok(Either::Left(Span::Close(id)))));
            }
            if let Some(id) = right.take_closed(cx)? {
                return Poll::Ready(Some(Ok(Either::Right(Span::Close(id)))));
            }
            let mut open_left = |cx: &mut Context<'_>| left.poll_opening(cx).map_ok(Either::Left);
            let mut open_right =
                |cx: &mut Context<'_>| right.poll_opening(cx).map_ok(Either::Right);
            // A source that is always ready goes first only for a while.
            let next = if (opened / PREFETCH).is_multiple_of(2) {
                first_ready(&mut open_left, &mut open_right, cx)
            } else {
                first_ready(&mut open_right, &mut open_left, cx)
            };
            opened += usize::from(next.is_ready());
            next
        })
    });
    stage.run_ahead(env)
}

/// The next signal of `first`, or else of `second`. It completes when both have.
fn first_ready<T>(
    first: impl FnOnce(&mut Context<'_>) -> Poll<Next<T>>,
    second: impl FnOnce(&mut Context<'_>) -> Poll<Next<T>>,
    cx: &mut Context<'_>,
) -> Poll<Next<T>> {
    match first(cx) {
        Poll::Ready(None) => second(cx),
        Poll::Pending => match second(cx) {
            Poll::Ready(None) => Poll::Pending,
            next => next,
        },
        next => next,
    }
}

/// The step of `join`, which gives all the pairs of a value in one.
#[derive(Clone, Debug)]
pub struct Pairs;

impl<L: Clone + Send + 'static, R: Clone + Send + 'static> Step<EitherSpan<L, R>> for Pairs {
    type Output = Vec<(L, R)>;
    type State = (BTreeMap<u64, L>, BTreeMap<u64, R>);
    const HAS_CLOSURE: bool = false;

    fn next(
        &mut self,
        (lefts, rights): &mut Self::State,
        span: EitherSpan<L, R>,
    ) -> Flow<Vec<(L, R)>> {
        Flow::Emit(match span {
            Either::Left(span) => meet(span, lefts, rights, |left, right| (left, right)),
            Either::Right(span) => meet(span, rights, lefts, |right, left| (left, right)),
        })
    }
}

fn meet<A: Clone, B: Clone, U>(
    span: Span<A>,
    own: &mut BTreeMap<u64, A>,
    others: &BTreeMap<u64, B>,
    pair: fn(A, B) -> U,
) -> Vec<U> {
    match span {
        Span::Open(id, value) => {
            let value = own.entry(id).or_insert(value);
            return others
                .values()
                .map(|other| pair(value.clone(), other.clone()))
                .collect();
        }
        Span::Close(id) => drop(own.remove(&id)),
    }
    Vec::new()
}
