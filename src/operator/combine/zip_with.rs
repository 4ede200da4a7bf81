use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use crate::Error;
use crate::operator::prefetch::Input;
use crate::stage::{Closed, Count, Env, Next, Publisher, Source, Stage};

/// The recipe of `zip_with`.
#[derive(Clone, Debug)]
pub struct ZipWith<P, S> {
    pub(crate) upstream: P,
    pub(crate) other: S,
}

impl<P: Publisher, S: Source> Publisher for ZipWith<P, S> {
    type Item = (P::Item, S::Item);
    type Stream = Closed<Self::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = env.close(self.upstream);
        let count = stage.count;
        // Two Monos have both ended before their reader has anything to be busy with.
        let ahead = (count.or(S::COUNT) == Count::Many).then(|| env.home());
        stage.with_guard(env, |upstream| Zipping {
            left: Side::new(Input::new(upstream, count, ahead.clone())),
            right: Side::new(Input::new(self.other.start(env), S::COUNT, ahead)),
        })
    }
}

struct Zipping<A, B> {
    left: Side<A>,
    right: Side<B>,
}

struct Side<T> {
    input: Input<T>,
    unpaired: Option<T>,
}

impl<T: Send + 'static> Side<T> {
    fn new(input: Input<T>) -> Self {
        let unpaired = None;
        Self { input, unpaired }
    }

    /// Looks for a value to pair. Returns whether there may still be one.
    fn advance(&mut self, cx: &mut Context<'_>) -> Result<bool, Error> {
        if self.unpaired.is_none()
            && let Poll::Ready(next) = self.input.poll(cx)
        {
            self.unpaired = next.transpose()?;
            return Ok(self.unpaired.is_some());
        }
        Ok(true)
    }
}

impl<A, B> Unpin for Zipping<A, B> {}

impl<A: Send + 'static, B: Send + 'static> Stream for Zipping<A, B> {
    type Item = Result<(A, B), Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<(A, B)>> {
        let Self { left, right } = &mut *self;
        ready!(left.input.read_ahead(cx));
        ready!(right.input.read_ahead(cx));
        if !left.advance(cx)? || !right.advance(cx)? {
            return Poll::Ready(None);
        }
        if left.unpaired.is_none() || right.unpaired.is_none() {
            let error = left.input.take_error().or_else(|| right.input.take_error());
            return error.map_or(Poll::Pending, |error| Poll::Ready(Some(Err(error))));
        }
        Poll::Ready(left.unpaired.take().zip(right.unpaired.take()).map(Ok))
    }
}
