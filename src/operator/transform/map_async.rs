use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::operator::call::Call;
use crate::stage::{Consumer, Env, Fed, Feed, Next, PAUSED, Publisher, Stage};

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
        if this.future.is_none() {
            let Some(value) = ready!(this.upstream.poll_next(cx)?) else {
                return Poll::Ready(None);
            };
            this.future.set(Some(this.call.call(value)));
        }
        take_output(this.future, cx).map(|output| output.map(Ok))
    }
}

impl<S, T, C, F> Feed<F::Output> for Awaiting<S, C, F>
where
    S: Feed<T> + Stream<Item = Result<T, Error>>,
    C: Call<T, Output = F>,
    F: Future,
{
    #[inline]
    fn poll_feed<K: Consumer<F::Output>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let mut this = self.project();
        let output = ready!(take_output(this.future.as_mut(), cx));
        if output.is_some_and(|output| consumer.consume(output).is_break()) {
            return PAUSED;
        }
        let mut through = Through {
            call: this.call,
            future: this.future,
            waker: cx.waker(),
            consumer,
        };
        let fed = this.upstream.poll_feed(cx, &mut through);
        if through.future.is_some() {
            Poll::Pending
        } else {
            fed
        }
    }
}

/// Polls `future`, if there is one, and drops it when it is ready.
#[inline]
fn take_output<F: Future>(
    mut future: Pin<&mut Option<F>>,
    cx: &mut Context<'_>,
) -> Poll<Option<F::Output>> {
    let Some(running) = future.as_mut().as_pin_mut() else {
        return Poll::Ready(None);
    };
    let output = ready!(running.poll(cx));
    future.set(None);
    Poll::Ready(Some(output))
}

/// Also breaks off at a future that has to wait.
struct Through<'a, C, F, K> {
    call: &'a mut C,
    future: Pin<&'a mut Option<F>>,
    waker: &'a Waker,
    consumer: &'a mut K,
}

impl<T, C: Call<T, Output = F>, F: Future, K: Consumer<F::Output>> Consumer<T>
    for Through<'_, C, F, K>
{
    #[inline]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        self.future.set(Some(self.call.call(value)));
        match take_output(self.future.as_mut(), &mut Context::from_waker(self.waker)) {
            Poll::Ready(Some(output)) => self.consumer.consume(output),
            _ => ControlFlow::Break(()),
        }
    }
}
