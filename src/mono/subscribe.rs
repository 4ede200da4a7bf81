use super::{Mono, outcome};
use crate::operator::call::{Call, Once};
use crate::operator::subscribe::{block, subscribe};
use crate::stage::Publisher;
use crate::{Disposable, Error, Subscriber};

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
    /// # use tokio_flux::{Mono, Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let subscriber = Subscriber::new().on_error(move |error| sender.send(error).unwrap());
    /// Mono::<u8>::error("lost").subscribe_with(subscriber);
    /// assert_eq!(seen.recv()?.to_string(), "lost");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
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
    pub fn block(self) -> Result<T, Error> {
        outcome(block(self.pipeline))
    }
}
