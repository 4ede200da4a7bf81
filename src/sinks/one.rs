use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{EmitError, Refusal};
use crate::operator::share::Hub;
use crate::sync::AtomicBool;
use crate::{BoxError, Error, ErrorKind};

/// The sender of [`sinks::one`](super::one). The first outcome from any clone counts.
///
/// If every clone is dropped without one, the Mono fails with `Disposed`.
pub struct OneSink<T>(Arc<Shared<T>>);

struct Shared<T> {
    hub: Arc<Hub<T>>,
    claimed: AtomicBool,
}

impl<T> OneSink<T> {
    pub(super) fn new(hub: Arc<Hub<T>>) -> Self {
        Self(Arc::new(Shared {
            hub,
            claimed: AtomicBool::new(false),
        }))
    }

    /// Gives the Mono its value, or hands that back if it has an outcome.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, first) = sinks::one();
    /// sink.try_emit_value(1)?;
    /// assert_eq!(sink.try_emit_value(2).unwrap_err().value, 2);
    /// assert_eq!(first.await?, 1);
    /// # Ok(()) }
    /// ```
    #[doc(alias("tryEmitValue", "emitValue", "tryEmitEmpty", "emitEmpty"))]
    pub fn try_emit_value(&self, value: T) -> Result<(), EmitError<T>> {
        self.0.hub.finish_with(self.claim(value)?);
        Ok(())
    }

    /// Fails the Mono, or hands the error back if it has an outcome.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, ready) = sinks::one::<()>();
    /// sink.try_emit_error("cannot start")?;
    /// assert_eq!(ready.await.unwrap_err().to_string(), "cannot start");
    /// # Ok(()) }
    /// ```
    #[doc(alias("tryEmitError", "emitError"))]
    pub fn try_emit_error(
        &self,
        error: impl Into<BoxError> + 'static,
    ) -> Result<(), EmitError<Error>> {
        let _ = self.0.hub.try_end(Err(self.claim(Error::new(error))?));
        Ok(())
    }

    /// Says how many subscribers are waiting.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// let (sink, _ready) = sinks::one::<()>();
    /// assert_eq!(sink.current_subscriber_count(), 0);
    /// ```
    #[doc(alias = "currentSubscriberCount")]
    pub fn current_subscriber_count(&self) -> usize {
        self.0.hub.readers()
    }

    fn claim<U>(&self, outcome: U) -> Result<U, EmitError<U>> {
        if self.0.claimed.swap(true, Relaxed) {
            return Err(Refusal::Terminated.of(outcome));
        }
        Ok(outcome)
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        self.hub.cut_short(Error::of(
            ErrorKind::Disposed,
            "the sink was dropped before it gave an outcome",
        ));
    }
}

impl<T> Clone for OneSink<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for OneSink<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OneSink").finish_non_exhaustive()
    }
}
