use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::operator::call::Call;
use crate::stage::{Env, Next, Publisher, Stage};

/// The recipe of `map_async`.
#[derive(Clone, Debug)]
pub struct MapAsync<P, C> {
    pub(crate) upstream: P,
    pub(crate) call: C,
}

impl<P, C> Publisher for MapAsync<P, C>
where
    P: Publisher,
    C: Call<P::Item, Output: Future<Output: Send + 'static> + Send + 'static>,
{
    type Item = <C::Output as Future>::Output;
    type Stream = Awaiting<P::Stream, C, C::Output>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = self.upstream.subscribe(env.before_closure().read_by(None));
        stage.with_closure(|upstream| Awaiting {
            upstream,
            call: self.call,
            future: None,
        })
    }
}

#[pin_project]
#[derive(Debug)]
pub struct Awaiting<S, C, F> {
    #[pin]
    upstream: S,
    call: C,
    #[pin]
    future: Option<F>,
}

impl<S, T, C, F> Stream for Awaiting<S, C, F>
where
    S: Stream<Item = Result<T, Error>>,
    C: Call<T, Output = F>,
    F: Future,
{
    type Item = Result<F::Output, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<F::Output>> {
        let mut this = self.project();
        loop {
            if let Some(future) = this.future.as_mut().as_pin_mut() {
                let output = ready!(future.poll(cx));
                this.future.set(None);
                return Poll::Ready(Some(Ok(output)));
            }
            match ready!(this.upstream.as_mut().poll_next(cx)) {
                Some(value) => this.future.set(Some(this.call.call(value?))),
                None => return Poll::Ready(None),
            }
        }
    }
}
