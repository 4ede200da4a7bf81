//! The two halves of a flatten in one loop.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use super::join::Join;
use super::launch::{AnyInners, Launch};
use super::launched::Launched;
use crate::Error;
use crate::operator::prefetch::Tended;
use crate::stage::{Closed, Consumer, Contained, Count, Fed, Home, Next, PAUSED, Source, polled};

#[expect(missing_debug_implementations, reason = "users never see it")]
pub struct Together<I: Source> {
    pub(super) launch: Launch<I>,
    pub(super) join: Join<I::Item>,
}

impl<I: Source> Together<I> {
    #[inline(always)]
    fn poll<U: Stream<Item = Result<I, Error>> + ?Sized>(
        &mut self,
        mut inners: Pin<&mut U>,
        cx: &mut Context<'_>,
    ) -> Poll<Next<I::Item>> {
        self.join.poll(
            cx,
            #[inline(always)]
            |cx, bell| self.launch.poll(inners.as_mut(), cx, bell),
        )
    }

    /// The same, compiled once for each type of inner and not for each flatten of a chain.
    #[inline]
    pub(super) fn poll_any(
        &mut self,
        inners: Pin<&mut AnyInners<'_, I>>,
        cx: &mut Context<'_>,
    ) -> Poll<Next<I::Item>> {
        self.poll(inners, cx)
    }

    /// The whole flatten, for an upstream that must be tended.
    pub(super) fn tending(mut self: Box<Self>, inners: Closed<I>, home: Home) -> Closed<I::Item> {
        let inners = Tended::closed(inners, home);
        Closed::new(inners.read_by(move |inners, cx| self.poll(Pin::new(inners), cx)))
    }

    /// The same, where a failure of the launching half must not end the joining half.
    pub(super) fn tending_apart(self: Box<Self>, inners: Closed<I>, home: Home) -> Closed<I::Item> {
        let Self { launch, mut join } = *self;
        let inners = Tended::closed(inners, home);
        let mut launches = Contained::new(Launching { launch, inners });
        Closed::new(polled(move |cx| {
            let next = ready!(join.poll_apart(&mut launches, cx));
            if let (Some(Ok(_)), Some(mut launching)) = (&next, Pin::new(&mut launches).stream()) {
                launching.inners.leave(cx);
            }
            Poll::Ready(next)
        }))
    }

    /// Only in a concat do inners feed the consumer themselves. Elsewhere they are kept ahead of it.
    #[inline]
    pub(super) fn feed<U: Stream<Item = Result<I, Error>> + ?Sized>(
        &mut self,
        mut inners: Pin<&mut U>,
        cx: &mut Context<'_>,
        consumer: &mut impl Consumer<I::Item>,
    ) -> Fed {
        loop {
            if const { matches!(I::COUNT, Count::Many) } && self.join.is_between_turns() {
                match ready!(self.launch.feed(inners.as_mut(), cx, consumer)?) {
                    Some(Launched::Value(())) => return PAUSED,
                    Some(Launched::Inner(inner)) => self.join.add(inner, false),
                    None => return Poll::Ready(None),
                }
            }
            let Some(value) = ready!(self.poll(inners.as_mut(), cx)?) else {
                return Poll::Ready(None);
            };
            if consumer.consume(value).is_break() {
                return PAUSED;
            }
        }
    }
}

/// The launching half, with its upstream.
struct Launching<I: Source> {
    launch: Launch<I>,
    inners: Tended<Closed<I>, I>,
}

impl<I: Source> Unpin for Launching<I> {}

impl<I: Source> Stream for Launching<I> {
    type Item = Result<Launched<I::Item>, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { launch, inners } = self.get_mut();
        launch.poll(Pin::new(inners), cx, None)
    }
}
