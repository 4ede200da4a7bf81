use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{Count, Env, Feed, Next, Publisher, Stage};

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
        let mut this = self.project();
        loop {
            if let Some(items) = this.items {
                ready!(this.pacer.poll_step(cx));
                match items.next() {
                    Some(item) => return Poll::Ready(Some(Ok(item))),
                    None => *this.items = None,
                }
            }
            match this.upstream.as_mut().poll_next(cx)? {
                Poll::Ready(Some(items)) => *this.items = Some(items.into_iter()),
                Poll::Ready(None) => return Poll::Ready(None),
                Poll::Pending => {
                    this.pacer.rest();
                    return Poll::Pending;
                }
            }
        }
    }
}

impl<S, J: Iterator> Feed<J::Item> for Spreading<S, J> where
    Self: Stream<Item = Result<J::Item, Error>>
{
}
