//! Comparing two sources.

use std::task::{Poll, ready};

use super::head::{Head, wait};
use crate::operator::share::Fork;
use crate::stage::{Closed, Count, Env, Erased, Place, Source, Stage};

/// Says whether two sources have the same values, and stops at the first difference.
pub(crate) fn sequence_equal<A, B, F>(
    (left, right): (A, B),
    mut is_equal: F,
    env: Env<'_>,
) -> Erased<bool>
where
    A: Source,
    B: Source,
    F: FnMut(&A::Item, &B::Item) -> bool + Send + 'static,
{
    let mut fork = Fork::default();
    let mut left = Head::start(left, &mut fork, env);
    let mut right = Head::start(right, &mut fork, env);
    let answer = std::future::poll_fn(move |cx| {
        loop {
            ready!(left.read_ahead(cx));
            ready!(right.read_ahead(cx));
            let goes_on = (left.advance()?, right.advance()?);
            match (goes_on, &left.value, &right.value) {
                ((false, false), ..) => return Poll::Ready(Ok(true)),
                (_, Some(a), Some(b)) if is_equal(a, b) => (left.value, right.value) = (None, None),
                (_, Some(_), Some(_)) | ((false, _), _, Some(_)) | ((_, false), Some(_), _) => {
                    return Poll::Ready(Ok(false));
                }
                _ => {
                    let error = left.input.take_error().or_else(|| right.input.take_error());
                    return wait([error]).map(Err);
                }
            }
        }
    });
    Stage::guard(Closed::once(answer), Place::Unplaced, Count::One, env)
}
