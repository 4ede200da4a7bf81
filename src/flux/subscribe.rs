use std::pin::Pin;
use std::time::Duration;

use futures::TryStreamExt;
use futures::stream::MapErr;

use super::{Flux, FluxOnce};
use crate::operator::subscribe::{Iter, for_each, subscribe};
use crate::operator::transform::Converted;
use crate::operator::transform::started::{Started, started};
use crate::stage::{Composed, Publisher};
use crate::types::{Flow, Subscriber};
use crate::{Disposable, Error, Mono};

/// The recipe of `started`.
type Starting<P, T> = Converted<Composed<P, (), Started<T>>, Started<T>, FluxOnce<T>>;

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
    #[doc(alias = "for_each")]
    #[track_caller]
    pub fn subscribe(self, on_next: impl FnMut(T) + Send + 'static) -> Disposable {
        for_each(self.pipeline, on_next)
    }

    /// Starts the Flux, and sends its signals to the callbacks of `subscriber`.
    ///
    /// ```
    /// # use tokio_flux::types::Subscriber;
    /// # use tokio_flux::Flux;
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let subscriber = Subscriber::new().on_error(move |error| sender.send(error).unwrap());
    /// Flux::<u8>::error("lost").subscribe_with(subscriber);
    /// assert_eq!(seen.recv()?.to_string(), "lost");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "subscribeWith")]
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

    /// Blocks this thread until the Flux ends, and gives its last value.
    ///
    /// See [`Mono::block`].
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
        self.last_or_empty().block()
    }

    /// Turns the Flux into an iterator that blocks for each value.
    ///
    /// See [`Mono::block`].
    ///
    /// [`Mono::block`]: crate::Mono::block
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// let values: Result<Vec<_>, _> = Flux::range(1, 3).to_iterable().collect();
    /// assert_eq!(values?, [1, 2, 3]);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias("toIterable", "block_on_stream", "toStream"))]
    pub fn to_iterable(self) -> Iter<T> {
        Iter::new(self.pipeline)
    }

    /// As [`into_stream`](Self::into_stream), with the error that `f` makes of ours.
    ///
    /// ```
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// use futures::StreamExt;
    /// let mut stream = Flux::<u8>::error("lost").into_stream_with(|error| error.kind());
    /// assert_eq!(stream.next().await, Some(Err(ErrorKind::Failed)));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "err_into")]
    pub fn into_stream_with<E, F: FnMut(Error) -> E>(self, f: F) -> MapErr<Pin<Box<Self>>, F> {
        self.into_stream().map_err(f)
    }

    /// Starts the Flux and waits for its first signal.
    ///
    /// It fails if that is an error, and otherwise gives the whole Flux, still running under the same
    /// context. So a handler can answer with an error status before it commits to a body. It is a
    /// guard, and holds the first value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::<u8>::error("busy").started().await.is_err());
    /// let body = Flux::range(1, 3).started().await?;
    /// assert_eq!(body.collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn started(self) -> Mono<FluxOnce<T>, Starting<P, T>> {
        let whole = |started: Started<T>| {
            started
                .unless_failed()
                .map(Flux::new)
                .map_or_else(Flow::Fail, Flow::Emit)
        };
        self.compose((), started).convert(whole).into_mono()
    }

    /// Blocks this thread for the first value, and cancels the rest.
    ///
    /// See [`Mono::block`].
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// assert_eq!(Flux::from_iter(7..).block_first()?, Some(7));
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "blockFirst")]
    pub fn block_first(self) -> Result<Option<T>, Error> {
        self.first().block()
    }

    /// As [`block_first`](Self::block_first), and fails with `Timeout` after `limit`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// let error = Flux::<u8>::never().block_first_timeout(ms(1)).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Timeout);
    /// ```
    pub fn block_first_timeout(self, limit: Duration) -> Result<Option<T>, Error> {
        self.first().block_timeout(limit)
    }

    /// As [`block_last`](Self::block_last), and fails with `Timeout` after `limit`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{ErrorKind, Flux};
    /// let error = Flux::interval(ms(1)).block_last_timeout(ms(5)).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Timeout);
    /// ```
    pub fn block_last_timeout(self, limit: Duration) -> Result<Option<T>, Error> {
        self.last_or_empty().block_timeout(limit)
    }
}
