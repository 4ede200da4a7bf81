//! Items that cross one thread boundary through 256 slots, from a thread of their own to a task.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{future, thread};

use futures::{Stream, StreamExt};
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;
use tokio_flux::{Error, Flux, schedulers};

use crate::harness::{Workload, read};

const ITEMS: u64 = 1_000_000;
const SLOTS: usize = 256;
const SLOW_ITEMS: usize = 400;

/// The peers' counterpart of `single()`.
static WRITER: LazyLock<Handle> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let handle = runtime.handle().clone();
    thread::spawn(move || runtime.block_on(future::pending::<()>()));
    handle
});

fn checked(sum: u64) -> u64 {
    assert_eq!(sum, ITEMS * (ITEMS - 1) / 2);
    ITEMS
}

async fn read_all(stream: impl Stream<Item = Result<u64, Error>>) -> u64 {
    checked(read(stream).await)
}

pub(crate) fn throughput() -> Workload {
    let numbers = || Flux::from_iter(0..black_box(ITEMS));
    Workload::default()
        .with_task("subscribe_on, Stream", move || {
            read_all(numbers().subscribe_on(schedulers::single()))
        })
        .with_task("  publish_on, .await", move || async move {
            let sum = numbers()
                .publish_on(schedulers::single())
                .fold(0, |sum, n| sum + n);
            checked(sum.await.unwrap())
        })
        .with_task("  Flux::blocking, Stream", || {
            read_all(Flux::blocking(|out| {
                (0..ITEMS).try_for_each(|n| out.send(n))
            }))
        })
        .with_task("tokio mpsc", tokio_mpsc)
        .with_task("tokio mpsc, in batches", tokio_mpsc_batches)
        .with_task("flume", flume)
}

async fn tokio_mpsc() -> u64 {
    let ((sender, mut receiver), mut sum) = (mpsc::channel(SLOTS), 0);
    WRITER.spawn(async move {
        for n in 0..ITEMS {
            sender.send(n).await.unwrap();
        }
    });
    while let Some(n) = receiver.recv().await {
        sum += n;
    }
    checked(sum)
}

async fn tokio_mpsc_batches() -> u64 {
    let ((sender, mut receiver), mut sum) = (mpsc::channel(SLOTS), 0);
    WRITER.spawn(async move {
        let mut numbers = 0..ITEMS;
        while !numbers.is_empty() {
            let permits = sender.reserve_many(SLOTS / 2).await.unwrap();
            permits
                .zip(&mut numbers)
                .for_each(|(permit, n)| permit.send(n));
        }
    });
    let mut batch = Vec::with_capacity(SLOTS);
    while receiver.recv_many(&mut batch, SLOTS).await > 0 {
        sum += batch.drain(..).sum::<u64>();
    }
    checked(sum)
}

async fn flume() -> u64 {
    let ((sender, receiver), mut sum) = (flume::bounded(SLOTS), 0);
    WRITER.spawn(async move {
        for n in 0..ITEMS {
            sender.send_async(n).await.unwrap();
        }
    });
    while let Ok(n) = receiver.recv_async().await {
        sum += n;
    }
    checked(sum)
}

/// Gives the time at which each item was made, one each millisecond.
fn slow_items() -> impl Iterator<Item = Instant> {
    (0..SLOW_ITEMS).map(|_| {
        thread::sleep(Duration::from_millis(1));
        Instant::now()
    })
}

pub(crate) fn latency() -> Workload {
    Workload::default()
        .with_task("subscribe_on, Stream", || {
            let items = Flux::from_iter(slow_items()).subscribe_on(schedulers::single());
            StreamExt::map(items, |made| made.unwrap().elapsed()).collect::<Vec<_>>()
        })
        .with_task("tokio mpsc", || async {
            let ((sender, mut receiver), mut latencies) = (mpsc::channel(SLOTS), Vec::new());
            WRITER.spawn(async move {
                for made in slow_items() {
                    sender.send(made).await.unwrap();
                }
            });
            while let Some(made) = receiver.recv().await {
                latencies.push(made.elapsed());
            }
            latencies
        })
}
