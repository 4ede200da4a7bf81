//! Marking the end of a batch whenever upstream has no value ready.

use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

use super::cut::{BySize, Cut};
use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::prefetch::Tended;
use crate::stage::{
    Consumer, Contained, Count, Env, Fed, Feed, Local, Next, PAUSED, Publisher, Stage, feed_one,
};

/// The recipe that cuts at a size, and at each pause.
#[derive(Clone, Debug)]
pub struct BySizeOrPause<P>(pub(crate) P, pub(crate) BySize);

impl<P: Publisher> Publisher for BySizeOrPause<P> {
    type Item = Cut<P::Item>;
    type Stream = Pausing<P::Stream, P::Item>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = self.0.subscribe(env).in_turn().counted(Count::Many);
        let stage = stage.with(|upstream| Box::pin(Contained::new(upstream)));
        Tended::stage(stage, env).with_passive(|upstream| Pausing {
            upstream,
            size: self.1,
            count: 0,
            error: Undelivered::default(),
        })
    }
}

#[pin_project]
#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Pausing<S, T> {
    #[pin]
    upstream: Tended<Pin<Box<Contained<S>>>, T>,
    size: BySize,
    count: usize,
    error: Undelivered,
}

impl<S: Feed<T> + Send + 'static, T: Send + 'static> Stream for Pausing<S, T> {
    type Item = Result<Cut<T>, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<Cut<T>>> {
        feed_one(|cut| self.poll_feed(cx, cut))
    }
}

impl<S: Feed<T> + Send + 'static, T: Send + 'static> Feed<Cut<T>> for Pausing<S, T> {
    #[inline]
    fn poll_feed<K: Consumer<Cut<T>>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        let mut this = self.project();
        let mut count = Local::new(this.count);
        loop {
            let mut marking = Marking(this.size, &mut count.value, consumer);
            match this.upstream.as_mut().poll_feed(cx, &mut marking) {
                Poll::Ready(Some(Ok(()))) => return PAUSED,
                // Which values an error finds in the batch is a matter of timing, so none is lost.
                Poll::Ready(Some(Err(error))) => this.error.add(error),
                Poll::Ready(None) => return Poll::Ready(this.error.take().map(Err)),
                Poll::Pending if count.value == 0 => return Poll::Pending,
                Poll::Pending => {
                    count.value = 0;
                    this.upstream.leave(cx);
                    // Polling upstream again would undo its yield.
                    let flow = consumer.consume(Cut::Here);
                    return if flow.is_break() {
                        PAUSED
                    } else {
                        Poll::Pending
                    };
                }
            }
            if consumer.consume(Cut::Here).is_break() {
                return PAUSED;
            }
        }
    }
}

/// Cuts by size, with its count, in front of a consumer.
struct Marking<'a, K>(&'a BySize, &'a mut usize, &'a mut K);

impl<T, K: Consumer<Cut<T>>> Consumer<T> for Marking<'_, K> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        self.2.consume(self.0.cut(self.1, value))
    }
}
