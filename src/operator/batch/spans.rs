//! Stretches of time, each opened by a value and closed by a source that is made from it.

use std::task::{Context, Poll, ready};

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;

use crate::Error;
use crate::stage::{Closed, Env, Next, OwnedEnv, Source};

#[derive(Debug)]
pub enum Span<T> {
    Open(u64, T),
    Close(u64),
    /// No other span will open.
    NoMore,
}

pub(crate) struct Spans<T, F> {
    /// `None` once it has completed.
    openings: Option<Closed<T>>,
    closing: F,
    open: FuturesUnordered<BoxFuture<'static, Result<u64, Error>>>,
    next_id: u64,
    env: OwnedEnv,
}

impl<T, F: FnMut(&T) -> E, E: Source> Spans<T, F> {
    pub(crate) fn new(openings: Closed<T>, closing: F, env: Env<'_>) -> Self {
        Self {
            openings: Some(openings),
            closing,
            open: FuturesUnordered::new(),
            next_id: 0,
            env: env.keep_for_inners(),
        }
    }

    /// It ends when the last span has closed.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<Span<T>>> {
        let openings = match (
            self.open.poll_next_unpin(cx).map_ok(Span::Close),
            &mut self.openings,
        ) {
            (Poll::Pending | Poll::Ready(None), Some(openings)) => openings,
            (closed, _) => return closed,
        };
        let Some(value) = ready!(openings.poll(cx)?) else {
            self.openings = None;
            return Poll::Ready(Some(Ok(Span::NoMore)));
        };
        let (id, mut end) = (self.next_id, (self.closing)(&value).start(self.env.get()));
        self.next_id += 1;
        self.open.push(Box::pin(
            async move { end.next().await.transpose().map(|_| id) },
        ));
        Poll::Ready(Some(Ok(Span::Open(id, value))))
    }
}
