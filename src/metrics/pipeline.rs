//! The metrics of named pipelines.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Instant;

use super::histogram::{AtomicHistogram, Histogram};
use super::striped::Striped;

/// Series are kept for good, so a name or a tag that is made from a request must not add one each time.
const MAX_SERIES: usize = 1_000;
/// Nor may one such pipeline use up the room of the others.
const MAX_SERIES_OF_NAME: usize = 100;
/// The tag of what is beyond the second limit, and also the name of what is beyond the first.
const OVERFLOW: &str = "overflow";
/// Labels that we or an exporter add.
const RESERVED: [&str; 5] = ["name", "outcome", OVERFLOW, "le", "quantile"];

static REGISTRY: Registry = Registry::new();

type Tags = BTreeMap<String, String>;

/// What the subscriptions with one name and set of tags have done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineMetrics {
    /// The pipeline's name.
    pub name: String,
    /// Its tags, with each key made fit to be a label.
    pub tags: BTreeMap<String, String>,
    /// Items so far, also of subscriptions that have not ended.
    pub items: u64,
    /// How long each subscription that completed took.
    pub completed: Histogram,
    /// The same for those that ended with an error.
    pub failed: Histogram,
    /// The same for those that were dropped before their end.
    pub cancelled: Histogram,
}

/// How a subscription ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Complete,
    Error,
    Cancel,
}

/// Records one subscription. Dropping it before [`end`](Self::end) records a cancellation.
pub(crate) struct PipelineMeter {
    series: Arc<Series>,
    /// `None` once it has ended.
    began: Option<Instant>,
}

impl PipelineMeter {
    /// Starts the clock. Of two tags with one key, the later holds.
    pub(crate) fn new<'a>(name: &str, tags: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let tags = tags.into_iter();
        let tags = tags.map(|(key, value)| (label(key), value.to_owned()));
        Self {
            series: REGISTRY.series(name, tags.collect()),
            began: Some(Instant::now()),
        }
    }

    #[inline]
    pub(crate) fn item(&self) {
        self.series.items.local().fetch_add(1, Relaxed);
    }

    /// Only the first call counts.
    pub(crate) fn end(&mut self, outcome: Outcome) {
        let times = match outcome {
            Outcome::Complete => &self.series.completed,
            Outcome::Error => &self.series.failed,
            Outcome::Cancel => &self.series.cancelled,
        };
        if let Some(began) = self.began.take() {
            times.record(began.elapsed());
        }
    }
}

impl Drop for PipelineMeter {
    fn drop(&mut self) {
        self.end(Outcome::Cancel);
    }
}

/// Makes `key` a label that no exporter changes. Two that became the same would spoil a whole scrape.
fn label(key: &str) -> String {
    let key = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if key.starts_with(|c: char| c.is_ascii_alphabetic()) && !RESERVED.contains(&&*key) {
        return key;
    }
    format!("tag_{key}")
}

#[derive(Default)]
pub(super) struct Series {
    name: String,
    tags: Tags,
    items: Striped<AtomicU64>,
    completed: AtomicHistogram,
    failed: AtomicHistogram,
    cancelled: AtomicHistogram,
}

impl Series {
    pub(super) fn read(&self) -> PipelineMetrics {
        PipelineMetrics {
            name: self.name.clone(),
            tags: self.tags.clone(),
            completed: Histogram::of([&self.completed]),
            failed: Histogram::of([&self.failed]),
            cancelled: Histogram::of([&self.cancelled]),
            items: self.items.iter().map(|items| items.load(Relaxed)).sum(),
        }
    }
}

pub(super) fn all() -> Vec<Arc<Series>> {
    REGISTRY.all()
}

struct Registry(RwLock<Table>);

impl Registry {
    const fn new() -> Self {
        let names = BTreeMap::new();
        Self(RwLock::new(Table { names, len: 0 }))
    }

    fn series(&self, name: &str, tags: Tags) -> Arc<Series> {
        let table = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let (name, tags) = table.within_limits(name, tags);
        if let Some(series) = table.get(name, &tags) {
            return Arc::clone(series);
        }
        drop(table);
        let mut table = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let (name, tags) = table.within_limits(name, tags);
        table.get_or_add(name, tags)
    }

    fn all(&self) -> Vec<Arc<Series>> {
        let table = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let series = table.names.values().flat_map(BTreeMap::values);
        series.cloned().collect()
    }
}

struct Table {
    names: BTreeMap<String, BTreeMap<Tags, Arc<Series>>>,
    len: usize,
}

impl Table {
    fn get(&self, name: &str, tags: &Tags) -> Option<&Arc<Series>> {
        self.names.get(name)?.get(tags)
    }

    /// The name and tags to record under: these, if they have a series or there is room for one.
    fn within_limits<'a>(&self, name: &'a str, tags: Tags) -> (&'a str, Tags) {
        let of_name = self.names.get(name).map_or(0, BTreeMap::len);
        let has_room = self.len < MAX_SERIES && of_name < MAX_SERIES_OF_NAME;
        if has_room || self.get(name, &tags).is_some() {
            return (name, tags);
        }
        let overflow = Tags::from([(OVERFLOW.to_owned(), "true".to_owned())]);
        if self.len < MAX_SERIES || self.get(name, &overflow).is_some() {
            return (name, overflow);
        }
        (OVERFLOW, overflow)
    }

    fn get_or_add(&mut self, name: &str, tags: Tags) -> Arc<Series> {
        let of_name = self.names.entry(name.to_owned()).or_default();
        let series = of_name.entry(tags).or_insert_with_key(|tags| {
            self.len += 1;
            Arc::new(Series {
                name: name.to_owned(),
                tags: tags.clone(),
                ..Series::default()
            })
        });
        Arc::clone(series)
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn read(name: &str) -> Vec<PipelineMetrics> {
        let mut pipelines = crate::metrics::snapshot().pipelines;
        pipelines.retain(|pipeline| pipeline.name == name);
        pipelines
    }

    fn tags(pairs: &[(&str, &str)]) -> Tags {
        let pairs = pairs.iter();
        pairs.map(|&(k, v)| (k.into(), v.into())).collect()
    }

    #[test]
    fn each_subscription_has_one_ending_and_items_show_before_it() {
        let mut meters = [(); 4].map(|()| PipelineMeter::new("endings", []));
        meters.iter().for_each(PipelineMeter::item);
        assert_eq!(read("endings")[0].items, 4);
        meters[0].end(Outcome::Complete);
        meters[0].end(Outcome::Error);
        meters[1].end(Outcome::Error);
        meters[2].end(Outcome::Cancel);
        drop(meters);
        let [all] = read("endings").try_into().unwrap();
        let endings = [all.completed, all.failed, all.cancelled];
        assert_eq!(endings.map(|times| times.count()), [1, 1, 2]);
    }

    #[test]
    fn the_duration_runs_from_subscription_to_ending() {
        let before = Instant::now();
        let mut meter = PipelineMeter::new("duration", []);
        thread::sleep(std::time::Duration::from_millis(5));
        meter.end(Outcome::Complete);
        let took = read("duration")[0].completed.sum();
        assert!(took.as_millis() >= 5 && took <= before.elapsed());
    }

    #[test]
    fn no_item_is_lost_between_threads() {
        let count = || {
            let meter = PipelineMeter::new("threads", []);
            (0..1_000).for_each(|_| meter.item());
        };
        thread::scope(|scope| (0..40).for_each(|_| _ = scope.spawn(count)));
        assert_eq!(read("threads")[0].items, 40_000);
    }

    #[test]
    fn tags_choose_the_series_whatever_their_order() {
        PipelineMeter::new("tags", [("a", "1"), ("b", "2")]).item();
        PipelineMeter::new("tags", [("b", "0"), ("a", "1"), ("b", "2")]).item();
        PipelineMeter::new("tags", [("a", "2")]).item();
        let series = read("tags").into_iter().map(|one| (one.tags, one.items));
        let both = tags(&[("a", "1"), ("b", "2")]);
        assert!(series.eq([(both, 2), (tags(&[("a", "2")]), 1)]));
    }

    #[test]
    fn keys_become_labels_that_clash_with_none() {
        let keys = ["region", "http.method", "le", "name", "__name__", "1", ""];
        let labels = "region http_method tag_le tag_name tag___name__ tag_1 tag_";
        assert_eq!(keys.map(label).join(" "), labels);
    }

    #[test]
    fn the_series_of_one_name_are_bounded_and_leave_room_for_others() {
        let registry = Registry::new();
        let user = |n: usize| registry.series("users", tags(&[("id", &n.to_string())]));
        (0..5_000).for_each(|n| drop(user(n)));
        assert_eq!(registry.all().len(), MAX_SERIES_OF_NAME + 1);
        assert_eq!(user(7).tags, tags(&[("id", "7")]));
        assert_eq!(user(4_000).name, "users");
        assert_eq!(user(4_000).tags, tags(&[("overflow", "true")]));
        assert_eq!(registry.series("orders", Tags::new()).tags, Tags::new());
    }

    #[test]
    fn names_are_bounded() {
        let registry = Registry::new();
        let named = |n: usize| registry.series(&n.to_string(), Tags::new());
        (0..5_000).for_each(|n| drop(named(n)));
        assert_eq!(registry.all().len(), MAX_SERIES + 1);
        assert_eq!([&named(7).name, &named(4_000).name], ["7", "overflow"]);
    }

    #[cfg(feature = "metrics")]
    #[test]
    fn pipelines_are_exported() {
        let builder = metrics_exporter_prometheus::PrometheusBuilder::new();
        let recorder = builder.build_recorder();
        let mut meter = PipelineMeter::new("say \"hi\"\n", [("le", "x")]);
        for _ in 0..2 {
            meter.item();
            meter.end(Outcome::Error);
            metrics::with_local_recorder(&recorder, crate::metrics::export);
        }
        let (text, labels) = (
            recorder.handle().render(),
            r#"name="say \"hi\"\n",tag_le="x""#,
        );
        for line in [
            format!("pipeline_items{{{labels}}} 2"),
            format!("pipeline_duration_count{{{labels},outcome=\"error\"}} 1"),
            format!("pipeline_duration_count{{{labels},outcome=\"complete\"}} 0"),
        ] {
            assert!(text.lines().any(|other| other == line), "{line} in {text}");
        }
    }
}
