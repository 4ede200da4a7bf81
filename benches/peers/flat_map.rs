//! Many inners at once, 256 at most.

use std::future::ready;
use std::hint::black_box;

use futures::{Stream, StreamExt, stream};
use futures_buffered::BufferedStreamExt;
use tokio::sync::{mpsc, oneshot};
use tokio_flux::{Flux, Mono};

use crate::harness::{Workload, read};

const CONCURRENCY: usize = 256;

fn add(sum: u64, n: u64) -> u64 {
    sum + n
}

fn numbers(count: u64) -> impl Stream<Item = u64> {
    stream::iter(0..black_box(count))
}

async fn sum(values: impl Stream<Item = u64>) -> u64 {
    values.fold(0, |sum, n| ready(sum + n)).await
}

/// Checks that each of `count` inners gave its number `times` times.
fn checked(sum: u64, count: u64, times: u64) -> u64 {
    assert_eq!(sum, times * count * (count - 1) / 2);
    count
}

pub(crate) fn ready_inners() -> Workload {
    const N: u64 = 1_000_000;
    let ours = || Flux::range(0, black_box(N)).flat_map(Mono::just);
    Workload::default()
        .with_task("static, .await", move || async move {
            checked(ours().fold(0, add).await.unwrap(), N, 1)
        })
        .with_task("  static, Stream", move || async move {
            checked(read(ours()).await, N, 1)
        })
        .with_task("  boxed inners, .await", || async {
            let flux = Flux::range(0, black_box(N)).flat_map(|n| Mono::just(n).boxed());
            checked(flux.fold(0, add).await.unwrap(), N, 1)
        })
        .with_task("buffer_unordered", || async {
            checked(
                sum(numbers(N).map(ready).buffer_unordered(CONCURRENCY)).await,
                N,
                1,
            )
        })
        .with_task("futures-buffered", || async {
            checked(
                sum(numbers(N).map(ready).buffered_unordered(CONCURRENCY)).await,
                N,
                1,
            )
        })
}

pub(crate) fn pairs() -> Workload {
    const N: u64 = 300_000;
    Workload::default()
        .with_task("static, .await", || async {
            let flux = Flux::range(0, black_box(N)).flat_map(|n| Flux::from_iter([n, n]));
            checked(flux.fold(0, add).await.unwrap(), N, 2)
        })
        .with_task("flat_map_unordered", || async {
            let values = numbers(N).flat_map_unordered(CONCURRENCY, |n| stream::iter([n, n]));
            checked(sum(values).await, N, 2)
        })
}

/// Starts a task that answers each number with itself, and gives the way to ask it.
fn echo() -> impl Fn(u64) -> oneshot::Receiver<u64> {
    let (requests, mut inbox) = mpsc::unbounded_channel::<(u64, oneshot::Sender<u64>)>();
    tokio::spawn(async move {
        while let Some((n, reply)) = inbox.recv().await {
            reply.send(n).unwrap();
        }
    });
    move |n| {
        let (reply, answer) = oneshot::channel();
        requests.send((n, reply)).unwrap();
        answer
    }
}

pub(crate) fn pending() -> Workload {
    const N: u64 = 200_000;
    Workload::default()
        .with_task("static, .await", || async {
            let ask = echo();
            let flux = Flux::range(0, N).flat_map(move |n| Mono::from_future(ask(n)));
            checked(flux.fold(0, add).await.unwrap(), N, 1)
        })
        .with_task("buffer_unordered", || async {
            let answers = numbers(N).map(echo()).buffer_unordered(CONCURRENCY);
            checked(sum(answers.map(Result::unwrap)).await, N, 1)
        })
        .with_task("futures-buffered", || async {
            let answers = numbers(N).map(echo()).buffered_unordered(CONCURRENCY);
            checked(sum(answers.map(Result::unwrap)).await, N, 1)
        })
}
