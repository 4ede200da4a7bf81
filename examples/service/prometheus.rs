//! Every scheduler's metrics, in Prometheus's text format.

use std::time::Duration;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio_flux::{Error, Mono, Scheduler, metrics, schedulers};

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// In seconds.
const BUCKETS: [f64; 8] = [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0, 100.0];
const UPKEEP: Duration = Duration::from_secs(1);
const MAX_QUEUED_SCRAPES: usize = 16;

#[derive(Clone)]
pub(crate) struct Prometheus {
    recorder: PrometheusHandle,
    /// A thread of its own, so that a scrape is answered while the other pools are full.
    thread: Scheduler,
}

impl Prometheus {
    /// Call it first: it covers only the schedulers that are made later.
    pub(crate) fn install() -> anyhow::Result<Self> {
        let builder = PrometheusBuilder::new().with_recommended_naming(true);
        let recorder = builder.set_buckets(&BUCKETS)?.install_recorder()?;
        let thread = schedulers::new_single("metrics")
            .max_queued(MAX_QUEUED_SCRAPES)
            .build()?;
        schedulers::enable_metrics();

        // So that samples do not pile up between scrapes.
        let upkeep = recorder.clone();
        thread.schedule_periodically(UPKEEP, UPKEEP, move || {
            metrics::export();
            upkeep.run_upkeep();
        })?;
        Ok(Self { recorder, thread })
    }

    pub(crate) async fn scrape(self) -> Result<String, Error> {
        let page = Mono::from_supplier(move || {
            metrics::export();
            self.recorder.render()
        });
        page.subscribe_on(self.thread).await
    }
}
