//! Pairing values by position.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use super::head::{Head, all_go_on, wait};
use super::woken::Woken;
use crate::Error;
use crate::operator::prefetch::Input;
use crate::operator::share::Fork;
use crate::stage::{
    Consumer, Count, Env, Erased, Fed, Feed, Local, Next, PAUSED, Place, Publisher, Source, Stage,
    Typed, polled,
};

/// The recipe of `Flux::zip_with`.
#[derive(Clone, Debug)]
pub struct ZipWith<P, S>(pub(crate) P, pub(crate) S);

impl<P: Publisher, S: Source> Publisher for ZipWith<P, S> {
    type Item = (P::Item, S::Item);
    type Stream = Typed<Zipping<P::Item, S::Item>, Self::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let mut fork = Fork::default();
        let (left, of_left) = fork.input(|| Typed::close(self.0, env));
        let (right, of_right) = fork.input(|| Typed::start(self.1, env));
        let zipping = Zipping {
            left: Head::new((Input::typed(left.stream, left.count, env), of_left)),
            right: Head::new((Input::typed(right, S::COUNT, env), of_right)),
            spare: 0,
        };
        Typed::guard(zipping, left.place, left.count, env)
    }
}

#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Zipping<A, B> {
    left: Head<A>,
    right: Head<B>,
    /// How many more pairs need no reading ahead.
    spare: usize,
}

impl<A: Send + 'static, B: Send + 'static> Zipping<A, B> {
    /// Gives both heads a value. It says `false` if a side has run out.
    #[inline(never)]
    fn poll_heads(&mut self, cx: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        let Self { left, right, spare } = self;
        ready!(left.read_ahead(cx));
        ready!(right.read_ahead(cx));
        if !all_go_on([left.advance(), right.advance()])? {
            return Poll::Ready(Ok(false));
        }
        if left.value.is_none() || right.value.is_none() {
            return wait([left.input.take_error().or_else(|| right.input.take_error())]).map(Err);
        }
        *spare = left.input.spare().min(right.input.spare());
        Poll::Ready(Ok(true))
    }
}

impl<A, B> Unpin for Zipping<A, B> {}

impl<A: Send + 'static, B: Send + 'static> Stream for Zipping<A, B> {
    type Item = Result<(A, B), Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<(A, B)>> {
        let (left, right) = if self.spare > 0 {
            self.spare -= 1;
            (
                self.left.input.batch().pop(),
                self.right.input.batch().pop(),
            )
        } else if ready!(self.poll_heads(cx))? {
            (self.left.value.take(), self.right.value.take())
        } else {
            (None, None)
        };
        Poll::Ready(left.zip(right).map(Ok))
    }
}

impl<A: Send + 'static, B: Send + 'static> Feed<(A, B)> for Zipping<A, B> {
    #[inline]
    fn poll_feed<K: Consumer<(A, B)>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        while let Some(mut pair) = ready!(self.as_mut().poll_next(cx)?) {
            let Self {
                left, right, spare, ..
            } = &mut *self;
            let (mut left, mut right) = (
                Local::new(left.input.batch()),
                Local::new(right.input.batch()),
            );
            let mut spare = Local::new(spare);
            loop {
                if consumer.consume(pair).is_break() {
                    return PAUSED;
                }
                if spare.value == 0 {
                    break;
                }
                let Some(next) = left.value.pop().zip(right.value.pop()) else {
                    break;
                };
                (pair, spare.value) = (next, spare.value - 1);
            }
        }
        Poll::Ready(None)
    }
}

pub(crate) fn zip_all<S: Source>(sources: Vec<S>, (): (), env: Env<'_>) -> Erased<Vec<S::Item>> {
    let mut heads = Head::start_all(sources, env);
    // How many sides have a value, and the first that is known to fail after it.
    let (woken, mut filled, mut failed) = (Woken::new(heads.len()), 0, None);
    let rows = polled(move |cx| {
        let mut has_yielded = false;
        let sides = woken.take(cx).map(|(position, mut cx)| {
            let head = &mut heads[position];
            if head.read_ahead(&mut cx).is_pending() {
                has_yielded = true;
                woken.mark([position]);
                return Ok(true);
            }
            filled -= usize::from(head.value.is_some());
            let goes_on = head.advance();
            filled += usize::from(head.value.is_some());
            failed = failed.or(head.input.has_failed().then_some(position));
            goes_on
        });
        if !all_go_on(sides)? {
            return Poll::Ready(None);
        }
        if filled < heads.len() {
            let failed = failed.filter(|_| !has_yielded);
            return wait(failed.map(|position| heads[position].input.take_error()))
                .map(|error| Some(Err(error)));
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
