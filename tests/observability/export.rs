//! What Prometheus is shown.

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use prometheus_parse::{Sample, Scrape, Value};
use tokio_flux::{Mono, metrics, schedulers};

use crate::alone;
use crate::support::*;

const GAUGES: [&str; 3] = ["executor_queued", "executor_active", "executor_pool_size"];
const ENDINGS: [&str; 4] = [
    "executor_completed",
    "executor_panicked",
    "executor_rejected",
    "executor_cancelled",
];

fn install() -> PrometheusHandle {
    let builder = PrometheusBuilder::new().set_buckets(&[0.01, 3600.0]);
    builder.unwrap().install_recorder().unwrap()
}

fn parse(text: &str) -> Vec<Sample> {
    let lines = text.lines().map(|line| Ok(line.to_owned()));
    Scrape::parse(lines).unwrap().samples
}

struct Page(Vec<Sample>);

impl Page {
    fn scrape(prometheus: &PrometheusHandle) -> Self {
        metrics::export();
        let text = prometheus.render();
        // The parser skips a line that it cannot read.
        for line in text.lines() {
            let is_comment = line.starts_with("# HELP ") || line.starts_with("# TYPE ");
            assert!(
                is_comment || line.is_empty() || parse(line).len() == 1,
                "{line}"
            );
        }
        Self(parse(&text))
    }

    #[track_caller]
    fn sample(&self, id: &str, metric: &str) -> &Sample {
        let is_it = |one: &&Sample| one.metric == metric && one.labels.get("id") == Some(id);
        let found: Vec<_> = self.0.iter().filter(is_it).collect();
        assert_eq!(found.len(), 1, "{metric} of {id:?}");
        found[0]
    }

    #[track_caller]
    fn get(&self, id: &str, metric: &str) -> f64 {
        match self.sample(id, metric).value {
            Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value) => value,
            _ => panic!("{metric} is not one number"),
        }
    }
}

#[test]
fn the_scrape_has_every_metric_whatever_the_schedulers_name() {
    alone(|| {
        let names = [
            "plain",
            "say \"hi\"\nup 1",
            "C:\\pool\\",
            "a,b=\"c\"} é\r\n",
            "",
        ];
        let pools = names.map(|name| schedulers::new_single(name).metrics().build().unwrap());
        let prometheus = install();
        for pool in &pools {
            call(pool, || std::thread::sleep(ms(20))).wait().unwrap();
            call(pool, fail).wait().unwrap_err();
            pool.schedule_after(HOUR, || {}).unwrap().dispose();
            pool.schedule_periodically(HOUR, HOUR, || {}).unwrap();
        }
        // An export repeats nothing.
        metrics::export();
        let page = Page::scrape(&prometheus);
        for name in names {
            let get = |metric| page.get(name, metric);
            assert_eq!(ENDINGS.map(get), [1.0, 1.0, 0.0, 1.0]);
            assert_eq!(GAUGES.map(get), [0.0, 0.0, 1.0]);
            let scheduled = ["executor_scheduled_once", "executor_scheduled_repetitively"];
            assert_eq!(scheduled.map(get), [3.0, 1.0]);
            let threads = ["executor_threads_created", "executor_threads_retired"];
            assert_eq!(threads.map(get), [1.0, 0.0]);
            assert_eq!(["executor_count", "executor_idle_count"].map(get), [2.0; 2]);
            assert!((0.019..60.0).contains(&get("executor_sum")));
            for metric in ["executor", "executor_idle"] {
                let sample = page.sample(name, metric);
                assert!(matches!(sample.value, Value::Histogram(_)));
                assert_eq!(sample.labels.get("name"), Some(name));
            }
        }
    });
}

#[test]
fn the_exporters_recommended_names_have_the_suffixes_that_prometheus_expects() {
    alone(|| {
        let builder = PrometheusBuilder::new().with_recommended_naming(true);
        let prometheus = builder.install_recorder().unwrap();
        let _pool = schedulers::new_single("pool").metrics().build().unwrap();
        Mono::just(7).name("seven").metrics().block().unwrap();
        metrics::export();
        let text = prometheus.render();
        let count = |ending| text.lines().filter(|line| line.ends_with(ending)).count();
        assert_eq!([" counter", "_total counter"].map(count), [9; 2]);
        assert_eq!([" summary", "_seconds summary"].map(count), [3; 2]);
    });
}

#[test]
fn every_exported_gauge_returns_to_zero_and_every_task_has_one_ending() {
    alone(|| {
        let prometheus = install();
        for &kind in ALL {
            let (rig, id) = (Rig::new(kind, false), format!("{kind:?}"));
            let threads = rig.up_to(2);
            let pool = rig.named(&id, threads, Metered(Limits::queue(STORM_QUEUE)));
            let gauges = |page: &Page| GAUGES.map(|gauge| page.get(&id, gauge));

            let gates: Vec<_> = (0..threads).map(|_| occupy(&pool)).collect();
            pool.schedule(|| {}).unwrap();
            let page = Page::scrape(&prometheus);
            assert_eq!(gauges(&page)[..2], [1.0, threads as f64]);
            drop(gates);
            until_quiet(&pool);

            let tasks = (threads + 1 + storm(&pool, threads)) as f64;
            let page = Page::scrape(&prometheus);
            assert_eq!(gauges(&page)[..2], [0.0; 2]);
            assert_eq!(page.get(&id, "executor_scheduled_once"), tasks);
            let endings = ENDINGS.map(|ending| page.get(&id, ending));
            assert!(endings.iter().sum::<f64>() == tasks && endings[2] >= 1_000.0);

            pool.dispose();
            assert_eq!(gauges(&Page::scrape(&prometheus)), [0.0; 3]);
        }
    });
}

#[test]
fn a_disposed_scheduler_is_zeroed_and_the_heir_to_its_id_counts_on() {
    alone(|| {
        let prometheus = install();
        for round in [1.0, 2.0] {
            let pool = schedulers::new_single("pool").metrics().build().unwrap();
            let (_gate, _queued) = (occupy(&pool), call(&pool, || ()));
            let page = Page::scrape(&prometheus);
            assert_eq!(GAUGES.map(|gauge| page.get("pool", gauge)), [1.0; 3]);
            assert_eq!(page.get("pool", "executor_scheduled_once"), 2.0 * round);
            pool.dispose();
        }
        let page = Page::scrape(&prometheus);
        assert_eq!(GAUGES.map(|gauge| page.get("pool", gauge)), [0.0; 3]);
        for metric in ["cancelled", "threads_created", "threads_retired"] {
            assert_eq!(page.get("pool", &format!("executor_{metric}")), 2.0);
        }
    });
}
