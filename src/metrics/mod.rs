//! Counts and timings of schedulers and of named pipelines.
//!
//! [`enable_metrics`](crate::schedulers::enable_metrics) or
//! [`Builder::metrics`](crate::schedulers::Builder::metrics) turns them on for a scheduler, and
//! `.name("x").metrics()` for a pipeline. Read them with [`snapshot`]. With the feature `metrics`,
//! `export` sends them to the recorder of the `metrics` crate.

#[cfg(feature = "metrics")]
mod export;
mod histogram;
pub(crate) mod pipeline;
pub(crate) mod scheduler;
mod striped;

#[cfg(feature = "metrics")]
pub use self::export::export;
pub use self::histogram::Histogram;
pub use self::pipeline::PipelineMetrics;
pub use self::scheduler::SchedulerMetrics;

/// All metrics. They are read one after another, so under load they may disagree a little.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// Each scheduler that has metrics and is not disposed, in order of id.
    pub schedulers: Vec<SchedulerMetrics>,
    /// Each name and set of tags that a pipeline has reported under, in that order.
    pub pipelines: Vec<PipelineMetrics>,
}

/// Reads all metrics.
///
/// ```
/// use tokio_flux::{Mono, metrics, schedulers};
///
/// schedulers::enable_metrics();
/// Mono::blocking(|| std::fs::read("Cargo.toml")).block()?;
///
/// let snapshot = metrics::snapshot();
/// let pool = snapshot.schedulers.iter().find(|pool| pool.id == "bounded_elastic");
/// assert_eq!(pool.unwrap().completed, 1);
/// # Ok::<_, tokio_flux::Error>(())
/// ```
pub fn snapshot() -> Snapshot {
    Snapshot {
        schedulers: scheduler::all().iter().map(|meter| meter.read()).collect(),
        pipelines: pipeline::all().iter().map(|series| series.read()).collect(),
    }
}
