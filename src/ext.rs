//! Methods that turn any `Stream` or `Future` into ours.

use futures::Stream;

use crate::operator::call::Identity;
use crate::operator::create::{FromStream, Just};
use crate::operator::transform::{MapAsync, Unwrapped};
use crate::{BoxError, Flux, Mono};

/// The recipe that awaits `F`.
type Awaited<F> = MapAsync<Just<F>, Identity>;

/// Turns any `Stream` into a [`Flux`].
///
/// The operators of a Flux are its own methods, so they are chosen before those of a `StreamExt` with
/// the same name. After [`into_stream`](Flux::into_stream), those of `StreamExt` are.
///
/// ```
/// use futures::stream;
/// use tokio_flux::IntoFlux;
///
/// assert_eq!(stream::iter([1, 2]).into_flux().collect_list().block()?, [1, 2]);
/// assert!(stream::iter([Ok(1), Err("lost")]).try_into_flux().count().block().is_err());
/// # Ok::<_, tokio_flux::Error>(())
/// ```
pub trait IntoFlux: Stream<Item: Send + 'static> + Send + Sized + 'static {
    /// Emits each item as it is. See [`Flux::from_stream`].
    fn into_flux(self) -> Flux<Self::Item, FromStream<Self>> {
        Flux::from_stream(self)
    }

    /// Emits the `Ok` items, and fails at the first `Err`. See [`Flux::from_try_stream`].
    fn try_into_flux<T, E>(self) -> Flux<T, Unwrapped<FromStream<Self>>>
    where
        Self: Stream<Item = Result<T, E>>,
        T: Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        Flux::from_try_stream(self)
    }
}

impl<S: Stream<Item: Send + 'static> + Send + 'static> IntoFlux for S {}

/// Turns any `Future` into a [`Mono`], which can run only once. To retry, use [`Mono::from_async`].
///
/// ```
/// use tokio_flux::IntoMono;
///
/// assert_eq!(async { 7 }.into_mono().block()?, 7);
/// assert!(async { "x".parse::<u8>() }.try_into_mono().block().is_err());
/// # Ok::<_, tokio_flux::Error>(())
/// ```
pub trait IntoMono: Future<Output: Send + 'static> + Send + Sized + 'static {
    /// Gives the output as it is.
    fn into_mono(self) -> Mono<Self::Output, Awaited<Self>> {
        let (upstream, call) = (Just::new(self), Identity);
        Mono::new(MapAsync { upstream, call })
    }

    /// Gives an `Ok` output, and fails with an `Err`. See [`Mono::from_future`].
    fn try_into_mono<T, E>(self) -> Mono<T, Unwrapped<Awaited<Self>>>
    where
        Self: Future<Output = Result<T, E>>,
        T: Send + 'static,
        E: Into<BoxError> + Send + 'static,
    {
        Mono::from_future(self)
    }
}

impl<F: Future<Output: Send + 'static> + Send + 'static> IntoMono for F {}
