//! Sources that a callback pushes into.

use std::fmt;
use std::sync::Arc;
use std::task::Poll;

use futures::{StreamExt, stream};

use super::Callable;
use crate::operator::backpressure::Overflow;
use crate::operator::call::{Once, Plain};
use crate::operator::filter::Ignore;
use crate::operator::peek::tap::Tapped;
use crate::operator::peek::{SignalType, TapEvent};
use crate::operator::queue::{Offered, Writer};
use crate::operator::step::Stepped;
use crate::stage::{Closed, Count, Env, Erased, Place, Stage};
use crate::sync::Mutex;
use crate::{BoxError, Error, hooks};

type Callback = Box<dyn FnOnce(SignalType) + Send>;

/// What to call when the subscription ends, or else how it has.
type Disposal = Mutex<Result<Vec<Callback>, SignalType>>;

/// Where the closure of [`Flux::create`](crate::Flux::create) sends its signals, from any thread.
///
/// If every clone is dropped before an ending has been sent, the Flux fails with `Disposed`.
pub struct FluxSink<T> {
    queue: Arc<Writer<T>>,
    overflow: Overflow,
    disposal: Arc<Disposal>,
}

impl<T: Send + 'static> FluxSink<T> {
    /// Sends `value` without waiting.
    ///
    /// If the queue is full, its [`Overflow`] rule applies.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let values = Flux::create(|sink| {
    ///     sink.next(7);
    ///     sink.complete();
    /// });
    /// assert_eq!(values.collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    pub fn next(&self, value: T) {
        match self.queue.offer(value) {
            Offered::Awaited | Offered::Queued => {}
            Offered::Full(value) => drop(self.overflow.apply(&self.queue, value)),
            Offered::Closed(value) => hooks::next_dropped(value),
        }
    }

    /// Sends `value` as soon as the queue has room, or fails with `Cancelled` if nobody is reading.
    ///
    /// ```
    /// # use tokio_flux::types::Overflow;
    /// # use tokio_flux::{Error, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let values = Flux::create_with(1, Overflow::Error, |sink| {
    ///     tokio::spawn(async move { for n in 0.. { sink.send(n).await?; } Ok::<_, Error>(()) });
    /// });
    /// assert_eq!(values.take(3).collect_list().await?, [0, 1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("onRequest", "requestedFromDownstream"))]
    pub async fn send(&self, value: T) -> Result<(), Error> {
        self.queue.send(value).await.map_err(|value| {
            hooks::next_dropped(value);
            Error::cancelled()
        })
    }

    /// Completes the Flux, after the values that are queued.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::<u8>::create(|sink| sink.complete()).count().await?, 0);
    /// # Ok(()) }
    /// ```
    pub fn complete(&self) {
        self.queue.end(Ok(()));
    }

    /// Fails the Flux, after the values that are queued.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::<u8>::create(|sink| sink.error("unplugged")).count().await.unwrap_err();
    /// assert_eq!(error.to_string(), "unplugged");
    /// # Ok(()) }
    /// ```
    pub fn error(&self, error: impl Into<BoxError> + 'static) {
        self.queue.end(Err(Error::new(error)));
    }

    /// Says whether it takes no more values: the reader has gone, or there has been an ending.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, kept) = std::sync::mpsc::channel();
    /// Flux::create(move |sink| { sink.next(7); sender.send(sink).unwrap() }).first().await?;
    /// assert!(kept.recv()?.is_cancelled());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "isCancelled")]
    pub fn is_cancelled(&self) -> bool {
        self.queue.is_closed()
    }

    /// Calls `callback`, which must not block, if the reader leaves before the ending.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let values = Flux::create(move |sink| {
    ///     sink.on_cancel(move || sender.send("unregistered").unwrap());
    ///     sink.next(7);
    /// });
    /// values.first().await?;
    /// assert_eq!(seen.recv()?, "unregistered");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onCancel")]
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) {
        self.on_ending(|ending| {
            if ending == SignalType::Cancel {
                callback();
            }
        });
    }

    /// Calls `callback`, which must not block, when the subscription ends in whatever way.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let values = Flux::<u8>::create(move |sink| {
    ///     sink.on_dispose(move || sender.send("unregistered").unwrap());
    ///     sink.complete();
    /// });
    /// values.then().await?;
    /// assert_eq!(seen.recv()?, "unregistered");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onDispose")]
    pub fn on_dispose(&self, callback: impl FnOnce() + Send + 'static) {
        self.on_ending(|_| callback());
    }

    fn on_ending(&self, callback: impl FnOnce(SignalType) + Send + 'static) {
        let ending = match &mut *self.disposal.lock() {
            Ok(callbacks) => return callbacks.push(Box::new(callback)),
            Err(ending) => *ending,
        };
        callback(ending);
    }
}

impl<T> Clone for FluxSink<T> {
    fn clone(&self) -> Self {
        Self {
            queue: Arc::clone(&self.queue),
            overflow: self.overflow,
            disposal: Arc::clone(&self.disposal),
        }
    }
}

impl<T> fmt::Debug for FluxSink<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FluxSink").finish_non_exhaustive()
    }
}

/// Where the closure of [`Mono::create`](crate::Mono::create) sends its outcome, from any thread.
///
/// The first outcome counts. If every clone is dropped without one, the Mono fails with `Disposed`.
pub struct MonoSink<T>(pub(crate) FluxSink<T>);

impl<T: Send + 'static> MonoSink<T> {
    /// Gives the Mono its value.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Mono::create(|sink| sink.success(7)).await?, 7);
    /// # Ok(()) }
    /// ```
    pub fn success(&self, value: T) {
        self.0.next(value);
        self.0.complete();
    }

    /// Fails the Mono.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Mono::<u8>::create(|sink| sink.error("refused")).await.unwrap_err();
    /// assert_eq!(error.to_string(), "refused");
    /// # Ok(()) }
    /// ```
    pub fn error(&self, error: impl Into<BoxError> + 'static) {
        self.0.error(error);
    }

    /// Calls `callback`, which must not block, if the reader leaves before the outcome.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let slow = Mono::<u8>::create(move |sink| sink.clone().on_cancel(move || sender.send(sink).unwrap()));
    /// slow.timeout(Duration::from_secs(1)).await.unwrap_err();
    /// assert!(seen.try_recv().is_ok());
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onCancel")]
    pub fn on_cancel(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.on_cancel(callback);
    }

    /// Calls `callback`, which must not block, when the subscription ends in whatever way.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let reply = Mono::create(move |sink| {
    ///     sink.on_dispose(move || sender.send("unregistered").unwrap());
    ///     sink.success(7);
    /// });
    /// assert_eq!((reply.await?, seen.recv()?), (7, "unregistered"));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "onDispose")]
    pub fn on_dispose(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.on_dispose(callback);
    }
}

impl<T> Clone for MonoSink<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for MonoSink<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MonoSink").finish_non_exhaustive()
    }
}

/// `register` is a stage of its own, so that values flow while it runs on a scheduler.
pub(crate) fn create<T, F>(
    register: F,
    (count, capacity, overflow): (Count, usize, Overflow),
    env: Env<'_>,
) -> Erased<T>
where
    T: Send + 'static,
    F: FnOnce(FluxSink<T>) + Send + 'static,
{
    let (queue, mut reader) = overflow.queue(capacity);
    let (queue, disposal) = (Arc::new(queue), Arc::new(Mutex::new(Ok(Vec::new()))));
    let sink = FluxSink {
        queue: Arc::clone(&queue),
        overflow,
        disposal: Arc::clone(&disposal),
    };
    // It has no value, which would be reported if the reader had left by then.
    let register = Callable::new(Plain(Once::new(register)), sink);
    let registration = env.start(Stepped::new(register, Ignore::<()>::default()));
    // The queue is kept open meanwhile, so that a panic or a refusal is not taken for `Disposed`.
    let mut registering = Some((registration, queue));
    let signals = stream::poll_fn(move |cx| {
        if let Some((registration, queue)) = &mut registering
            && let Poll::Ready(outcome) = registration.poll(cx)
        {
            if let Some(Err(error)) = outcome {
                queue.end(Err(error));
            }
            registering = None;
        }
        reader.poll_next_unpin(cx)
    });
    let dispose = move |event: TapEvent<'_, T>| {
        if let Some(ending) = event.ending() {
            let callbacks = std::mem::replace(&mut *disposal.lock(), Err(ending));
            for callback in callbacks.into_iter().flatten() {
                hooks::contain(|| callback(ending));
            }
        }
    };
    Stage::guard(
        Tapped::new(Closed::new(signals), count, dispose),
        Place::Unplaced,
        count,
        env,
    )
}
