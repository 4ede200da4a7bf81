//! Stretches of time, each opened by a value and closed by a source that is made from it.

use std::future::poll_fn;
use std::task::{Context, Poll, ready};

use futures::StreamExt;
use futures::future::{BoxFuture, Either};
use futures::stream::FuturesUnordered;

use crate::Error;
use crate::operator::prefetch::{Tended, Trigger};
use crate::stage::{Closed, Env, Next, OwnedEnv, Source};

#[derive(Debug)]
pub enum Span<T> {
    Open(u64, T),
    Close(u64),
}

/// The span of a value from either source of a join.
pub(crate) type EitherSpan<L, R> = Either<Span<L>, Span<R>>;

pub(crate) struct Spans<T, F> {
    openings: Tended<Closed<T>, T>,
    closing: F,
    open: FuturesUnordered<BoxFuture<'static, Result<u64, Error>>>,
    next_id: u64,
    env: OwnedEnv,
}

impl<T: Send + 'static, F: FnMut(&T) -> E, E: Source> Spans<T, F> {
    pub(crate) fn new(openings: Closed<T>, closing: F, env: Env<'_>) -> Self {
        Self {
            openings: Tended::closed(openings, env.home()),
            closing,
            open: FuturesUnordered::new(),
            next_id: 0,
            env: env.keep_for_inners(),
        }
    }

    pub(crate) fn are_all_closed(&self) -> bool {
        self.open.is_empty()
    }

    /// A span that has closed. If there is none, `cx` is woken when there may be.
    pub(crate) fn take_closed(&mut self, cx: &mut Context<'_>) -> Result<Option<u64>, Error> {
        match self.open.poll_next_unpin(cx) {
            Poll::Ready(closed) => closed.transpose(),
            Poll::Pending => Ok(None),
        }
    }

    /// The next span to open. It ends when no more will.
    pub(crate) fn poll_opening(&mut self, cx: &mut Context<'_>) -> Poll<Next<Span<T>>> {
        let Some(value) = ready!(self.openings.watch(cx)?) else {
            return Poll::Ready(None);
        };
        let (id, mut end) = (self.next_id, Trigger::of((self.closing)(&value), &self.env));
        self.next_id += 1;
        let close = move |first: Next<()>| first.transpose().map(|_| id);
        self.open
            .push(Box::pin(poll_fn(move |cx| end.watch(cx).map(close))));
        Poll::Ready(Some(Ok(Span::Open(id, value))))
    }
}
