//! Project Reactor's Schedulers, [`Mono`] and [`Flux`], on Tokio: bounded pools for blocking work, and
//! pipelines that are real `Future`s and `Stream`s.
//!
//! | Start with | It is |
//! |---|---|
//! | [`Mono`] | A `Future` of one value or an error. |
//! | [`Flux`] | A `Stream` of values, and then completion or an error. |
//! | [`Scheduler`] | A bounded set of threads to run parts of them on. Get one from [`schedulers`]. |
//! | [`Error`] | The error of them all, with yours inside. [`Retry`] says which to try again. |
//! | [`Context`] | Values that follow work across threads, as the `tracing` span does. |
//!
//! ```
//! use std::{fs, time::Duration};
//! use tokio_flux::prelude::*;
//!
//! # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
//! let manifest = Mono::blocking(|| fs::read_to_string("Cargo.toml"))
//!     .timeout(Duration::from_secs(10))
//!     .await?;
//!
//! let disk = schedulers::new_bounded_elastic("disk").max_threads(8).build()?;
//! let lines = Flux::from_iter(["Cargo.toml", "README.md"])
//!     .try_map_on(&disk, 8, fs::read_to_string) // eight reads at a time, in order
//!     .publish_on(schedulers::parallel())
//!     .fold(0, |lines, text| lines + text.lines().count()) // on a parallel thread
//!     .await?;
//! assert!(lines > manifest.lines().count());
//! # Ok(()) }
//! ```
//!
//! # Pipelines
//!
//! A pipeline is a recipe. Nothing runs until it is polled, and each clone runs afresh, which is how
//! [`retry`](Mono::retry) works. Its values and closures are `Send + 'static`. A slow reader slows the
//! source, and a drop cancels the work on every thread.
//!
//! Each operator changes the type. End a chain with [`boxed`](Flux::boxed) to get the plain `Mono<T>` or
//! `Flux<T>` for a signature, or with [`boxed_once`](Flux::boxed_once) if a part of it is not `Clone`.
//!
//! ```
//! use futures::TryStreamExt;
//! use tokio_flux::prelude::*;
//!
//! fn square(n: u64) -> Mono<u64> {
//!     Mono::blocking(move || ok(n * n)).boxed()
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
//! let squares = Flux::range(1, 3).flat_map_sequential_with(2, square);
//! assert_eq!(squares.clone().collect_list().await?, [1, 4, 9]);
//!
//! let mut squares = squares.into_stream();
//! while let Some(square) = squares.try_next().await? {
//!     println!("{square}");
//! }
//! # Ok(()) }
//! ```
//!
//! To run a Flux only for its effects, await its [`then`](Flux::then). [`IntoFlux`] and [`IntoMono`]
//! turn any `Stream` or `Future` into a pipeline. What particular operators take and give is in
//! [`types`].
//!
//! # Where code runs
//!
//! A *value closure* is one that sees values, such as that of `map`, `filter` or `subscribe`. Unless
//! it is placed, it runs in whoever polls the pipeline, and must not block.
//!
//! - [`Mono::blocking`], [`Flux::blocking`] and [`map_on`](Flux::map_on) run a closure on a pool.
//! - [`publish_on`](Flux::publish_on) places every value closure after it, up to the next one.
//! - [`subscribe_on`](Flux::subscribe_on) places the source, the unplaced value closures before it,
//!   and those after it as far as the next guard.
//!
//! A *guard* is an operator that must act while its upstream is blocked or refused, such as `timeout`,
//! `retry`, `on_error_resume`, `do_finally` or `merge_with`. Each operator's documentation says if it
//! is one. A guard is never placed, so a timeout fires and a fallback runs on a full pool. The price is
//! that its own closures must not block.
//!
//! ```text
//! Mono::blocking(load).map(parse)  .timeout(limit).map(render)  .await
//! └─ one job on bounded_elastic ─┘ └─────── in the caller ──────────┘
//! ```
//!
//! A pipeline's *home* is the Tokio runtime that first polls it, or [`parallel`](schedulers::parallel)
//! if there is none. Its timers belong there. So it works on any executor, and from a plain thread
//! through [`block`](Mono::block).
//!
//! # Errors
//!
//! A closure that can fail goes to a `try_` operator, and may return any error that converts to a
//! [`BoxError`]. If the compiler cannot infer which, end the closure with [`ok`]. The first error ends
//! the pipeline. [`Error::kind`] tells yours from a timeout, a full pool or a panic, and
//! [`Error::downcast_ref`] finds yours again. An error that nobody receives goes to the [`hooks`].
//!
//! # Features
//!
//! None is on by default, and each only adds.
//!
//! | Feature | Gives |
//! |---|---|
//! | `anyhow` | [`Error::kind`] and [`Error::downcast_ref`] see inside an `anyhow::Error`. |
//! | `metrics` | `metrics::export`, which sends the [`metrics`] to the recorder of the `metrics` crate. |
//! | `net` | The module `net`: TCP servers in the three Reactor patterns, and a client. |
//! | `tower` | The module `tower`: layers that run a service on a scheduler, and open a `Context` for each request. |
//! | `test-util` | The module `test`, with `StepVerifier`. A queued or running job also holds Tokio's paused clock, so that a timeout does not beat it. For dev-dependencies. |
//!
//! The manual is in the package's `docs` directory, and whole programs are in `examples`.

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
pub mod types;

pub use tokio_util::sync::CancellationToken;

pub use crate::confined::Confined;
pub use crate::context::Context;
pub use crate::error::{BoxError, Error, ErrorKind, ok};
pub use crate::ext::{IntoFlux, IntoMono};
pub use crate::flux::{Flux, FluxOnce, HotFlux};
pub use crate::mono::{HotMono, Mono, MonoOnce};
pub use crate::operator::recover::Retry;
pub use crate::scheduler::{Disposable, Scheduler};
pub use crate::stage::{Publisher, Repeatable, Source};

/// The samples of the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;

    #[doc = include_str!("../docs/errors.md")]
    struct Errors;

    #[doc = include_str!("../docs/from-futures.md")]
    struct FromFutures;

    #[doc = include_str!("../docs/from-spawn-blocking.md")]
    struct FromSpawnBlocking;

    #[doc = include_str!("../docs/interop.md")]
    struct Interop;

    #[doc = include_str!("../docs/observability.md")]
    struct Observability;

    #[doc = include_str!("../docs/schedulers.md")]
    struct Schedulers;

    #[cfg(feature = "test-util")]
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;

    #[doc = include_str!("../docs/where-code-runs.md")]
    struct WhereCodeRuns;
}
