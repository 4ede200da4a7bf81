use std::time::Duration;

use futures::TryFutureExt;
use futures::future::MapErr;

use super::{Mono, outcome};
use crate::operator::call::{Call, Once};
use crate::operator::subscribe::{Spawned, block, spawn, subscribe};
use crate::stage::Publisher;
use crate::types::Subscriber;
use crate::{Disposable, Error};

/// # Reading
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Starts the Mono, and calls `on_next` with its value.
    ///
    /// `on_next` is a value closure. If nothing places it, it starts on this thread, and moves to the
    /// home runtime when the pipeline first waits.
    /// An error goes to [`on_error_dropped`](crate::hooks::on_error_dropped).
    ///
    /// ```
    /// # use tokio_flux::{Mono, schedulers};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Mono::just(7).publish_on(schedulers::parallel()).subscribe(move |n| sender.send(n).unwrap());
    /// assert_eq!(seen.recv()?, 7);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[track_caller]
    pub fn subscribe(self, on_next: impl FnOnce(T) + Send + 'static) -> Disposable {
        let mut on_next = Once::new(on_next);
        self.subscribe_with(Subscriber::new().on_next(move |value| on_next.call(value)))
    }

    /// Starts the Mono, and sends its signals to the callbacks of `subscriber`.
    ///
    /// ```
    /// # use tokio_flux::types::Subscriber;
    /// # use tokio_flux::Mono;
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let subscriber = Subscriber::new().on_error(move |error| sender.send(error).unwrap());
    /// Mono::<u8>::error("lost").subscribe_with(subscriber);
    /// assert_eq!(seen.recv()?.to_string(), "lost");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "subscribeWith")]
    #[track_caller]
    pub fn subscribe_with(self, subscriber: Subscriber<T>) -> Disposable {
        subscribe(self.pipeline, subscriber)
    }

    /// Blocks this thread until the Mono ends.
    ///
    /// # Errors
    ///
    /// Besides the Mono's own: `Invalid` on a Tokio worker, which includes the threads of `parallel`
    /// and `single`; and `Rejected` if every thread of a pool would be blocked on work for that pool.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// assert_eq!(Mono::blocking(|| "7".parse::<u8>()).block()?, 7);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias("block_on", "blockOptional"))]
    pub fn block(self) -> Result<T, Error> {
        outcome(block(self.pipeline))
    }

    /// As [`block`](Self::block), and fails with `Timeout` after `limit`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{ErrorKind, Mono};
    /// assert_eq!(Mono::<u8>::never().block_timeout(ms(1)).unwrap_err().kind(), ErrorKind::Timeout);
    /// ```
    pub fn block_timeout(self, limit: Duration) -> Result<T, Error> {
        self.timeout(limit).block()
    }

    /// Starts the Mono now, in a task at home, and gives one that waits for its outcome.
    ///
    /// Dropping that cancels nothing, so a write can outlive its caller. An error that nobody waits
    /// for goes to [`on_error_dropped`](crate::hooks::on_error_dropped).
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, saved) = tokio::sync::oneshot::channel();
    /// drop(Mono::delay(secs(1)).map(|()| sender.send("order")).spawn());
    /// assert_eq!(saved.await?, "order");
    /// # Ok(()) }
    /// ```
    #[doc(alias("detach", "toFuture"))]
    pub fn spawn(self) -> Mono<T, Spawned<T>> {
        Mono::new(spawn(self.pipeline))
    }

    /// Turns the Mono into a future with the error that `f` makes of ours.
    ///
    /// ```
    /// # use tokio_flux::{ErrorKind, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let reply = Mono::<u8>::error("lost").into_future_with(|error| error.kind());
    /// assert_eq!(reply.await, Err(ErrorKind::Failed));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "err_into")]
    pub fn into_future_with<E, F: FnOnce(Error) -> E>(self, f: F) -> MapErr<Self, F> {
        self.map_err(f)
    }
}
