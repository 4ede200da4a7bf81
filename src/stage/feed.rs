//! Pushing values downstream, for a reader that wants them all.
//!
//! A reducer or a subscriber hands its upstream a [`Consumer`], and the source runs the loop. That
//! is to polling as `Iterator::try_for_each` is to `next`: the closures run in the same order, but
//! the loop keeps its state in registers, and a guard is not called again until its upstream ends.

use std::any::Any;
use std::ops::ControlFlow::{self, Break};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

use futures::Stream;
use futures::future::Either;
use futures::stream::Pending;
use pin_project::pin_project;

use super::{Closed, Next};
use crate::Error;

/// How feeding stopped: with the ending, or with `Some(Ok(()))` if the consumer broke off.
pub(crate) type Fed = Poll<Next<()>>;

/// The consumer has broken off. The stream may be read further.
pub(crate) const PAUSED: Fed = Poll::Ready(Some(Ok(())));

/// The stream of a stage.
pub trait Feed<T>: Stream<Item = Result<T, Error>> {
    /// False if it is pending only to give way.
    const MAY_WAIT: bool = true;

    /// Gives `consumer` each value that is ready, until it breaks off.
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        pull(self, cx, consumer)
    }

    /// As [`Closed::new`], with less to compile.
    #[inline]
    fn into_closed(self) -> Closed<T>
    where
        Self: Sized + Send + 'static,
    {
        Closed::inline(Box::pin(self))
    }
}

/// Feeds `consumer` by polling for each value.
#[inline]
pub(crate) fn pull<T, S: Stream<Item = Result<T, Error>> + ?Sized>(
    mut stream: Pin<&mut S>,
    cx: &mut Context<'_>,
    consumer: &mut impl Consumer<T>,
) -> Fed {
    while let Some(value) = ready!(stream.as_mut().poll_next(cx)?) {
        if consumer.consume(value).is_break() {
            return PAUSED;
        }
    }
    Poll::Ready(None)
}

/// Polls for a value by letting `feed` give just one.
#[inline(always)]
pub(crate) fn feed_one<T>(feed: impl FnOnce(&mut Option<T>) -> Fed) -> Poll<Next<T>> {
    let mut value = None;
    let fed = ready!(feed(&mut value)?);
    Poll::Ready(fed.and(value).map(Ok))
}

/// Completes, after a `last` value if there is one. The stream must then go on to yield `None`.
#[inline]
pub(crate) fn feed_last<T>(last: Option<T>, consumer: &mut impl Consumer<T>) -> Fed {
    match last.map(|last| consumer.consume(last)) {
        Some(Break(())) => PAUSED,
        _ => Poll::Ready(None),
    }
}

/// A loop's state, moved to the stack until this is dropped.
///
/// Behind a pointer it would be stored and loaded again around each call of users' code.
pub(crate) struct Local<'a, S> {
    pub(crate) value: S,
    place: &'a mut S,
}

impl<'a, S: Default> Local<'a, S> {
    #[inline(always)]
    pub(crate) fn new(place: &'a mut S) -> Self {
        let value = mem::take(place);
        Self { value, place }
    }
}

impl<S> Drop for Local<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        mem::swap(self.place, &mut self.value);
    }
}

/// What is done with the values of a [`Feed`].
///
/// An operator wraps its consumer in a struct. With closures, type names would double at each one.
pub trait Consumer<T> {
    fn consume(&mut self, value: T) -> ControlFlow<()>;

    /// Lends this consumer to erased stages.
    #[inline]
    fn erased(&mut self, feed: &mut dyn FnMut(&mut Outlet<'_, T>) -> Fed) -> Fed
    where
        Self: Sized,
    {
        Outlet::lend(self, feed)
    }
}

/// Keeps one value, and breaks off.
impl<T> Consumer<T> for Option<T> {
    #[inline]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        *self = Some(value);
        Break(())
    }
}

/// An erased consumer, which never unwinds. Guards pass it on, so a value costs one virtual call
/// however many it crosses.
pub struct Outlet<'a, T> {
    shield: Shield<'a, dyn Consumer<T> + 'a>,
    /// How many values it has had.
    pub(crate) values: u64,
}

impl<T> Outlet<'_, T> {
    fn lend(
        consumer: &mut dyn Consumer<T>,
        feed: &mut dyn FnMut(&mut Outlet<'_, T>) -> Fed,
    ) -> Fed {
        let shield = Shield::new(consumer);
        let mut outlet = Outlet { shield, values: 0 };
        let fed = feed(&mut outlet);
        outlet.shield.lower();
        fed
    }
}

impl<T> Consumer<T> for Outlet<'_, T> {
    #[inline(always)]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        self.values += 1;
        self.shield.consume(value)
    }

    #[inline]
    fn erased(&mut self, feed: &mut dyn FnMut(&mut Outlet<'_, T>) -> Fed) -> Fed {
        feed(self)
    }
}

impl<T> fmt::Debug for Outlet<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Outlet")
    }
}

/// Holds a consumer's panic back until upstream has returned, which would take it for its own.
pub(super) struct Shield<'a, K: ?Sized> {
    consumer: &'a mut K,
    panic: Option<Box<dyn Any + Send>>,
}

impl<'a, K: ?Sized> Shield<'a, K> {
    #[inline]
    pub(super) fn new(consumer: &'a mut K) -> Self {
        let panic = None;
        Self { consumer, panic }
    }

    /// Lets the panic go on, if there was one.
    #[inline]
    pub(super) fn lower(self) {
        if let Some(panic) = self.panic {
            resume_unwind(panic);
        }
    }
}

impl<T, K: Consumer<T> + ?Sized> Consumer<T> for Shield<'_, K> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        catch_unwind(AssertUnwindSafe(|| self.consumer.consume(value))).unwrap_or_else(|panic| {
            self.panic = Some(panic);
            Break(())
        })
    }
}

/// Makes any stream a [`Feed`].
#[pin_project]
#[derive(Debug)]
pub(crate) struct Pulled<S>(#[pin] pub(crate) S);

impl<S: Stream> Stream for Pulled<S> {
    type Item = S::Item;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.project().0.poll_next(cx)
    }
}

impl<T, S: Stream<Item = Result<T, Error>>> Feed<T> for Pulled<S> {}

impl<T, S: Feed<T>> Feed<T> for Pin<Box<S>> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        self.get_mut().as_mut().poll_feed(cx, consumer)
    }
}

impl<T> Feed<T> for Pending<Result<T, Error>> {}

impl<T, A: Feed<T>, B: Feed<T>> Feed<T> for Either<A, B> {}
