use std::mem;
use std::task::{Context, Poll};

use tower_layer::Layer;
use tower_service::Service;

use crate::operator::threads::SubscribeOn;
use crate::stage::Target;
use crate::{BoxError, Error, Mono, MonoOnce, Scheduler};

/// Runs each `call` of a service, and the future that it returns, on a scheduler.
///
/// A request that is waiting holds no thread, and one that is dropped while it is queued never
/// starts. So the scheduler bounds the requests that are running or yet to start, and not those that
/// are waiting for I/O. `poll_ready` stays with the caller, and a response body with its reader.
///
/// The error is our [`Error`]: `Rejected` if the scheduler is full, `Disposed` if it is shut down,
/// `Panicked` if the service panics, or the service's own, which [`Error::downcast_ref`] finds.
#[derive(Clone, Debug)]
pub struct ScheduleLayer {
    target: Target,
}

impl ScheduleLayer {
    /// A layer whose services all run on `scheduler`.
    #[track_caller]
    pub fn new(scheduler: impl Into<Scheduler>) -> Self {
        let target = Target::new(scheduler);
        Self { target }
    }
}

impl<S> Layer<S> for ScheduleLayer {
    type Service = ScheduleService<S>;

    fn layer(&self, inner: S) -> ScheduleService<S> {
        let target = self.target.clone();
        ScheduleService { inner, target }
    }
}

/// The service that [`ScheduleLayer`] makes.
#[derive(Clone, Debug)]
pub struct ScheduleService<S> {
    inner: S,
    target: Target,
}

impl<S, R> Service<R> for ScheduleService<S>
where
    S: Service<R> + Clone + Send + 'static,
    S::Future: Send + 'static,
    S::Response: Send + 'static,
    S::Error: Into<BoxError> + Send + 'static,
    R: Send + 'static,
{
    type Response = S::Response;
    type Error = Error;
    type Future = MonoOnce<S::Response>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.inner.poll_ready(cx).map_err(Error::new)
    }

    fn call(&mut self, request: R) -> Self::Future {
        // A clone is not ready, so the one that was polled goes with the request.
        let fresh = self.inner.clone();
        let mut ready = mem::replace(&mut self.inner, fresh);
        let target = self.target.clone();
        Mono::from_async(move || ready.call(request))
            .lift(|upstream| SubscribeOn { upstream, target })
            .boxed_once()
    }
}
