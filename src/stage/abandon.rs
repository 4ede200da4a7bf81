//! Ending an acquisition that nobody wants any more, without losing a resource that is on its way.
//!
//! Each of its stages goes on for as long as it has values, or waits for another stage, which may
//! be in a closure that is going to return the resource. Any other wait might never end, so there
//! the stage *gives up*. Its reader then hears nothing more from it, and no longer counts that as
//! waiting for a stage. So giving up spreads downstream, and cuts no running closure off.

use std::cell::Cell;
use std::fmt;
use std::task::{Context, Poll};

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::hop::Origin;
use super::{Closed, Next, polled};
use crate::scheduler::Waits;
use crate::{Error, ErrorKind};

thread_local! {
    static IS_WINDING_DOWN: Cell<bool> = const { Cell::new(false) };
}

/// The cause of the ending of a stage that has given up.
#[derive(Debug)]
struct GivenUp;

impl fmt::Display for GivenUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the resource is no longer wanted")
    }
}

impl std::error::Error for GivenUp {}

#[inline]
pub(super) fn has_given_up(ending: &Result<(), Error>) -> bool {
    let is_ours = |error: &Error| error.downcast_ref::<GivenUp>().is_some();
    matches!(ending, Err(error) if error.kind() == ErrorKind::Cancelled && is_ours(error))
}

/// Whether this thread is in [`wind_down`]. An operator that polls only the inputs that were woken
/// must then poll them all, to show which wait for a stage.
#[inline]
pub(crate) fn is_winding_down() -> bool {
    IS_WINDING_DOWN.get()
}

/// Polls a stage of an abandoned acquisition, and fails it if it gives up.
pub(crate) fn wind_down<T>(stream: &mut Closed<T>, cx: &mut Context<'_>) -> Poll<Next<T>> {
    // Twice, since the first poll may wait for a stage and then drop it.
    for _ in 0..2 {
        let (waits, outer) = (Waits::from_now(), IS_WINDING_DOWN.replace(true));
        let next = stream.poll(cx);
        IS_WINDING_DOWN.set(outer);
        if next.is_ready() {
            return next;
        }
        if !waits.any_for_a_stage() {
            stream.cancel();
            let cause = Error::new(GivenUp);
            let error = Error::caused_by(ErrorKind::Cancelled, "the reader has gone", cause);
            return Poll::Ready(Some(Err(error)));
        }
    }
    Poll::Pending
}

impl<T: Send + 'static> Origin<T> {
    /// Makes it wind down once it is `abandoned`.
    #[cold]
    pub(super) fn until(self, abandoned: CancellationToken) -> Self {
        match self {
            Self::Stream(mut stream, count) => {
                let mut abandoned = Box::pin(abandoned.cancelled_owned());
                let stream = polled(move |cx| match abandoned.poll_unpin(cx) {
                    Poll::Ready(()) => wind_down(&mut stream, cx),
                    Poll::Pending => stream.poll(cx),
                });
                Self::Stream(Closed::new(stream), count)
            }
            Self::Blocking(None) | Self::Errand(_) => self,
            Self::Blocking(Some(produce)) => Self::Blocking(Some(Box::new(|emitter| {
                emitter.stop_after(abandoned);
                produce(emitter)
            }))),
        }
    }
}
