//! A flatten whose inners cannot wait, which makes it much like `map`.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use futures::Stream;

use crate::Error;
use crate::stage::{Env, Next, Source};

/// Gives the first signal that any of the [instant](Source::IS_INSTANT) `inners` has.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn poll<I: Source>(
    mut inners: Pin<&mut impl Stream<Item = Result<I, Error>>>,
    cx: &mut Context<'_>,
) -> Poll<Next<I::Item>> {
    loop {
        let next = match ready!(inners.as_mut().poll_next(cx)) {
            Some(Ok(inner)) => read(inner, cx),
            Some(Err(error)) => Some(Err(error)),
            None => return Poll::Ready(None),
        };
        if let Some(signal) = next {
            return Poll::Ready(Some(signal));
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn read<I: Source>(inner: I, cx: &mut Context<'_>) -> Next<I::Item> {
    let next = match inner.open(Env::new(None)) {
        Ok(stage) => pin!(stage.into_stream()).poll_next(cx),
        Err(mut closed) => closed.poll(cx),
    };
    match next {
        Poll::Ready(next) => next,
        Poll::Pending => unreachable!("the inner is instant"),
    }
}
