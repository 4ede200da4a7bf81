use std::task::{Context, Poll, ready};

use super::woken::Woken;
use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::prefetch::Input;
use crate::operator::share::Fork;
use crate::stage::{Closed, Count, Env, Erased, Next, Place, Publisher, Source, Stage, polled};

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
    #[inline]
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

/// Whether there may be another row, given what [`Head::advance`] says of each side. A side that has
/// run out ends it, whatever has become of the others since the last row.
fn all_go_on(sides: impl IntoIterator<Item = Result<bool, Error>>) -> Result<bool, Error> {
    let (mut go_on, mut error) = (true, Undelivered::default());
    for side in sides {
        match side {
            Ok(goes_on) => go_on &= goes_on,
            Err(failure) => error.add(failure),
        }
    }
    if !go_on {
        return Ok(false);
    }
    error.take().map_or(Ok(true), Err)
}

pub(crate) fn zip_with<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<(P::Item, S::Item)> {
    let mut fork = Fork::default();
    let stage = fork.input(0, || env.close(upstream));
    let count = stage.count;
    // Two Monos have both ended before their reader has anything to be busy with.
    let ahead = (count.or(S::COUNT) == Count::Many).then(|| env.home());
    stage.with_guard(env, |upstream| {
        let mut left = Head::new(Input::new(upstream, count, ahead.clone()));
        let other = fork.input(1, || other.start(env));
        let mut right = Head::new(Input::new(other, S::COUNT, ahead));
        polled(move |cx| {
            ready!(left.input.read_ahead(cx));
            ready!(right.input.read_ahead(cx));
            let sides = [left.advance(cx), right.advance(cx)];
            if !matches!(sides, [Ok(true), Ok(true)]) && !all_go_on(sides)? {
                return Poll::Ready(None);
            }
            fork.awaits([left.value.is_none(), right.value.is_none()]);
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
    // How many sides have a value, and the first that is known to fail after it.
    let (woken, mut filled, mut failed) = (Woken::new(heads.len()), 0, None);
    let rows = polled(move |cx| {
        let mut has_yielded = false;
        let sides = woken.take(cx).map(|(position, mut cx)| {
            let head = &mut heads[position];
            if head.input.read_ahead(&mut cx).is_pending() {
                has_yielded = true;
                woken.mark([position]);
                return Ok(true);
            }
            filled -= usize::from(head.value.is_some());
            let goes_on = head.advance(&mut cx);
            filled += usize::from(head.value.is_some());
            failed = failed.or(head.input.has_failed().then_some(position));
            goes_on
        });
        if !all_go_on(sides)? {
            return Poll::Ready(None);
        }
        if filled < heads.len() {
            let failed = failed.filter(|_| !has_yielded);
            return wait(failed.map(|position| heads[position].input.take_error()));
        }
        filled = 0;
        woken.mark(0..heads.len());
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
                _ => {
                    let error = left.input.take_error().or_else(|| right.input.take_error());
                    return error.map_or(Poll::Pending, |error| Poll::Ready(Err(error)));
                }
            }
        }
    });
    Stage::guard(Closed::once(answer), Place::Unplaced, Count::One, env)
}
