//! Work at full size and at a tenth of it. The cost of an item should be the same in both.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use tokio::sync::oneshot;
use tokio_flux::{Flux, Mono, schedulers};

use crate::harness::{Run, Workload, resident};

fn at_two_sizes<F>(full: u64, run: fn(u64) -> F) -> Workload
where
    F: Future<Output = Run> + Send + 'static,
{
    let sized = |workload: Workload, n: u64| workload.with_task(n.to_string(), move || run(n));
    [full, full / 10]
        .into_iter()
        .fold(Workload::default(), sized)
}

/// The allocator keeps what it has, so only the first run at the larger size shows the true gain.
fn gained(items: u64, before: Option<u64>) -> Run {
    let memory = resident()
        .zip(before)
        .map(|(now, before)| now.saturating_sub(before));
    Run {
        memory,
        ..items.into()
    }
}

/// Pipelines that have each passed one value, and wait for more.
pub(crate) fn waiting_pipelines() -> Workload {
    at_two_sizes(100_000, |count| async move {
        let (before, pool) = (resident(), schedulers::bounded_elastic());
        let start = |n| {
            let source = stream::iter([n]).chain(stream::pending());
            let mut flux = Flux::from_stream(source)
                .publish_on(&pool)
                .map(|n| n + 1)
                .into_stream();
            let first = flux.next().now_or_never();
            (flux, first)
        };
        let mut pipelines: Vec<_> = (0..count).map(start).collect();
        for (flux, _) in pipelines.iter_mut().filter(|(_, first)| first.is_none()) {
            flux.next().await.unwrap().unwrap();
        }
        let settled = async || {
            while pool.stats().busy + pool.stats().queued > 0 {
                tokio::task::yield_now().await;
            }
        };
        settled().await;
        let run = gained(count, before);
        drop(pipelines);
        settled().await;
        run
    })
    .on_threads("bounded_elastic")
}

/// Inners that all wait until the last has started.
pub(crate) fn concurrent_inners() -> Workload {
    at_two_sizes(100_000, |count| async move {
        let mut waiting = Vec::new();
        let flux = Flux::range(0, count).flat_map_with(count as usize, move |n| {
            let (sender, receiver) = oneshot::channel();
            waiting.push(sender);
            if n == count - 1 {
                waiting
                    .drain(..)
                    .for_each(|sender| sender.send(()).unwrap());
            }
            Mono::from_future(receiver)
        });
        (flux.count().await.unwrap() as u64).into()
    })
}

/// Delayed tasks that are all pending, and then cancelled.
pub(crate) fn delayed_tasks() -> Workload {
    at_two_sizes(100_000, |count| async move {
        let (pool, hour) = (schedulers::bounded_elastic(), Duration::from_secs(3600));
        let schedule = |_| pool.schedule_after(hour, || {}).unwrap();
        let tasks: Vec<_> = (0..count).map(schedule).collect();
        tasks.iter().for_each(|task| task.dispose());
        count.into()
    })
}

/// Items through a hop.
pub(crate) fn items() -> Workload {
    at_two_sizes(100_000_000, |count| async move {
        let before = resident();
        let flux = Flux::from_iter(0..count).publish_on(schedulers::single());
        gained(flux.fold(0, |count, _| count + 1).await.unwrap(), before)
    })
}
