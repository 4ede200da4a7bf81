//! Synchronous operators.

use std::future::ready;
use std::hint::black_box;
use std::pin::Pin;

use futures::{Stream, TryFutureExt, TryStreamExt, stream};
use tokio::sync::oneshot;
use tokio_flux::types::Subscriber;
use tokio_flux::{Error, Flux, Mono, Publisher};

use crate::harness::{Workload, read};

const ITEMS: u64 = 10_000_000;
const MONOS: u64 = 1_000_000;

fn triple(n: u64) -> u64 {
    n.wrapping_mul(3)
}

fn is_even(n: &u64) -> bool {
    n.is_multiple_of(2)
}

fn mix(n: u64) -> u64 {
    n ^ (n >> 3)
}

fn chain() -> Flux<u64, impl Publisher<Item = u64> + Clone> {
    Flux::range(0, black_box(ITEMS))
        .map(triple)
        .filter(is_even)
        .map(mix)
}

fn peer_chain() -> impl Stream<Item = Result<u64, Error>> {
    stream::iter((0..black_box(ITEMS)).map(Ok))
        .map_ok(triple)
        .try_filter(|n| ready(is_even(n)))
        .map_ok(mix)
}

fn plain_sum() -> u64 {
    (0..black_box(ITEMS))
        .map(triple)
        .filter(is_even)
        .map(mix)
        .sum()
}

pub(crate) fn flux() -> Workload {
    let expected = plain_sum();
    let checked = move |sum: u64| {
        assert_eq!(sum, expected);
        ITEMS
    };
    let add = |sum: u64, n: u64| sum + n;
    Workload::default()
        .with_task("static, .await", move || async move {
            checked(chain().fold(0, add).await.unwrap())
        })
        .with_task("  boxed, .await", move || async move {
            checked(chain().boxed().fold(0, add).await.unwrap())
        })
        .with_task("  static, Stream", move || async move {
            checked(read(chain()).await)
        })
        .with_task("  static, subscribe", || async {
            let (done, finished) = oneshot::channel();
            let subscriber = Subscriber::new().on_next(|n| _ = black_box(n));
            chain().subscribe_with(subscriber.on_complete(|| done.send(ITEMS).unwrap()));
            finished.await.unwrap()
        })
        .with_task("TryStreamExt", move || async move {
            let sum = peer_chain().try_fold(0, |sum, n| ready(Ok(sum + n)));
            checked(sum.await.unwrap())
        })
        .with_task("TryStreamExt, Stream", move || async move {
            checked(read(peer_chain()).await)
        })
        .with("Iterator", move || checked(plain_sum()))
}

async fn await_each<F: Future<Output = Result<u64, Error>>>(make: impl Fn(u64) -> F) -> u64 {
    for n in 0..MONOS {
        assert_eq!(make(black_box(n)).await.unwrap(), triple(mix(triple(n))));
    }
    MONOS
}

pub(crate) fn mono() -> Workload {
    type Boxed = Pin<Box<dyn Future<Output = Result<u64, Error>> + Send>>;
    let ours = |n| Mono::just(n).map(triple).map(mix).map(triple);
    Workload::default()
        .with_task("static, .await", move || await_each(ours))
        .with_task("  boxed, .await", move || {
            await_each(move |n| black_box(ours(n).boxed()))
        })
        .with_task("futures in Box::pin", || {
            await_each(|n| {
                let future = ready(Ok(n)).map_ok(triple).map_ok(mix).map_ok(triple);
                // Or the compiler takes the box away.
                black_box::<Boxed>(Box::pin(future))
            })
        })
}
