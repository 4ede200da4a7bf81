use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use crate::stage::{Closed, Count, Env, Next, Publisher, Stage};
use crate::{Error, hooks};

/// How a subscription ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SignalType {
    /// A Flux completed, or a Mono gave its value.
    Complete,
    /// It failed.
    Error,
    /// Its reader left first.
    Cancel,
}

/// The recipe of `do_finally`.
#[derive(Clone, Debug)]
pub struct DoFinally<P, F> {
    pub(crate) upstream: P,
    pub(crate) callback: F,
    /// `One` for a Mono, which ends with its value. A Flux of one value ends after it.
    pub(crate) count: Count,
}

impl<P: Publisher, F: FnOnce(SignalType) + Send + 'static> Publisher for DoFinally<P, F> {
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let count = self.count;
        let stage = env.close(self.upstream).counted(count);
        stage.with_guard(env, |upstream| Finally {
            upstream,
            count,
            callback: Some(self.callback),
        })
    }
}

struct Finally<T, F: FnOnce(SignalType)> {
    upstream: Closed<T>,
    count: Count,
    callback: Option<F>,
}

impl<T, F: FnOnce(SignalType)> Finally<T, F> {
    fn end(&mut self, signal: SignalType) {
        self.upstream.cancel();
        if let Some(callback) = self.callback.take() {
            callback(signal);
        }
    }
}

impl<T, F: FnOnce(SignalType)> Unpin for Finally<T, F> {}

impl<T, F: FnOnce(SignalType)> Stream for Finally<T, F> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let next = ready!(self.upstream.poll(cx));
        match next {
            Some(Ok(_)) if self.count == Count::Many => {}
            Some(Ok(_)) | None => self.end(SignalType::Complete),
            // There is one ending, and the first error keeps it.
            Some(Err(_)) => hooks::contain(|| self.end(SignalType::Error)),
        }
        Poll::Ready(next)
    }
}

impl<T, F: FnOnce(SignalType)> Drop for Finally<T, F> {
    fn drop(&mut self) {
        hooks::contain(|| self.end(SignalType::Cancel));
    }
}
