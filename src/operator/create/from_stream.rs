use std::ops::ControlFlow::Break;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{Consumer, Content, Count, Env, Fed, Feed, Next, PAUSED, Publisher, Stage};

/// The recipe of `from_stream`.
#[derive(Clone, Debug)]
pub struct FromStream<S>(pub(crate) S);

impl<S: Stream<Item: Send + 'static> + Send + 'static> Publisher for FromStream<S> {
    type Item = S::Item;
    type Stream = Paced<S>;

    #[inline]
    fn subscribe(self, _: Env<'_>) -> Stage<Paced<S>> {
        let stream = Paced {
            stream: self.0,
            pacer: Pacer::default(),
        };
        Stage::source(stream, Content::UserCode, Count::Many)
    }
}

#[pin_project]
#[derive(Debug)]
pub struct Paced<S> {
    #[pin]
    stream: S,
    pacer: Pacer,
}

impl<S: Stream> Stream for Paced<S> {
    type Item = Result<S::Item, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<S::Item>> {
        let this = self.project();
        ready!(this.pacer.poll_step(cx));
        let next = this.stream.poll_next(cx);
        if next.is_pending() {
            this.pacer.rest();
        }
        next.map(|next| next.map(Ok))
    }
}

impl<S: Stream> Feed<S::Item> for Paced<S> {
    #[inline]
    fn poll_feed<K: Consumer<S::Item>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let this = self.project();
        let mut stream = this.stream;
        let fed = ready!(this.pacer.poll_steps(cx, |cx| {
            match stream.as_mut().poll_next(cx) {
                Poll::Ready(Some(value)) => consumer.consume(value).map_break(|()| PAUSED),
                Poll::Ready(None) => Break(Poll::Ready(None)),
                Poll::Pending => Break(Poll::Pending),
            }
        }));
        if fed.is_pending() {
            this.pacer.rest();
        }
        fed
    }
}
