use std::ops::ControlFlow::Break;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{Consumer, Content, Count, Env, Fed, Feed, Local, Next, Publisher, Stage};

/// The recipe of `from_iter`.
#[derive(Clone, Debug)]
pub struct FromIter<I>(pub(crate) I);

impl<I> Publisher for FromIter<I>
where
    I: IntoIterator<Item: Send + 'static, IntoIter: Send> + Send + 'static,
{
    type Item = I::Item;
    type Stream = Iterating<I, I::IntoIter>;

    #[inline]
    fn subscribe(self, _: Env<'_>) -> Stage<Self::Stream> {
        let stream = Iterating {
            values: Some(self.0),
            iterator: None,
            pacer: Pacer::default(),
        };
        Stage::source(stream, Content::UserCode, Count::Many)
    }
}

#[pin_project]
#[derive(Debug)]
pub struct Iterating<I, J> {
    /// `into_iter` is the user's code too, so it waits for the stage's thread.
    values: Option<I>,
    iterator: Option<J>,
    pacer: Pacer,
}

impl<I: IntoIterator> Stream for Iterating<I, I::IntoIter> {
    type Item = Result<I::Item, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<I::Item>> {
        let this = self.project();
        ready!(this.pacer.poll_step(cx));
        let iterator = this
            .iterator
            .get_or_insert_with(|| begin(this.values.take()));
        Poll::Ready(iterator.next().map(Ok))
    }
}

impl<I: IntoIterator> Feed<I::Item> for Iterating<I, I::IntoIter> {
    const MAY_WAIT: bool = false;

    #[inline]
    fn poll_feed<K: Consumer<I::Item>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let this = self.project();
        let mut iterator = Local::new(this.iterator);
        let iterator = (iterator.value).get_or_insert_with(|| begin(this.values.take()));
        feed_from(iterator, this.pacer, cx, consumer)
    }
}

/// Feeds the items of `iterator`, and gives way now and then.
#[inline(always)]
pub(crate) fn feed_from<I: Iterator>(
    iterator: &mut I,
    pacer: &mut Pacer,
    cx: &mut Context<'_>,
    consumer: &mut impl Consumer<I::Item>,
) -> Fed {
    let paused = pacer.poll_steps(cx, |_| match iterator.next() {
        Some(value) => consumer.consume(value).map_break(|()| true),
        None => Break(false),
    });
    paused.map(|paused| paused.then_some(Ok(())))
}

#[cold]
fn begin<I: IntoIterator>(values: Option<I>) -> I::IntoIter {
    values.expect("a panic has ended the stream").into_iter()
}
