//! Reading a pipeline through callbacks, by blocking, or from another executor.

use std::sync::mpsc::{self, Receiver};

use futures::executor::block_on;
use tokio_flux::ErrorKind::{Failed, Invalid, Panicked};
use tokio_flux::types::{Subscriber, Subscription};
use tokio_flux::{ErrorKind, Flux, Mono, schedulers};

use crate::support::*;

#[derive(Debug, PartialEq)]
enum Signal {
    Next(i32),
    Error(ErrorKind),
    Complete,
}

use Signal::{Complete, Next};

/// The receiver ends when every callback has been dropped.
fn recorder() -> (Subscriber<i32>, Receiver<Signal>) {
    let (next, signals) = mpsc::channel();
    let (error, complete) = (next.clone(), next.clone());
    let subscriber = Subscriber::new()
        .on_next(move |n| next.send(Next(n)).unwrap())
        .on_error(move |e| error.send(Signal::Error(e.kind())).unwrap())
        .on_complete(move || complete.send(Complete).unwrap());
    (subscriber, signals)
}

fn subscribe_without_demand(flux: Flux<i32>) -> (Subscription, Receiver<Signal>) {
    let ((subscriber, signals), (sender, subscription)) = (recorder(), mpsc::channel());
    flux.subscribe_with(subscriber.on_subscribe(move |s| sender.send(s).unwrap()));
    (subscription.recv().unwrap(), signals)
}

/// Runs `test` on a plain thread, with a function that leaves a Flux alone or places it.
fn each_placement(test: fn(&dyn Fn(Flux<i32>) -> Flux<i32>)) {
    run_plain(move || test(&|flux| flux));
    for_each_kind(1000, |pool| {
        run_plain(move || {
            test(&|flux| flux.subscribe_on(&pool).boxed());
            test(&|flux| flux.publish_on(&pool).boxed());
        });
    });
}

#[test]
fn a_subscriber_gets_the_values_and_one_ending() {
    each_placement(|place| {
        for (flux, ending) in [
            (Flux::range(0, 2).boxed(), Complete),
            (fails_after(2), Signal::Error(Failed)),
        ] {
            let (subscriber, signals) = recorder();
            place(flux).subscribe_with(subscriber);
            assert_eq!(Vec::from_iter(signals), [Next(0), Next(1), ending]);
        }
    });
}

#[test]
fn values_come_only_as_requested_and_none_after_a_cancel() {
    each_placement(|place| {
        let (subscription, signals) = subscribe_without_demand(place(Flux::range(0, 9).boxed()));
        for values in [0, 1, 2] {
            subscription.request(values);
        }
        assert_eq!(Vec::from_iter(signals.iter().take(3)), [0, 1, 2].map(Next));
        subscription.cancel();
        subscription.request(5);
        assert_eq!(Vec::from_iter(signals), []);
    });
}

#[test]
fn an_ending_needs_no_request_and_demand_does_not_overflow() {
    each_placement(|place| {
        let (_subscription, signals) = subscribe_without_demand(place(fails_after(0)));
        assert_eq!(Vec::from_iter(signals), [Signal::Error(Failed)]);
        for requests in [[1, 1], [u64::MAX, u64::MAX], [u64::MAX - 1, 3]] {
            let (subscription, signals) =
                subscribe_without_demand(place(Flux::range(0, 2).boxed()));
            requests.into_iter().for_each(|n| subscription.request(n));
            assert_eq!(Vec::from_iter(signals), [Next(0), Next(1), Complete]);
        }
    });
}

#[test]
fn a_callback_may_request_and_cancel() {
    each_placement(|place| {
        let ((sender, seen), (keep, kept)) = (mpsc::channel(), mpsc::channel());
        let mut subscription = None;
        let subscriber = Subscriber::new()
            .on_subscribe(move |subscription| {
                subscription.request(1);
                keep.send(subscription).unwrap();
            })
            .on_next(move |n| {
                sender.send(n).unwrap();
                match subscription.get_or_insert_with(|| kept.recv().unwrap()) {
                    subscription if n < 599 => subscription.request(2),
                    subscription => subscription.cancel(),
                }
            });
        place(Flux::from_iter(0..).boxed()).subscribe_with(subscriber);
        assert_eq!(Vec::from_iter(seen), upto(600));
    });
}

#[test]
fn a_cancel_in_on_subscribe_runs_nothing() {
    each_placement(|place| {
        let ((subscriber, signals), calls) = (recorder(), Counter::default());
        let flux = place(Flux::just(0).map(calls.tap()).boxed());
        let task = flux.subscribe_with(subscriber.on_subscribe(|s| s.cancel()));
        assert!(task.is_disposed());
        assert_eq!((Vec::from_iter(signals), calls.get()), (vec![], 0));
    });
}

#[test]
fn a_panic_in_a_callback_goes_to_the_error_callback() {
    each_placement(|place| {
        let breakers: [fn(Subscriber<i32>) -> _; 2] = [
            |subscriber| subscriber.on_next(|_| panic!("broken")),
            |subscriber| subscriber.on_subscribe(|_| panic!("broken")),
        ];
        for break_one in breakers {
            let (subscriber, signals) = recorder();
            place(Flux::range(0, 2).boxed()).subscribe_with(break_one(subscriber));
            assert_eq!(Vec::from_iter(signals), [Signal::Error(Panicked)]);
        }
    });
}

#[test]
fn subscribing_to_an_endless_source_returns() {
    each_placement(|place| {
        let (sender, seen) = mpsc::channel();
        let task = place(Flux::from_iter(0..).boxed()).subscribe(move |n| _ = sender.send(n));
        assert_eq!(seen.recv(), Ok(0));
        task.dispose();
        assert!(seen.iter().zip(1..).all(|(n, expected)| n == expected));
    });
}

#[test]
fn a_plain_thread_and_another_executor_can_read_timers_and_hops() {
    each_placement(|place| {
        let timed = place(Flux::range(0, 3).concat_map(|n| after(1, n)).boxed()).timeout(HOUR);
        let flux = timed.flat_map_sequential(soon).map_async(async |n| {
            tokio::time::sleep(ms(1)).await;
            n
        });
        assert_eq!(flux.clone().collect_list().block().unwrap(), upto(3));
        assert_eq!(flux.clone().block_last().unwrap(), Some(2));
        assert_eq!(
            Vec::from_iter(flux.clone().to_iterable().flatten()),
            upto(3)
        );
        assert_eq!(block_on(flux.clone().count()).unwrap(), 3);
        assert_eq!(block_on(values(flux)), upto(3));
    });
}

#[test]
fn blocking_readers_give_one_ending() {
    each_placement(|place| {
        assert_eq!(place(Flux::empty().boxed()).block_last().unwrap(), None);
        assert_eq!(kind(place(fails_after(2)).block_last()), Failed);
        let mut values = place(fails_after(1)).to_iterable();
        assert_eq!(values.next().unwrap().unwrap(), 0);
        assert_eq!(kind(values.next().unwrap()), Failed);
        assert!(values.next().is_none() && values.next().is_none());
    });
}

#[test]
fn dropping_an_iterator_cancels_its_pipeline() {
    each_placement(|place| {
        let (sender, ended) = mpsc::channel();
        let endless = Flux::from_iter(0..).do_finally(move |signal| sender.send(signal).unwrap());
        assert_eq!(
            place(endless.boxed())
                .to_iterable()
                .next()
                .unwrap()
                .unwrap(),
            0
        );
        assert_eq!(ended.recv(), Ok(tokio_flux::types::SignalType::Cancel));
    });
}

fn assert_cannot_block() {
    assert_eq!(kind(Mono::just(0).block()), Invalid);
    assert_eq!(kind(Flux::just(0).block_last()), Invalid);
    assert_eq!(kind(Flux::just(0).to_iterable().next().unwrap()), Invalid);
}

#[test]
fn blocking_is_an_error_on_a_tokio_worker() {
    run(async || assert_cannot_block());
    run_threaded(async || {
        tokio::spawn(async { assert_cannot_block() }).await.unwrap();
        for pool in [schedulers::parallel(), single("pool")] {
            let job = Mono::from_supplier(assert_cannot_block);
            job.subscribe_on(pool).await.unwrap();
        }
    });
}

/// A thousand receives would use up Tokio's budget, which nothing refills while a thread blocks.
#[test]
fn blocking_works_on_threads_that_drive_no_tasks() {
    let read = || {
        let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
        (0..1000).for_each(move |n| sender.send(n).unwrap());
        let received = futures::stream::poll_fn(move |cx| receiver.poll_recv(cx));
        let counted = Flux::from_stream(received).count();
        counted.zip_with(after(1, 7)).block()
    };
    run_threaded(async move || {
        assert_eq!(read().unwrap(), (1000, 7));
        assert_eq!(
            tokio::task::spawn_blocking(read).await.unwrap().unwrap(),
            (1000, 7)
        );
        assert_eq!(Mono::blocking(read).await.unwrap(), (1000, 7));
    });
}
