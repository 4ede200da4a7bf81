use std::pin::Pin;

use super::Flux;
use crate::operator::filter::Last;
use crate::operator::subscribe::{Iter, subscribe};
use crate::stage::Publisher;
use crate::{Disposable, Error, Subscriber};

/// # Reading
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Starts the Flux, and calls `on_next` with each value.
    ///
    /// `on_next` is a value closure. If nothing places it, it starts on this thread, and moves to the
    /// home runtime when the pipeline first waits or has run for about a millisecond.
    /// An error goes to [`on_error_dropped`](crate::hooks::on_error_dropped).
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).publish_on(schedulers::parallel()).subscribe(move |n| sender.send(n).unwrap());
    /// assert_eq!(seen.recv()?, 7);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[track_caller]
    pub fn subscribe(self, on_next: impl FnMut(T) + Send + 'static) -> Disposable {
        self.subscribe_with(Subscriber::new().on_next(on_next))
    }

    /// Starts the Flux, and sends its signals to the callbacks of `subscriber`.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let subscriber = Subscriber::new().on_error(move |error| sender.send(error).unwrap());
    /// Flux::<u8>::error("lost").subscribe_with(subscriber);
    /// assert_eq!(seen.recv()?.to_string(), "lost");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[track_caller]
    pub fn subscribe_with(self, subscriber: Subscriber<T>) -> Disposable {
        subscribe(self.pipeline, subscriber)
    }

    /// Pins the Flux on the heap, so that `StreamExt::next` and anything that needs `Unpin` take it.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// use futures::StreamExt;
    /// let mut stream = Flux::range(1, 2).into_stream();
    /// assert_eq!(stream.next().await.transpose()?, Some(1));
    /// # Ok(()) }
    /// ```
    pub fn into_stream(self) -> Pin<Box<Self>> {
        Box::pin(self)
    }

    /// Blocks this thread until the Flux ends, and gives its last value. See [`Mono::block`].
    ///
    /// [`Mono::block`]: crate::Mono::block
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// assert_eq!(Flux::range(1, 3).block_last()?, Some(3));
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "blockLast")]
    pub fn block_last(self) -> Result<Option<T>, Error> {
        self.reduce_by(Last(None)).block()
    }

    /// Turns the Flux into an iterator that blocks for each value. See [`Mono::block`].
    ///
    /// [`Mono::block`]: crate::Mono::block
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// let values: Result<Vec<_>, _> = Flux::range(1, 3).to_iterable().collect();
    /// assert_eq!(values?, [1, 2, 3]);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "toIterable")]
    pub fn to_iterable(self) -> Iter<T> {
        Iter::new(self.pipeline)
    }
}
