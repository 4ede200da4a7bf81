//! Callers that await blocking jobs.

use std::convert::Infallible;
use std::hint::black_box;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use futures::future::join_all;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::oneshot;
use tokio_flux::Mono;

use crate::harness::{Run, Workload, runtime_with_pool};

type Job = fn(u64) -> u64;

static RAYON: LazyLock<ThreadPool> = LazyLock::new(|| {
    ThreadPoolBuilder::new()
        .thread_name(|_| "rayon".into())
        .build()
        .unwrap()
});

async fn ours(job: Job, n: u64) -> u64 {
    Mono::blocking(move || Ok::<_, Infallible>(job(n)))
        .await
        .unwrap()
}

async fn spawn_blocking(job: Job, n: u64) -> u64 {
    tokio::task::spawn_blocking(move || job(n)).await.unwrap()
}

async fn unblock(job: Job, n: u64) -> u64 {
    blocking::unblock(move || job(n)).await
}

async fn on_rayon(job: Job, n: u64) -> u64 {
    let (sender, receiver) = oneshot::channel();
    RAYON.spawn(move || sender.send(job(n)).unwrap());
    receiver.await.unwrap()
}

#[derive(Clone, Copy)]
struct Load {
    job: Job,
    callers: u64,
    jobs: u64,
    /// How long a caller waits before each job.
    pause: Duration,
    records_latency: bool,
}

impl Load {
    fn new(job: Job, callers: u64, jobs: u64) -> Self {
        let (pause, records_latency) = (Duration::ZERO, false);
        Self {
            job,
            callers,
            jobs,
            pause,
            records_latency,
        }
    }

    async fn run<F: Future<Output = u64> + Send + 'static>(
        self,
        offload: impl Fn(Job, u64) -> F + Copy + Send + 'static,
    ) -> Run {
        let each = self.jobs / self.callers;
        let caller = move || async move {
            let mut latencies = Vec::new();
            for n in 0..each {
                if !self.pause.is_zero() {
                    tokio::time::sleep(self.pause).await;
                }
                let start = self.records_latency.then(Instant::now);
                assert_eq!(offload(self.job, n).await, n);
                latencies.extend(start.map(|start| start.elapsed()));
            }
            latencies
        };
        let callers = join_all((0..self.callers).map(|_| tokio::spawn(caller()))).await;
        let latencies: Vec<_> = callers.into_iter().flat_map(Result::unwrap).collect();
        if self.records_latency {
            latencies.into()
        } else {
            (each * self.callers).into()
        }
    }

    fn beside_default(self) -> Workload {
        let default = runtime_with_pool("default", None);
        Workload::default()
            .with_task("Mono::blocking", move || self.run(ours))
            .on_threads("bounded_elastic")
            .with_task_on("spawn_blocking", default, move || self.run(spawn_blocking))
            .on_threads("default")
    }

    fn beside_all(self) -> Workload {
        let capped = runtime_with_pool("capped", Some(4));
        self.beside_default()
            .with_task_on("spawn_blocking, 4 threads", capped, move || {
                self.run(spawn_blocking)
            })
            .on_threads("capped")
            .with_task("blocking::unblock", move || self.run(unblock))
            .on_threads("blocking-")
            .with_task("rayon + oneshot", move || self.run(on_rayon))
            .on_threads("rayon")
    }
}

pub(crate) fn empty_jobs(callers: u64) -> Workload {
    Load::new(
        black_box,
        callers,
        if callers == 1 { 4_000 } else { 51_200 },
    )
    .beside_all()
}

pub(crate) fn short_jobs() -> Workload {
    static STEPS: LazyLock<u64> = LazyLock::new(|| steps_in(Duration::from_micros(2)));
    LazyLock::force(&STEPS);
    Load::new(|n| compute(*STEPS, n), 64, 32_000).beside_all()
}

pub(crate) fn sleeping_jobs() -> Workload {
    let job = |n| {
        thread::sleep(Duration::from_millis(1));
        n
    };
    let load = Load::new(job, 256, 25_600);
    Load {
        records_latency: true,
        ..load
    }
    .beside_default()
}

pub(crate) fn trickle() -> Workload {
    let (pause, records_latency) = (Duration::from_millis(5), true);
    let load = Load::new(black_box, 1, 60);
    let idle = || {
        thread::sleep(Duration::from_millis(100));
        1
    };
    let workload = Load {
        pause,
        records_latency,
        ..load
    }
    .beside_default();
    workload.with("both pools idle for 100 ms", idle)
}

/// A fixed amount of work, so that a job that loses its core does not finish early.
fn compute(steps: u64, n: u64) -> u64 {
    black_box((0..steps).fold(n, |x, step| black_box(x.rotate_left(7) ^ step)));
    n
}

fn steps_in(time: Duration) -> u64 {
    const TRIAL: u64 = 100_000;
    let trial = |_| {
        let start = Instant::now();
        compute(TRIAL, 0);
        start.elapsed()
    };
    (TRIAL as f64 * time.div_duration_f64((0..20).map(trial).min().unwrap())) as u64
}
