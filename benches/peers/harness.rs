//! Runs contenders in turn, and takes medians.

use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use cpu_time::ProcessTime;
use futures::{Stream, StreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio_flux::Error;

const ROUNDS: usize = 15;

/// What a contender says about one run.
#[derive(Default)]
pub(crate) struct Run {
    pub(crate) items: u64,
    /// The 50th and 99th percentiles of latency.
    pub(crate) latency: Option<(Duration, Duration)>,
    /// Resident memory gained, in bytes.
    pub(crate) memory: Option<u64>,
}

impl From<u64> for Run {
    fn from(items: u64) -> Self {
        Self {
            items,
            ..Self::default()
        }
    }
}

impl From<Vec<Duration>> for Run {
    fn from(mut latencies: Vec<Duration>) -> Self {
        latencies.sort();
        let at = |percent: usize| latencies[latencies.len() * percent / 100];
        Self {
            latency: Some((at(50), at(99))),
            ..Self::from(latencies.len() as u64)
        }
    }
}

struct Contender {
    name: String,
    /// How the names of the threads that it offloads to begin.
    threads: Option<&'static str>,
    run: Box<dyn FnMut() -> Run>,
}

/// Contenders that do the same work. Ratios are taken against the first.
#[derive(Default)]
pub(crate) struct Workload(Vec<Contender>);

/// A contender's medians. Times are in nanoseconds for each item.
pub(crate) struct Figures {
    pub(crate) name: String,
    pub(crate) wall: f64,
    pub(crate) cpu: f64,
    pub(crate) latency: Option<(f64, f64)>,
    /// The most that existed after any run.
    pub(crate) threads: Option<usize>,
    /// Bytes for each item, in the run that gained the most.
    pub(crate) memory: Option<f64>,
}

struct Sample {
    run: Run,
    wall: Duration,
    cpu: Duration,
    threads: Option<usize>,
}

impl Workload {
    pub(crate) fn with<R: Into<Run>>(
        mut self,
        name: impl Into<String>,
        mut run: impl FnMut() -> R + 'static,
    ) -> Self {
        self.0.push(Contender {
            name: name.into(),
            threads: None,
            run: Box::new(move || run().into()),
        });
        self
    }

    /// Adds a contender that runs as a task on a default multi-thread runtime of its own.
    pub(crate) fn with_task<F>(
        self,
        name: impl Into<String>,
        task: impl Fn() -> F + 'static,
    ) -> Self
    where
        F: Future<Output: Into<Run> + Send> + Send + 'static,
    {
        self.with_task_on(name, runtime().build().unwrap(), task)
    }

    pub(crate) fn with_task_on<F>(
        self,
        name: impl Into<String>,
        runtime: Runtime,
        task: impl Fn() -> F + 'static,
    ) -> Self
    where
        F: Future<Output: Into<Run> + Send> + Send + 'static,
    {
        self.with(name, move || {
            runtime.block_on(runtime.spawn(task())).unwrap()
        })
    }

    /// Counts the threads whose names begin with `prefix` against the last contender.
    pub(crate) fn on_threads(mut self, prefix: &'static str) -> Self {
        self.0.last_mut().unwrap().threads = Some(prefix);
        self
    }

    pub(crate) fn measure(mut self) -> Vec<Figures> {
        let count = self.0.len();
        let mut samples: Vec<Vec<Sample>> = self.0.iter().map(|_| Vec::new()).collect();
        // The first round warms up. Each starts with another contender.
        for round in 0..=ROUNDS {
            for index in (0..count).map(|index| (index + round) % count) {
                samples[index].push(self.0[index].sample());
            }
        }
        let contenders = self.0.into_iter().zip(samples);
        contenders
            .map(|(contender, samples)| figures(contender.name, &samples))
            .collect()
    }
}

impl Contender {
    fn sample(&mut self) -> Sample {
        // Lets the last contender's threads stop spinning.
        thread::sleep(Duration::from_millis(5));
        let (wall, cpu) = (Instant::now(), ProcessTime::now());
        let run = (self.run)();
        Sample {
            wall: wall.elapsed(),
            cpu: cpu.elapsed(),
            threads: self.threads.and_then(threads_named),
            run,
        }
    }
}

fn figures(name: String, all: &[Sample]) -> Figures {
    let timed = &all[1..];
    let median = |of: &dyn Fn(&Sample) -> Option<f64>| {
        let mut values: Vec<f64> = timed.iter().filter_map(of).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied()
    };
    let nanos = |time: Duration| time.as_nanos() as f64;
    let p50 = median(&|s| s.run.latency.map(|(p50, _)| nanos(p50)));
    let p99 = median(&|s| s.run.latency.map(|(_, p99)| nanos(p99)));
    let memory = all
        .iter()
        .filter_map(|s| Some(s.run.memory? as f64 / s.run.items as f64));
    Figures {
        name,
        wall: median(&|s| Some(nanos(s.wall) / s.run.items as f64)).unwrap(),
        cpu: median(&|s| Some(nanos(s.cpu) / s.run.items as f64)).unwrap(),
        latency: p50.zip(p99),
        threads: all.iter().filter_map(|s| s.threads).max(),
        memory: memory.max_by(f64::total_cmp),
    }
}

/// Sums `stream` in a `next` loop.
pub(crate) async fn read(stream: impl Stream<Item = Result<u64, Error>>) -> u64 {
    let (mut stream, mut sum) = (pin!(stream), 0);
    while let Some(n) = stream.next().await {
        sum += n.unwrap();
    }
    sum
}

pub(crate) fn runtime() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all();
    builder
}

/// A default runtime whose blocking threads, which start after its workers, are called `name`.
pub(crate) fn runtime_with_pool(name: &'static str, max_threads: Option<usize>) -> Runtime {
    let (workers, started) = (
        thread::available_parallelism().unwrap().get(),
        AtomicUsize::new(0),
    );
    let mut builder = runtime();
    builder.thread_name_fn(move || {
        let is_worker = started.fetch_add(1, Relaxed) < workers;
        String::from(if is_worker { "worker" } else { name })
    });
    if let Some(max_threads) = max_threads {
        builder.max_blocking_threads(max_threads);
    }
    builder.build().unwrap()
}

/// `None` where there is no `/proc`.
fn threads_named(prefix: &str) -> Option<usize> {
    let tasks = fs::read_dir("/proc/self/task").ok()?.flatten();
    let names = tasks.filter_map(|task| fs::read_to_string(task.path().join("comm")).ok());
    Some(names.filter(|name| name.starts_with(prefix)).count())
}

/// The process's resident memory in bytes. `None` where there is no `/proc`.
pub(crate) fn resident() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}
