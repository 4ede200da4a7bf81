use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use futures::future::BoxFuture;
use sync_wrapper::SyncWrapper;
use tokio::task::coop;

use super::{EmitError, Refusal};
use crate::error::is_unwinding;
use crate::operator::queue::{Offered, Writer};
use crate::operator::share::{Hub, Offer};
use crate::scheduler::current::is_tokio_worker;
use crate::scheduler::{Unmet, suspend_until};
use crate::{BoxError, Error, ErrorKind};

/// The sender of a sink with many values. Clone it for each producer, or share it by reference.
///
/// Each producer's values keep their order. Dropping the last clone completes the Flux, unless a
/// clone was dropped by a panic, or by a [`forward`](crate::Flux::forward) that failed: it then fails
/// with `Disposed`. A panic in a pipeline drops every closure that its error passes, up to an operator
/// that handles it. A sink is a [`futures::Sink`], and closing it as one is the same as dropping it.
pub struct Sink<T> {
    /// `None` once it has been closed as a `futures::Sink`.
    shared: Option<Arc<Shared<T>>>,
    /// A value that `start_send` found no room for.
    sending: SyncWrapper<Option<BoxFuture<'static, Result<(), Error>>>>,
}

struct Shared<T> {
    channel: Channel<T>,
    has_failed: AtomicBool,
}

enum Channel<T> {
    Queue(Writer<T>),
    Hub(Arc<Hub<T>>),
}

impl<T> Sink<T> {
    pub(super) fn to_queue(writer: Writer<T>) -> Self {
        Self::new(Channel::Queue(writer))
    }

    pub(super) fn to_hub(hub: Arc<Hub<T>>) -> Self {
        Self::new(Channel::Hub(hub))
    }

    fn new(channel: Channel<T>) -> Self {
        let shared = Some(Arc::new(Shared {
            channel,
            has_failed: AtomicBool::new(false),
        }));
        Self {
            shared,
            sending: SyncWrapper::new(None),
        }
    }

    /// Ends a sink whose settings were refused. Its Flux has the error already.
    pub(super) fn refuse(&self, error: Error) {
        if let Some(Channel::Hub(hub)) = self.channel() {
            hub.cut_short(error);
        }
    }

    #[inline]
    fn channel(&self) -> Option<&Channel<T>> {
        self.shared.as_ref().map(|shared| &shared.channel)
    }

    /// Sends `value` if that needs no wait, and otherwise hands it back with the reason.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// let (sink, _jobs) = sinks::unicast(1);
    /// sink.try_emit_next(1)?;
    /// let refused = sink.try_emit_next(2).unwrap_err();
    /// assert_eq!((refused.value, refused.reason), (2, sinks::Refusal::Full));
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias("tryEmitNext", "try_send"))]
    #[inline]
    pub fn try_emit_next(&self, value: T) -> Result<(), EmitError<T>> {
        Err(match self.channel() {
            Some(Channel::Queue(queue)) => match queue.offer(value) {
                Offered::Awaited | Offered::Queued => return Ok(()),
                Offered::Full(value) => Refusal::Full.of(value),
                Offered::Closed(value) => self.why_closed().of(value),
            },
            Some(Channel::Hub(hub)) => match hub.offer(value) {
                Offer::Taken => return Ok(()),
                Offer::Full(value) => Refusal::Full.of(value),
                Offer::NoReader(value) => Refusal::NoSubscriber.of(value),
                Offer::Closed(value) => self.why_closed().of(value),
            },
            None => Refusal::Terminated.of(value),
        })
    }

    /// Sends `value` as soon as there is room. It is handed back if the sink has closed.
    ///
    /// # Cancel safety
    ///
    /// If the future is dropped before it is ready, `value` is dropped unsent.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, jobs) = sinks::unicast(1);
    /// sink.send(7).await?;
    /// assert_eq!(jobs.first().await?, Some(7));
    /// assert_eq!(sink.send(8).await.unwrap_err().reason, sinks::Refusal::Cancelled);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "emitNext")]
    #[inline]
    pub async fn send(&self, mut value: T) -> Result<(), EmitError<T>> {
        coop::consume_budget().await;
        loop {
            let Some((unsent, channel)) = self.send_unless_full(value)? else {
                return Ok(());
            };
            value = unsent;
            channel.room().await;
        }
    }

    /// As [`send`](Self::send), and blocks this thread to wait. It is refused on a Tokio worker.
    ///
    /// A job lends its place in the pool while it waits, and counts among the pool's producers, as
    /// [`Flux::blocking`](crate::Flux::blocking) does. When those are as many as its threads, a job
    /// keeps its place, and one that would keep the last is refused with
    /// [`WouldDeadlock`](Refusal::WouldDeadlock) rather than leave the pool stuck.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, jobs) = sinks::unicast(4);
    /// std::thread::spawn(move || (1..=100).try_for_each(|n| sink.blocking_send(n)));
    /// assert_eq!(jobs.count().await?, 100);
    /// # Ok(()) }
    /// ```
    pub fn blocking_send(&self, mut value: T) -> Result<(), EmitError<T>> {
        if is_tokio_worker() {
            return Err(Refusal::CannotBlock.of(value));
        }
        while let Some((unsent, channel)) = self.send_unless_full(value)? {
            value = match suspend_until(channel.room()) {
                Ok(()) => unsent,
                Err(Unmet::Stopped) => return Err(Refusal::Interrupted.of(unsent)),
                Err(Unmet::Standstill) => return Err(Refusal::WouldDeadlock.of(unsent)),
            };
        }
        Ok(())
    }

    /// Hands `value` back, with the channel to wait for, if there is no room.
    #[inline]
    fn send_unless_full(&self, value: T) -> Result<Option<(T, &Channel<T>)>, EmitError<T>> {
        match (self.try_emit_next(value), self.channel()) {
            (Err(refused), Some(channel)) if refused.reason == Refusal::Full => {
                Ok(Some((refused.value, channel)))
            }
            (Err(refused), _) if refused.reason != Refusal::NoSubscriber => Err(refused),
            _ => Ok(None),
        }
    }

    /// Completes the Flux now, after the values that are queued, whatever clones there are.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, jobs) = sinks::unicast::<u8>(16);
    /// sink.try_emit_complete()?;
    /// assert_eq!(jobs.count().await?, 0);
    /// # Ok(()) }
    /// ```
    #[doc(alias("tryEmitComplete", "emitComplete"))]
    pub fn try_emit_complete(&self) -> Result<(), EmitError<()>> {
        self.try_end(Ok(())).map_err(|reason| reason.of(()))
    }

    /// Fails the Flux, after the values that are queued, or hands the error back.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, jobs) = sinks::unicast::<u8>(16);
    /// sink.try_emit_error("broker lost")?;
    /// assert_eq!(jobs.count().await.unwrap_err().to_string(), "broker lost");
    /// # Ok(()) }
    /// ```
    #[doc(alias("tryEmitError", "emitError"))]
    pub fn try_emit_error(
        &self,
        error: impl Into<BoxError> + 'static,
    ) -> Result<(), EmitError<Error>> {
        let error = Error::new(error);
        self.try_end(Err(error.clone()))
            .map_err(|reason| reason.of(error))
    }

    /// Says how many subscribers it has. A unicast sink has one until its Flux is dropped.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// let (sink, jobs) = sinks::unicast::<u8>(16);
    /// drop(jobs);
    /// assert_eq!(sink.current_subscriber_count(), 0);
    /// ```
    #[doc(alias("currentSubscriberCount", "receiver_count"))]
    pub fn current_subscriber_count(&self) -> usize {
        match self.channel() {
            Some(Channel::Queue(queue)) => usize::from(queue.has_reader()),
            Some(Channel::Hub(hub)) => hub.readers(),
            None => 0,
        }
    }

    fn try_end(&self, ending: Result<(), Error>) -> Result<(), Refusal> {
        match self.channel() {
            Some(channel) if channel.try_end(ending) => Ok(()),
            _ => Err(self.why_closed()),
        }
    }

    fn why_closed(&self) -> Refusal {
        match self.channel() {
            Some(Channel::Queue(queue)) if !queue.has_reader() => Refusal::Cancelled,
            Some(Channel::Hub(hub)) if hub.is_deserted() => Refusal::Cancelled,
            _ => Refusal::Terminated,
        }
    }
}

impl<T> Channel<T> {
    /// Waits until an offer may not be `Full`.
    async fn room(&self) {
        match self {
            Self::Queue(queue) => queue.room().await,
            Self::Hub(hub) => hub.room().await,
        }
    }

    fn try_end(&self, ending: Result<(), Error>) -> bool {
        match self {
            Self::Queue(queue) => queue.try_end(ending).is_ok(),
            Self::Hub(hub) => hub.try_end(ending).is_ok(),
        }
    }
}

impl<T> Drop for Sink<T> {
    fn drop(&mut self) {
        if let Some(shared) = self.shared.as_ref().filter(|_| is_unwinding()) {
            shared.has_failed.store(true, Relaxed);
        }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        let ending = if *self.has_failed.get_mut() {
            let why = "a producer of the sink panicked or failed";
            Err(Error::of(ErrorKind::Disposed, why))
        } else {
            Ok(())
        };
        self.channel.try_end(ending);
    }
}

impl<T: Send + 'static> futures::Sink<T> for Sink<T> {
    type Error = Error;

    fn poll_ready(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        ready!(coop::poll_proceed(cx)).made_progress();
        self.poll_flush(cx)
    }

    fn start_send(self: Pin<&mut Self>, value: T) -> Result<(), Error> {
        if let Err(refused) = self.try_emit_next(value) {
            let sink = self.clone();
            let send = async move { Ok(Self::send(&sink, refused.value).await?) };
            *self.get_mut().sending.get_mut() = Some(Box::pin(send));
        }
        Ok(())
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let sending = self.get_mut().sending.get_mut();
        let Some(send) = sending else {
            return Poll::Ready(Ok(()));
        };
        let outcome = ready!(send.as_mut().poll(cx));
        *sending = None;
        Poll::Ready(outcome)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let flushed = ready!(self.as_mut().poll_flush(cx));
        self.shared = None;
        Poll::Ready(flushed)
    }
}

impl<T> Clone for Sink<T> {
    fn clone(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            sending: SyncWrapper::new(None),
        }
    }
}

impl<T> fmt::Debug for Sink<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sink").finish_non_exhaustive()
    }
}
