//! Hot sources: sinks beside Tokio's channels, and a cached Mono beside a shared future.

use std::hint::black_box;
use std::thread;

use futures::FutureExt;
use futures::future::join_all;
use tokio::sync::{broadcast, mpsc};
use tokio::task::yield_now;
use tokio_flux::{Mono, sinks};

use crate::harness::{Workload, read};

const ITEMS: u64 = 400_000;
const SLOTS: usize = 256;
const SUBSCRIBERS: usize = 100;
const EVENTS: u64 = 10_000;

fn checked(sum: u64, producers: u64) -> u64 {
    let each = ITEMS / producers;
    assert_eq!(sum, producers * each * (each - 1) / 2);
    ITEMS
}

/// Tasks, or threads, send through 256 slots to one task.
pub(crate) fn unicast(producers: u64) -> Workload {
    let each = ITEMS / producers;
    Workload::default()
        .with_task("send, Stream", move || async move {
            let (sink, flux) = sinks::unicast(SLOTS);
            for sink in vec![sink; producers as usize] {
                tokio::spawn(async move {
                    for n in 0..each {
                        sink.send(n).await.unwrap();
                    }
                });
            }
            checked(read(flux).await, producers)
        })
        .with_task("  blocking_send on threads", move || async move {
            let (sink, flux) = sinks::unicast(SLOTS);
            for sink in vec![sink; producers as usize] {
                thread::spawn(move || (0..each).for_each(|n| sink.blocking_send(n).unwrap()));
            }
            checked(read(flux).await, producers)
        })
        .with_task("tokio mpsc", move || async move {
            let (sender, receiver) = mpsc::channel(SLOTS);
            for sender in vec![sender; producers as usize] {
                tokio::spawn(async move {
                    for n in 0..each {
                        sender.send(n).await.unwrap();
                    }
                });
            }
            checked(receive(receiver).await, producers)
        })
        .with_task("tokio mpsc, from threads", move || async move {
            let (sender, receiver) = mpsc::channel(SLOTS);
            for sender in vec![sender; producers as usize] {
                thread::spawn(move || (0..each).for_each(|n| sender.blocking_send(n).unwrap()));
            }
            checked(receive(receiver).await, producers)
        })
}

async fn receive(mut receiver: mpsc::Receiver<u64>) -> u64 {
    let mut sum = 0;
    while let Some(n) = receiver.recv().await {
        sum += n;
    }
    sum
}

/// One task sends to 100, which get every event. An item is one delivery.
pub(crate) fn broadcast() -> Workload {
    async fn delivered(subscribers: Vec<tokio::task::JoinHandle<u64>>) -> u64 {
        for sum in join_all(subscribers).await {
            assert_eq!(sum.unwrap(), EVENTS * (EVENTS - 1) / 2);
        }
        EVENTS * SUBSCRIBERS as u64
    }
    Workload::default()
        .with_task("multicast, Stream", || async {
            let (sink, flux) = sinks::multicast(SLOTS);
            let subscribers = (0..SUBSCRIBERS)
                .map(|_| tokio::spawn(read(flux.clone())))
                .collect();
            while sink.current_subscriber_count() < SUBSCRIBERS {
                yield_now().await;
            }
            for n in 0..EVENTS {
                sink.send(n).await.unwrap();
            }
            drop(sink);
            delivered(subscribers).await
        })
        // It cannot make its sender wait, so it has room for everything.
        .with_task("tokio broadcast", || async {
            let sender = broadcast::Sender::new(EVENTS as usize);
            let subscribe = |_| {
                let (mut receiver, mut sum) = (sender.subscribe(), 0);
                tokio::spawn(async move {
                    while let Ok(n) = receiver.recv().await {
                        sum += n;
                    }
                    sum
                })
            };
            let subscribers = (0..SUBSCRIBERS).map(subscribe).collect();
            for n in 0..EVENTS {
                sender.send(n).unwrap();
            }
            drop(sender);
            delivered(subscribers).await
        })
}

/// Clones a handle to a value that is known, and awaits it.
pub(crate) fn cache_hit() -> Workload {
    async fn hits<F: Future + Clone>(cached: F, value: fn(F::Output) -> u64) -> u64 {
        let mut sum = 0;
        for _ in 0..ITEMS {
            sum += value(black_box(&cached).clone().await);
        }
        sum
    }
    let one = || Mono::from_supplier(|| black_box(1));
    Workload::default()
        .with_task("cache, .await", move || hits(one().cache(), Result::unwrap))
        .with_task("  boxed", move || {
            hits(one().cache().boxed(), Result::unwrap)
        })
        .with_task("  cache_for", move || {
            hits(one().cache_for(std::time::Duration::MAX), Result::unwrap)
        })
        .with_task("futures Shared", || {
            hits(async { black_box(1) }.shared(), |n| n)
        })
}
