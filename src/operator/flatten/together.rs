//! The two halves of a flatten in one loop.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;

use super::join::Join;
use super::launch::{AnyInners, Launch};
use super::launched::Launched;
use crate::Error;
use crate::operator::prefetch::Tended;
use crate::stage::{Closed, Consumer, Count, Fed, Home, Next, PAUSED, Source};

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
