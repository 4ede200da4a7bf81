use std::fmt;
use std::future::poll_fn;
use std::iter::FusedIterator;
use std::task::Poll;

use futures::FutureExt;
use tokio::task::coop::unconstrained;

use crate::Error;
use crate::scheduler::current::is_tokio_worker;
use crate::scheduler::park;
use crate::stage::{Home, Next, Pipeline, Running};

/// Blocks for the pipeline's first signal.
pub(crate) fn block<T, P>(pipeline: Pipeline<T, P>) -> Next<T> {
    if let Err(error) = check_thread() {
        return Some(Err(error));
    }
    next(&mut pipeline.start(Home::find_blocked()))
}

fn check_thread() -> Result<(), Error> {
    if is_tokio_worker() {
        return Err(Error::invalid(
            "cannot block a Tokio worker thread; use .await instead",
        ));
    }
    Ok(())
}

fn next<T>(running: &mut Running<T>) -> Next<T> {
    let mut next = poll_fn(|cx| -> Poll<Next<T>> { running.poll(cx) });
    // A value that is ready needs no waker to be made.
    let ready = unconstrained(&mut next).now_or_never();
    ready.unwrap_or_else(|| park::block_on(next))
}

/// The blocking iterator that [`Flux::to_iterable`](crate::Flux::to_iterable) gives.
///
/// Dropping it cancels the pipeline.
pub struct Iter<T> {
    start: Option<Box<dyn FnOnce() -> Running<T> + Send>>,
    running: Option<Running<T>>,
}

impl<T: Send + 'static> Iter<T> {
    pub(crate) fn new<P: Send + 'static>(pipeline: Pipeline<T, P>) -> Self {
        Self {
            start: Some(Box::new(|| pipeline.start(Home::find_blocked()))),
            running: None,
        }
    }
}

impl<T> Iterator for Iter<T> {
    type Item = Result<T, Error>;

    fn next(&mut self) -> Next<T> {
        if self.start.is_none() && self.running.is_none() {
            return None;
        }
        let signal = match check_thread() {
            Ok(()) => {
                if let Some(start) = self.start.take() {
                    self.running = Some(start());
                }
                self.running.as_mut().and_then(next)
            }
            Err(error) => Some(Err(error)),
        };
        if !matches!(signal, Some(Ok(_))) {
            (self.start, self.running) = (None, None);
        }
        signal
    }
}

impl<T> FusedIterator for Iter<T> {}

impl<T> fmt::Debug for Iter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter").finish_non_exhaustive()
    }
}
