//! Project Reactor's Schedulers, [`Mono`] and [`Flux`], on Tokio.
//!
//! A [`Mono`] is a `Future` and a [`Flux`] is a `Stream`. A [`Scheduler`] is a bounded set of threads
//! to run parts of them on. Dropping a pipeline cancels it on every thread, and its [`Context`] and
//! `tracing` span follow it there.
//!
//! ```
//! use std::time::Duration;
//! use tokio_flux::{Flux, Mono, schedulers};
//!
//! # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
//! let manifest = Mono::blocking(|| std::fs::read_to_string("Cargo.toml"))
//!     .timeout(Duration::from_secs(10))
//!     .await?;
//!
//! let disk = schedulers::new_bounded_elastic("disk").max_threads(8).build()?;
//! let lines = Flux::from_iter(["Cargo.toml", "README.md"])
//!     .try_map_on(&disk, 8, std::fs::read_to_string) // eight reads at a time, in order
//!     .publish_on(schedulers::parallel())
//!     .fold(0, |lines, text| lines + text.lines().count()) // on a parallel thread
//!     .await?;
//! assert!(lines > manifest.lines().count());
//! # Ok(()) }
//! ```
//!
//! # Where code runs
//!
//! A *value closure* is one that sees values, such as that of `map`, `filter` or `subscribe`. Unless
//! it is placed, it runs in whoever polls the pipeline, and must not block.
//!
//! - [`publish_on`](Flux::publish_on) places every value closure after it, up to the next one.
//! - [`subscribe_on`](Flux::subscribe_on) places the source, the unplaced value closures before it,
//!   and those after it as far as the next guard.
//! - A *guard* is an operator that must act while its upstream is blocked or refused: `timeout`,
//!   `retry`, `on_error_resume`, `do_finally`, `merge_with`, `zip_with`. It never runs on a
//!   scheduler, so its own closures must not block.
//! - A pipeline's *home* is the Tokio runtime that first polls it, or
//!   [`parallel`](schedulers::parallel) if there is none. Its timers belong there.
//! - An error needs no thread: a timeout fires, and a fallback sees `Rejected`, on a full pool.
//!
//! # Features
//!
//! - `anyhow`: [`Error::kind`] and [`Error::downcast_ref`] see inside an `anyhow::Error`.
//! - `metrics`: `metrics::export` sends the [`metrics`] to the recorder of the `metrics` crate.
//! - `net`: the module `net`, with TCP servers in the three Reactor patterns and a client.
//! - `test-util`: a queued or running job holds Tokio's paused clock, so that a timeout does not beat
//!   it. Turn it on in your dev-dependencies.

#![forbid(unsafe_code)]

mod confined;
mod context;
mod error;
mod ext;
mod flux;
pub mod hooks;
pub mod metrics;
mod mono;
#[cfg(feature = "net")]
pub mod net;
mod operator;
mod parallel;
pub mod prelude;
mod scheduler;
pub mod schedulers;
pub mod sinks;
mod stage;
mod sync;
#[cfg(feature = "test-util")]
pub mod test;
#[cfg(feature = "tower")]
pub mod tower;

pub use tokio_util::sync::CancellationToken;

pub use crate::confined::Confined;
pub use crate::context::Context;
pub use crate::error::{BoxError, Error, ErrorKind, ok};
pub use crate::ext::{IntoFlux, IntoMono};
pub use crate::flux::{ConnectableFlux, Flux, FluxOnce, HotFlux};
pub use crate::mono::{HotMono, Mono, MonoOnce};
pub use crate::operator::backpressure::Overflow;
pub use crate::operator::create::{FluxSink, MonoSink};
pub use crate::operator::peek::{Event, SignalType, Tracked};
pub use crate::operator::recover::{Retry, RetrySignal};
pub use crate::operator::share::Lag;
pub use crate::operator::step::Flow;
pub use crate::operator::subscribe::{Iter, Subscriber, Subscription};
pub use crate::operator::time::Timed;
pub use crate::operator::transform::signal::Signal;
pub use crate::parallel::ParallelFlux;
pub use crate::scheduler::{Disposable, Scheduler};
pub use crate::stage::hop::Emitter;
pub use crate::stage::{Boxed, BoxedOnce, Publisher, Repeatable, Source};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/observability.md")]
struct Observability;
