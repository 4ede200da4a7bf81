use std::ops::ControlFlow::{Break, Continue};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{
    Consumer, Count, Env, Fed, Feed, Local, Next, PAUSED, Publisher, Stage, feed_one,
};

/// The recipe that emits the items of each value of `P`.
#[derive(Clone, Debug)]
pub struct Spread<P>(pub(crate) P);

impl<P, I> Publisher for Spread<P>
where
    P: Publisher<Item = I>,
    I: IntoIterator<Item: Send + 'static, IntoIter: Send + 'static>,
{
    type Item = I::Item;
    type Stream = Spreading<P::Stream, I::IntoIter>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = self.0.subscribe(env.before_closure().read_by(None));
        stage
            .counted(Count::Many)
            .with_closure(|upstream| Spreading {
                upstream,
                items: None,
                pacer: Pacer::default(),
            })
    }
}

#[pin_project]
#[derive(Debug)]
pub struct Spreading<S, J> {
    #[pin]
    upstream: S,
    items: Option<J>,
    pacer: Pacer,
}

impl<S: Stream<Item = Result<I, Error>>, I: IntoIterator> Stream for Spreading<S, I::IntoIter> {
    type Item = Result<I::Item, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<I::Item>> {
        let this = self.project();
        feed_one(|item| spread(this.upstream, this.items, this.pacer, cx, item))
    }
}

impl<S: Stream<Item = Result<I, Error>>, I: IntoIterator> Feed<I::Item>
    for Spreading<S, I::IntoIter>
{
    #[inline]
    fn poll_feed<K: Consumer<I::Item>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let this = self.project();
        let (mut items, mut pacer) = (Local::new(this.items), Local::new(this.pacer));
        spread(
            this.upstream,
            &mut items.value,
            &mut pacer.value,
            cx,
            consumer,
        )
    }
}

/// Feeds what is left of `items`, and then the items of each value of `upstream`.
#[inline(always)]
fn spread<I: IntoIterator>(
    mut upstream: Pin<&mut impl Stream<Item = Result<I, Error>>>,
    items: &mut Option<I::IntoIter>,
    pacer: &mut Pacer,
    cx: &mut Context<'_>,
    consumer: &mut impl Consumer<I::Item>,
) -> Fed {
    loop {
        while let Some(iterator) = items {
            ready!(pacer.poll_step(cx));
            match iterator.next().map(|item| consumer.consume(item)) {
                Some(Continue(())) => {}
                Some(Break(())) => return PAUSED,
                None => *items = None,
            }
        }
        match upstream.as_mut().poll_next(cx)? {
            Poll::Ready(Some(values)) => *items = Some(values.into_iter()),
            Poll::Ready(None) => return Poll::Ready(None),
            Poll::Pending => {
                pacer.rest();
                return Poll::Pending;
            }
        }
    }
}
