//! Sources that you push values into, from any number of threads at once.
//!
//! Each function gives a sender and the Flux or Mono that reads it. Dropping the last clone of a
//! [`Sink`] completes its Flux.
//!
//! | For | Use |
//! |---|---|
//! | one outcome, for any number of subscribers | [`one`] |
//! | one subscriber | [`unicast`] |
//! | many, each from when it joins | [`multicast`], [`multicast_buffered`] |
//! | many, with what came before they joined | [`replay`], [`replay_last`], [`replay_for`], [`replay_last_for`] |
//!
//! A subscriber of many that falls behind paces the rest, unless [`on_lag`](Flux::on_lag) lets it skip
//! or fail.

mod error;
mod one;
mod sink;

use std::sync::Arc;
use std::time::Duration;

pub use self::error::{EmitError, Refusal};
pub use self::one::OneSink;
pub use self::sink::Sink;
use crate::error::nonzero;
use crate::operator::queue::{self, Reader};
use crate::operator::share::{Hot, Hub, Retention};
use crate::stage::Pipeline;
use crate::{Flux, HotFlux, HotMono};

/// The Flux of a [`unicast`] sink. It can run only once.
pub type UnicastFlux<T> = Flux<T, Reader<T>>;

/// Makes a sink for one outcome, which every subscriber gets, however late.
///
/// ```
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, ready) = sinks::one();
/// sink.try_emit_value("up")?;
/// assert_eq!((ready.clone().await?, ready.await?), ("up", "up"));
/// # Ok(()) }
/// ```
#[doc(alias("empty", "oneshot"))]
pub fn one<T: Clone + Send + 'static>() -> (OneSink<T>, HotMono<T>) {
    let hub = Hub::new(Retention::replay(1, None));
    let sink = OneSink::new(Arc::clone(&hub));
    (sink, Flux::new(Hot::of(hub)).into_mono())
}

/// Makes a sink for one subscriber, with a queue of `capacity` values.
///
/// Values wait there until the Flux is read. With a capacity of 0, a value is taken only while the
/// reader is waiting for one.
///
/// ```
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, jobs) = sinks::unicast(16);
/// tokio::spawn(async move { for n in 1..=100 { sink.send(n).await.unwrap() } });
/// assert_eq!(jobs.count().await?, 100);
/// # Ok(()) }
/// ```
#[doc(alias("mpsc", "channel", "onBackpressureBuffer"))]
pub fn unicast<T: Send + 'static>(capacity: usize) -> (Sink<T>, UnicastFlux<T>) {
    let (writer, reader) = queue::bounded(capacity);
    (Sink::to_queue(writer), Flux::new(reader))
}

/// Makes a sink whose subscribers each get the values from when they join.
///
/// It holds up to `capacity` values for the slowest. A value that finds no subscriber is dropped by
/// `send`, and handed back by `try_emit_next`.
///
/// ```
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, events) = sinks::multicast(16);
/// let both = events.clone().collect_list().zip_with(events.count());
/// let publish = async move { sink.send(7).await };
/// let (both, sent) = futures::future::join(both, publish).await;
/// assert_eq!((both?, sent?), ((vec![7], 1), ()));
/// # Ok(()) }
/// ```
#[doc(alias("broadcast", "directBestEffort", "directAllOrNothing"))]
pub fn multicast<T: Clone + Send + 'static>(capacity: usize) -> (Sink<T>, HotFlux<T>) {
    live(capacity, false)
}

/// As [`multicast`], and while there is no subscriber, values wait for the next one.
///
/// They stop waiting when every clone of the Flux has been subscribed to or dropped.
///
/// ```
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, events) = sinks::multicast_buffered(16);
/// sink.try_emit_next(7)?;
/// assert_eq!(events.first().await?, Some(7));
/// # Ok(()) }
/// ```
#[doc(alias = "multicastOnBackpressureBuffer")]
pub fn multicast_buffered<T: Clone + Send + 'static>(capacity: usize) -> (Sink<T>, HotFlux<T>) {
    live(capacity, true)
}

/// Makes a sink that gives every value to every subscriber, however late. It holds them all.
///
/// ```
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, history) = sinks::replay();
/// (1..=3).try_for_each(|n| sink.try_emit_next(n))?;
/// drop(sink);
/// assert_eq!(history.collect_list().await?, [1, 2, 3]);
/// # Ok(()) }
/// ```
#[doc(alias = "all")]
pub fn replay<T: Clone + Send + 'static>() -> (Sink<T>, HotFlux<T>) {
    replay_last(usize::MAX)
}

/// As [`replay`], with only the last `count` values. It holds that many, or 256 for a slow subscriber.
///
/// ```
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, level) = sinks::replay_last(1);
/// (1..=3).try_for_each(|n| sink.try_emit_next(n))?;
/// assert_eq!(level.first().await?, Some(3));
/// # Ok(()) }
/// ```
#[doc(alias("latest", "latestOrDefault", "limit", "watch"))]
pub fn replay_last<T: Clone + Send + 'static>(count: usize) -> (Sink<T>, HotFlux<T>) {
    hot(Retention::replay(count, None))
}

/// As [`replay`], with only the values that are younger than `max_age`.
///
/// ```
/// # use std::time::Duration;
/// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, recent) = sinks::replay_for(secs(60));
/// sink.send("old").await?;
/// tokio::time::sleep(secs(60)).await;
/// sink.send("new").await?;
/// assert_eq!(recent.first().await?, Some("new"));
/// # Ok(()) }
/// ```
pub fn replay_for<T: Clone + Send + 'static>(max_age: Duration) -> (Sink<T>, HotFlux<T>) {
    replay_last_for(usize::MAX, max_age)
}

/// As [`replay`], with both limits.
///
/// ```
/// # use std::time::Duration;
/// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
/// # use tokio_flux::sinks;
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let (sink, recent) = sinks::replay_last_for(2, secs(60));
/// (1..=3).try_for_each(|n| sink.try_emit_next(n))?;
/// assert_eq!(recent.first().await?, Some(2));
/// # Ok(()) }
/// ```
pub fn replay_last_for<T: Clone + Send + 'static>(
    count: usize,
    max_age: Duration,
) -> (Sink<T>, HotFlux<T>) {
    hot(Retention::replay(count, Some(max_age)))
}

fn live<T: Clone + Send + 'static>(capacity: usize, awaits_reader: bool) -> (Sink<T>, HotFlux<T>) {
    let (sink, flux) = hot(Retention::live(capacity, awaits_reader));
    match nonzero("capacity", capacity) {
        Ok(_) => (sink, flux),
        Err(error) => {
            sink.refuse(error.clone());
            (sink, Flux::from_pipeline(Pipeline::new(Err(error))))
        }
    }
}

fn hot<T: Clone + Send + 'static>(retention: Retention) -> (Sink<T>, HotFlux<T>) {
    let hub = Hub::new(retention);
    (Sink::to_hub(Arc::clone(&hub)), Flux::new(Hot::of(hub)))
}
