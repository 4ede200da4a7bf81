//! Loom models of the crate's protocols, run on the crate's own source.
//!
//! This test compiles `src/` again, with [`sync`] in place of `src/sync.rs`. Nothing else is built
//! differently. Each model names a step without which it fails.
//!
//! ```text
//! cargo test --all-features --test models
//! LOOM_MAX_PREEMPTIONS=4 cargo test --all-features --release --test models    # much longer
//! ```
//!
//! The number that a model gives to [`check`](sync::check) bounds how often a thread that could go
//! on is interrupted. `LOOM_MAX_PREEMPTIONS` replaces it. The first failure ends the process.
//!
//! # What is not checked
//!
//! Loom sees only what the crate takes from `sync`.
//!
//! - The insides of crossbeam's queue, rtrb's ring, `Notify` and `AtomicWaker`. Each call is one step.
//!   The queue and the ring promise only release and acquire here, so a missing fence of ours shows.
//! - `Arc`, `Weak`, `CancellationToken` and Tokio's semaphores. They run, but a thread is never
//!   interrupted at them.
//! - Tokio's runtimes. A spawned task or a blocking call simply gets a thread.
//! - Time. No timer fires and each spin looks once, so there are no delays, no standstill, no spare
//!   loop and no retry after a refused thread. A TTL is zero or endless.
//!   So only a rail ends a nap of `parallel/gather.rs`, and no jam of `operator/share` is stretched.
//! - Sockets. The one in the models of `net/link.rs` never has bytes.
//! - The values of a `Confined`, which are thread-locals behind one of Tokio's semaphores.
//! - Some of what weak memory allows. Loom never lets a load see a later store, and it orders more
//!   around a sequentially consistent fence than the language does.

#![allow(
    dead_code,
    unused_imports,
    unfulfilled_lint_expectations,
    unreachable_pub,
    clippy::enum_variant_names,
    clippy::wrong_self_convention,
    reason = "the crate's public items are private here, and few of them are used"
)]

mod protocols;
mod sync;

#[path = "../../src/confined/mod.rs"]
mod confined;
#[path = "../../src/context/mod.rs"]
mod context;
#[path = "../../src/error/mod.rs"]
mod error;
#[path = "../../src/flux/mod.rs"]
mod flux;
#[path = "../../src/hooks/mod.rs"]
mod hooks;
#[path = "../../src/metrics/mod.rs"]
mod metrics;
#[path = "../../src/mono/mod.rs"]
mod mono;
#[path = "../../src/operator/mod.rs"]
mod operator;
#[path = "../../src/parallel/mod.rs"]
mod parallel;
#[path = "../../src/scheduler/mod.rs"]
mod scheduler;
#[path = "../../src/schedulers.rs"]
mod schedulers;
#[path = "../../src/sinks/mod.rs"]
mod sinks;
#[path = "../../src/stage/mod.rs"]
mod stage;
#[path = "../../src/types.rs"]
mod types;

// What the source expects at the root, as in `src/lib.rs`.
pub use tokio_util::sync::CancellationToken;

pub use crate::confined::Confined;
pub use crate::context::Context;
pub use crate::error::{BoxError, Error, ErrorKind};
pub use crate::flux::{Flux, FluxOnce, HotFlux};
pub use crate::mono::{HotMono, Mono, MonoOnce};
pub use crate::operator::recover::Retry;
pub use crate::scheduler::{Disposable, Scheduler};
pub use crate::stage::{Publisher, Repeatable, Source};
