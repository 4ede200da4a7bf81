//! Pairing the values of two sources whose spans of time overlap.

use std::collections::BTreeMap;
use std::future::ready;

use futures::future::Either;
use futures::{TryStreamExt, stream};

use crate::operator::batch::spans::{Span, Spans};
use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Env, Erased, Publisher, Source};

/// The span of a value from either source.
pub(crate) type EitherSpan<L, R> = Either<Span<L>, Span<R>>;

/// The spans of both sources, until neither has more to open.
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
    env.close(upstream)
        .counted(Count::Many)
        .with_guard(env, |upstream| {
            let mut left = Spans::new(upstream, left_end, env);
            let mut right = Spans::new(other.start(env), right_end, env);
            let left = stream::poll_fn(move |cx| left.poll(cx).map_ok(Either::Left));
            let right = stream::poll_fn(move |cx| right.poll(cx).map_ok(Either::Right));
            let mut sources = 2;
            stream::select(left, right).try_take_while(move |span| {
                sources -= u8::from(matches!(
                    span,
                    Either::Left(Span::NoMore) | Either::Right(Span::NoMore)
                ));
                ready(Ok(sources > 0))
            })
        })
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
        Span::NoMore => {}
    }
    Vec::new()
}
