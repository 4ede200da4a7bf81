//! Turns an operator, and each of its peers, into a contender for every interface.

use std::future::ready;
use std::hint::black_box;
use std::marker::PhantomData;
use std::pin::pin;

use futures::executor::block_on;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use tokio::sync::oneshot;
use tokio_flux::{Error, Flux, Mono, Publisher, Repeatable};

use crate::column::Interface::{self, Await, Block, Boxed, Next, Subscribe};
use crate::contender::{Contender, Job, Plain, Who};
use crate::item::{Item, Output, tally};
use crate::measure::Clock;

pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) contenders: Vec<Contender>,
    pub(crate) size: Size,
    pub(crate) clock: Clock,
    /// Whether it runs in a span, under a global `tracing` subscriber.
    pub(crate) is_traced: bool,
}

/// How many items a row can be run with.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Size {
    /// A Mono has one, whatever the column says.
    One,
    /// A million would take too long.
    Usual,
    Any,
}

/// Adds the contenders for items of type `T` to the rows.
pub(crate) struct Table<'a, T>(&'a mut Vec<Row>, PhantomData<T>);

/// The same, for one row.
pub(crate) struct Entry<'a, T>(&'a mut Row, PhantomData<T>);

impl<'a, T: Item> Table<'a, T> {
    pub(crate) fn new(rows: &'a mut Vec<Row>) -> Self {
        Self(rows, PhantomData)
    }

    pub(crate) fn row(&mut self, name: &'static str) -> Entry<'_, T> {
        let found = self.0.iter().position(|row| row.name == name);
        let index = found.unwrap_or_else(|| {
            self.0.push(Row {
                name,
                contenders: Vec::new(),
                size: Size::Any,
                clock: Clock::Wall,
                is_traced: false,
            });
            self.0.len() - 1
        });
        Entry(&mut self.0[index], PhantomData)
    }

    /// `make` is given the number of items.
    pub(crate) fn flux<U: Output, P: Publisher<Item = U>>(
        &mut self,
        name: &'static str,
        make: impl Fn(u64) -> Flux<U, P> + Plain,
    ) -> Entry<'_, T> {
        let sum = move |n| make(n).fold(0, tally);
        let mut entry = self.row(name);
        let mut add = |interface, job| entry.add(Who::Ours, interface, job);
        add(Await, Job::task(move |n| checksum(sum, n)));
        if T::IS_CROSSED {
            add(Next, Job::task(move |n| read(make, n)));
            add(Subscribe, Job::task(move |n| subscribe(make(n))));
            add(Block, Job::thread(move |n| sum(n).block().unwrap()));
            let boxed = move |n| black_box(make(n).boxed_once()).fold(0, tally);
            add(Boxed, Job::task(move |n| checksum(boxed, n)));
        }
        entry
    }

    pub(crate) fn mono<U: Output, P: Repeatable<Item = U>>(
        &mut self,
        name: &'static str,
        make: impl Fn(T) -> Mono<U, P> + Plain,
    ) -> Entry<'_, T> {
        let make = move |n| make(T::new(n));
        let mut entry = self.row(name).size(Size::One);
        let mut add = |interface, job| entry.add(Who::Ours, interface, job);
        add(Await, Job::task(move |n| checksum(make, n)));
        if T::IS_CROSSED {
            add(Subscribe, Job::task(move |n| subscribe(make(n).flux())));
            let block = move |n| tally(0, make(n).block().unwrap());
            add(Block, Job::thread(block));
            let boxed = move |n| black_box(make(n).boxed());
            add(Boxed, Job::task(move |n| checksum(boxed, n)));
        }
        entry
    }
}

impl<T: Item> Entry<'_, T> {
    /// A peer of a Flux, read by `try_fold` and by a loop, since either may be the faster. Its
    /// `subscribe` is a spawned task.
    pub(crate) fn stream<S, U: Output>(
        mut self,
        library: &'static str,
        make: impl Fn(u64) -> S + Plain,
    ) -> Self
    where
        S: Stream<Item = Result<U, Error>> + Send + 'static,
    {
        let (peer, boxed) = (Who::Peer(library), move |n| black_box(make(n).boxed()));
        self.summed(peer, move |n| fold(make, n));
        self.summed(peer, move |n| read(make, n));
        if T::IS_CROSSED {
            self.add(peer, Next, Job::task(move |n| read(make, n)));
            self.add(peer, Boxed, Job::task(move |n| fold(boxed, n)));
            self.add(peer, Boxed, Job::task(move |n| read(boxed, n)));
        }
        self
    }

    /// A peer of a Mono.
    pub(crate) fn future<F, U: Output>(
        mut self,
        library: &'static str,
        make: impl Fn(T) -> F + Plain,
    ) -> Self
    where
        F: Future<Output = Result<U, Error>> + Send + 'static,
    {
        let (peer, make) = (Who::Peer(library), move |n| make(T::new(n)));
        self.summed(peer, move |n| checksum(make, n));
        if T::IS_CROSSED {
            let boxed = move |n| black_box(make(n).boxed());
            self.add(peer, Boxed, Job::task(move |n| checksum(boxed, n)));
        }
        self
    }

    /// Awaits, spawns and blocks on a peer's checksum.
    fn summed<F>(&mut self, peer: Who, sum: impl Fn(u64) -> F + Plain)
    where
        F: Future<Output = u64> + Send + 'static,
    {
        self.add(peer, Await, Job::task(sum));
        if T::IS_CROSSED {
            self.add(peer, Subscribe, Job::task(move |n| spawn(sum(n))));
            self.add(peer, Block, Job::thread(move |n| block_on(sum(n))));
        }
    }

    /// The same work with no errors, no waiting and no threads.
    pub(crate) fn limit<I>(mut self, make: impl Fn(u64) -> I + Plain) -> Self
    where
        I: Iterator<Item: Output>,
    {
        if T::IS_CROSSED {
            let job = Job::thread(move |n| make(n).fold(0, tally));
            self.add(Who::Limit, Await, job);
        }
        self
    }

    /// A contender that is no pipeline, and gives its own checksum.
    pub(crate) fn task<F>(mut self, who: Who, once: impl Fn(u64) -> F + Plain) -> Self
    where
        F: Future<Output = u64> + Send,
    {
        self.add(who, Await, Job::task(once));
        self
    }

    pub(crate) fn size(self, size: Size) -> Self {
        self.0.size = size;
        self
    }

    /// For work that mostly waits for the clock.
    pub(crate) fn by_cpu(self) -> Self {
        self.0.clock = Clock::Cpu;
        self
    }

    pub(crate) fn traced(self) -> Self {
        self.0.is_traced = true;
        self
    }

    pub(crate) fn add(&mut self, who: Who, interface: Interface, job: Job) {
        self.0.contenders.push(Contender {
            who,
            interface,
            kind: T::KIND,
            job,
        });
    }
}

// These make the future or the stream themselves, so that it is not moved on the way.

async fn checksum<F, U: Output>(make: impl Fn(u64) -> F, n: u64) -> u64
where
    F: Future<Output = Result<U, Error>>,
{
    tally(0, make(n).await.unwrap())
}

async fn fold<S, U: Output>(make: impl Fn(u64) -> S, n: u64) -> u64
where
    S: Stream<Item = Result<U, Error>>,
{
    let add = |sum, value| ready(Ok(tally(sum, value)));
    make(n).try_fold(0, add).await.unwrap()
}

async fn read<S, U: Output>(make: impl Fn(u64) -> S, n: u64) -> u64
where
    S: Stream<Item = Result<U, Error>>,
{
    let (mut stream, mut sum) = (pin!(make(n)), 0);
    while let Some(value) = stream.next().await {
        sum = tally(sum, value.unwrap());
    }
    sum
}

fn spawn(sum: impl Future<Output = u64> + Send + 'static) -> impl Future<Output = u64> {
    // Boxed, so that Tokio's task is compiled once.
    tokio::spawn(sum.boxed()).map(Result::unwrap)
}

fn subscribe<U: Output>(flux: Flux<U, impl Publisher<Item = U>>) -> impl Future<Output = u64> {
    let (done, sum) = oneshot::channel();
    let mut total = Total(0, Some(done));
    flux.subscribe(move |value| total.add(value));
    sum.map(Result::unwrap)
}

/// A callback's checksum, which is sent when the callback is dropped.
struct Total(u64, Option<oneshot::Sender<u64>>);

impl Total {
    fn add(&mut self, value: impl Output) {
        self.0 = tally(self.0, value);
    }
}

impl Drop for Total {
    fn drop(&mut self) {
        self.1.take().unwrap().send(self.0).unwrap();
    }
}
