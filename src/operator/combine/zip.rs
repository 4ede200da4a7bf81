use std::task::{Context, Poll, ready};

use futures::stream;

use crate::Error;
use crate::operator::prefetch::Input;
use crate::stage::{Closed, Count, Env, Erased, Next, Place, Publisher, Source, Stage};

/// An input and its next value, which is waiting for those of the others.
pub(super) struct Head<T> {
    pub(super) input: Input<T>,
    pub(super) value: Option<T>,
}

impl<T: Send + 'static> Head<T> {
    pub(super) fn new(input: Input<T>) -> Self {
        Self { input, value: None }
    }

    /// Looks for a value. Returns whether it has one, or still may.
    pub(super) fn advance(&mut self, cx: &mut Context<'_>) -> Result<bool, Error> {
        if self.value.is_none()
            && let Poll::Ready(next) = self.input.poll(cx)
        {
            self.value = next.transpose()?;
            return Ok(self.value.is_some());
        }
        Ok(true)
    }
}

/// Waits for a slow input, unless another is known to have failed.
pub(super) fn wait<T>(errors: impl IntoIterator<Item = Option<Error>>) -> Poll<Next<T>> {
    let first = errors.into_iter().flatten().next();
    first.map_or(Poll::Pending, |error| Poll::Ready(Some(Err(error))))
}

pub(crate) fn zip_with<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<(P::Item, S::Item)> {
    let stage = env.close(upstream);
    let count = stage.count;
    // Two Monos have both ended before their reader has anything to be busy with.
    let ahead = (count.or(S::COUNT) == Count::Many).then(|| env.home());
    stage.with_guard(env, |upstream| {
        let mut left = Head::new(Input::new(upstream, count, ahead.clone()));
        let mut right = Head::new(Input::new(other.start(env), S::COUNT, ahead));
        stream::poll_fn(move |cx| {
            ready!(left.input.read_ahead(cx));
            ready!(right.input.read_ahead(cx));
            // A side that has run out ends it, whatever has become of the other since the last pair.
            let left_goes_on = left.advance(cx);
            if matches!(left_goes_on, Ok(false)) {
                return Poll::Ready(None);
            }
            match (left_goes_on, right.advance(cx)) {
                (Err(late), Ok(false)) => {
                    crate::hooks::error_dropped(late);
                    return Poll::Ready(None);
                }
                (Err(first), Err(second)) => {
                    crate::hooks::error_dropped(second);
                    return Poll::Ready(Some(Err(first)));
                }
                (Err(error), _) | (_, Err(error)) => return Poll::Ready(Some(Err(error))),
                (_, Ok(false)) => return Poll::Ready(None),
                _ => {}
            }
            if left.value.is_none() || right.value.is_none() {
                return wait([left.input.take_error().or_else(|| right.input.take_error())]);
            }
            Poll::Ready(left.value.take().zip(right.value.take()).map(Ok))
        })
    })
}

pub(crate) fn zip_all<S: Source>(sources: Vec<S>, (): (), env: Env<'_>) -> Erased<Vec<S::Item>> {
    let mut heads: Vec<_> = sources
        .into_iter()
        .map(|source| Head::new(Input::start(source, env)))
        .collect();
    let rows = stream::poll_fn(move |cx| {
        for head in &mut heads {
            ready!(head.input.read_ahead(cx));
        }
        for head in &mut heads {
            if !head.advance(cx)? {
                return Poll::Ready(None);
            }
        }
        if heads.iter().any(|head| head.value.is_none()) {
            return wait(heads.iter_mut().map(|head| head.input.take_error()));
        }
        let row: Vec<_> = heads
            .iter_mut()
            .filter_map(|head| head.value.take())
            .collect();
        Poll::Ready((!row.is_empty()).then_some(Ok(row)))
    });
    Stage::guard(rows, Place::Unplaced, Count::Many, env)
}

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
    let mut left = Head::new(Input::start(left, env));
    let mut right = Head::new(Input::start(right, env));
    let answer = std::future::poll_fn(move |cx| {
        loop {
            ready!(left.input.read_ahead(cx));
            ready!(right.input.read_ahead(cx));
            let goes_on = (left.advance(cx)?, right.advance(cx)?);
            match (goes_on, &left.value, &right.value) {
                ((false, false), ..) => return Poll::Ready(Ok(true)),
                (_, Some(a), Some(b)) if is_equal(a, b) => (left.value, right.value) = (None, None),
                (_, Some(_), Some(_)) | ((false, _), _, Some(_)) | ((_, false), Some(_), _) => {
                    return Poll::Ready(Ok(false));
                }
                _ => return Poll::Pending,
            }
        }
    });
    Stage::guard(Closed::once(answer), Place::Unplaced, Count::One, env)
}
