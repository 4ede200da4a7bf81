//! Sending the metrics to the recorder of the `metrics` crate.
//!
//! Jobs never call the recorder, which may be slow, take a lock or be installed late. An export reads
//! our own figures, and sends what they have gained since the last one.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use metrics::{Label, Unit};

use super::scheduler::Meter;
use super::{Histogram, PipelineMetrics, SchedulerMetrics, pipeline, scheduler};
use crate::sync::Mutex;

/// A name, and its description.
type Metric = (&'static str, &'static str);

const RUN_TIME: Metric = ("executor", "Time of each run.");
const IDLE_TIME: Metric = ("executor.idle", "Time from being due to starting.");
const ONCE: Metric = ("executor.scheduled.once", "Closures and stages submitted.");
const REPETITIVELY: Metric = ("executor.scheduled.repetitively", "Periodic tasks.");
const COMPLETED: Metric = ("executor.completed", "Tasks that reached their end.");
const PANICKED: Metric = ("executor.panicked", "Tasks that panicked.");
const REJECTED: Metric = ("executor.rejected", "Tasks that were refused.");
const CANCELLED: Metric = ("executor.cancelled", "Tasks that were cut short.");
const CREATED: Metric = ("executor.threads.created", "Threads started.");
const RETIRED: Metric = ("executor.threads.retired", "Threads ended.");
const QUEUED: Metric = ("executor.queued", "Jobs waiting for a thread.");
const ACTIVE: Metric = ("executor.active", "Threads in a job.");
const POOL_SIZE: Metric = ("executor.pool.size", "Threads that exist.");
const ITEMS: Metric = ("pipeline.items", "Items that have passed.");
const DURATION: Metric = ("pipeline.duration", "Time of each subscription.");

/// A recorder may keep each sample until it is next read, so one export sends about this many of a
/// histogram's at most.
const MAX_SAMPLES: u64 = 1 << 20;

static SOURCES: Mutex<Sources> = Mutex::new(Sources {
    schedulers: BTreeMap::new(),
    pipelines: BTreeMap::new(),
});

/// What the last export found, by address. A pipeline's series lives for good.
struct Sources {
    schedulers: BTreeMap<usize, (Arc<Meter>, Outlet)>,
    pipelines: BTreeMap<usize, Outlet>,
}

/// Brings the recorder of the `metrics` crate up to date with all metrics.
///
/// Call it before each scrape, and every second or so if there are many jobs: it takes time for each
/// run since the last call, so it belongs on a blocking thread. The gauges of a scheduler that has
/// been disposed since then are set to zero. It needs the feature `metrics`.
///
/// ```
/// use metrics_exporter_prometheus::PrometheusBuilder;
/// use tokio_flux::schedulers;
///
/// let prometheus = PrometheusBuilder::new().install_recorder()?;
/// let disk = schedulers::new_elastic("disk").metrics().build()?;
/// disk.schedule(|| {})?;
///
/// tokio_flux::metrics::export();
/// assert!(prometheus.render().contains(r#"executor_scheduled_once{name="disk",id="disk"} 1"#));
/// # Ok::<_, tokio_flux::BoxError>(())
/// ```
pub fn export() {
    let mut sources = SOURCES.lock();
    let mut gone = mem::take(&mut sources.schedulers);
    for meter in scheduler::all() {
        let key = Arc::as_ptr(&meter).addr();
        let source = gone.remove(&key).unwrap_or((meter, Outlet::default()));
        sources.schedulers.insert(key, source);
    }
    // These go first, since a new scheduler may have the id of one of them.
    for (meter, mut outlet) in gone.into_values() {
        let mut last = meter.read();
        (last.queued, last.active, last.pool_size) = (0, 0, 0);
        last.threads_retired = last.threads_created.max(*outlet.sent(CREATED));
        outlet.scheduler(last);
    }
    for (meter, outlet) in sources.schedulers.values_mut() {
        outlet.scheduler(meter.read());
    }
    for series in pipeline::all() {
        let outlet = sources.pipelines.entry(Arc::as_ptr(&series).addr());
        outlet.or_default().pipeline(series.read());
    }
}

/// Sends the metrics of one scheduler or pipeline, and remembers how much it has sent.
#[derive(Default)]
struct Outlet {
    labels: Vec<Label>,
    counters: BTreeMap<&'static str, u64>,
    histograms: BTreeMap<(&'static str, Option<&'static str>), Histogram>,
}

impl Outlet {
    fn scheduler(&mut self, now: SchedulerMetrics) {
        self.labels = vec![Label::new("name", now.name), Label::new("id", now.id)];
        self.histogram(RUN_TIME, None, &now.run_time);
        self.histogram(IDLE_TIME, None, &now.idle_time);
        self.counter(ONCE, now.scheduled_once);
        self.counter(REPETITIVELY, now.scheduled_repetitively);
        self.counter(COMPLETED, now.completed);
        self.counter(PANICKED, now.panicked);
        self.counter(REJECTED, now.rejected);
        self.counter(CANCELLED, now.cancelled);
        self.counter(CREATED, now.threads_created);
        self.counter(RETIRED, now.threads_retired);
        self.gauge(QUEUED, now.queued);
        self.gauge(ACTIVE, now.active);
        self.gauge(POOL_SIZE, now.pool_size);
    }

    fn pipeline(&mut self, now: PipelineMetrics) {
        self.labels = vec![Label::new("name", now.name)];
        let tags = now.tags.into_iter();
        self.labels
            .extend(tags.map(|(key, value)| Label::new(key, value)));
        self.counter(ITEMS, now.items);
        self.histogram(DURATION, Some("complete"), &now.completed);
        self.histogram(DURATION, Some("error"), &now.failed);
        self.histogram(DURATION, Some("cancel"), &now.cancelled);
    }

    fn sent(&mut self, (name, _): Metric) -> &mut u64 {
        self.counters.entry(name).or_default()
    }

    /// Sends the gain and not the total, so that a count goes on rising when its id is used again.
    fn counter(&mut self, metric @ (name, help): Metric, total: u64) {
        let gain = total.saturating_sub(*self.sent(metric));
        *self.sent(metric) += gain;
        metrics::describe_counter!(name, Unit::Count, help);
        metrics::counter!(name, self.labels.iter()).increment(gain);
    }

    fn gauge(&self, (name, help): Metric, value: usize) {
        metrics::describe_gauge!(name, Unit::Count, help);
        metrics::gauge!(name, self.labels.iter()).set(value as f64);
    }

    fn histogram(&mut self, (name, help): Metric, outcome: Option<&'static str>, now: &Histogram) {
        let mut labels = self.labels.clone();
        labels.extend(outcome.map(|outcome| Label::new("outcome", outcome)));
        metrics::describe_histogram!(name, Unit::Seconds, help);
        let histogram = metrics::histogram!(name, labels);
        let record = |time, count| histogram.record_many(time, count as usize);
        let sent = self.histograms.entry((name, outcome)).or_default();
        sent.catch_up(now, MAX_SAMPLES, record);
    }
}
