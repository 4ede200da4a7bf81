//! The shared schedulers, and builders for your own.
//!
//! | Scheduler | For | Built on | Defaults |
//! |---|---|---|---|
//! | [`bounded_elastic`] | blocking calls | `spawn_blocking` | 512 threads, 100,000 queued, 60 s TTL |
//! | [`elastic`] | blocking calls that must not queue | `spawn_blocking` | 10,000 threads, 60 s TTL |
//! | [`parallel`] | CPU-bound work | a multi-thread runtime | one thread a core |
//! | [`single`] | work that must keep its order | a current-thread runtime | one thread |
//! | [`immediate`] | no hop at all | the calling thread | refuses delays |
//! | [`from_handle`] | your own runtime | | |
//!
//! The shared ones are made on first use, by a [`Factory`]. Process exit does not wait for their
//! work: await [`shutdown_gracefully`] for that.
//!
//! To see inside them there are [`on_schedule_hook`], [`set_decorator`], [`enable_metrics`] and
//! [`Builder::watchdog`].

pub use crate::hooks::{on_handle_error, reset_on_handle_error};
pub use crate::metrics::scheduler::{disable_metrics, enable_metrics};
pub use crate::scheduler::builder::{
    Builder, Custom, Elastic, OwnsThreads, Parallel, Single, from_executor, from_handle,
    new_bounded_elastic, new_elastic, new_from_executor, new_from_handle, new_parallel, new_single,
};
pub use crate::scheduler::decorator::{add_decorator, remove_decorator, set_decorator};
pub use crate::scheduler::hook::{
    Run, TaskInfo, on_schedule_hook, reset_on_schedule_hook, reset_on_schedule_hooks,
};
pub use crate::scheduler::shared::{
    Factory, FactorySnapshot, bounded_elastic, elastic, immediate, parallel, reset_factory,
    reset_from, set_factory, set_factory_with_snapshot, shutdown_gracefully, shutdown_now, single,
};
pub use crate::scheduler::{
    Blocked, DisposeReport, Executor, Identity, Job, Stats, TaskEvent, ThreadCounts, Worker,
};
