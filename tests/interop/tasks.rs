//! `select!`, `join!`, `JoinSet` and `CancellationToken`.

use std::pin::pin;
use std::sync::{Arc, Barrier};

use futures::TryStreamExt;
use tokio::task::{JoinSet, yield_now};
use tokio_flux::CancellationToken;
use tokio_flux::prelude::*;

use crate::support::{endless, in_time, stuck};

#[tokio::test]
async fn select_cancels_the_mono_that_loses() {
    let (job, stuck) = stuck();
    tokio::select! {
        outcome = job => panic!("it ended with {outcome:?}"),
        () = stuck.started.cancelled() => {}
    }
    in_time(stuck.stopped.cancelled()).await;
}

#[tokio::test]
async fn select_in_a_loop_loses_no_value() {
    let squares = Flux::range(0, 2_000).map_on(schedulers::bounded_elastic(), 4, |n| n * n);
    let (mut squares, mut seen) = (pin!(squares), Vec::new());
    loop {
        tokio::select! {
            next = squares.try_next() => match next.unwrap() {
                Some(square) => seen.push(square),
                None => break,
            },
            () = yield_now() => {}
        }
    }
    assert_eq!(seen, Vec::from_iter((0..2_000).map(|n| n * n)));
}

#[tokio::test]
async fn join_runs_blocking_jobs_side_by_side() {
    let barrier = Arc::new(Barrier::new(2));
    let meet = Mono::blocking(move || ok(barrier.wait().is_leader()));
    let (one, other) = in_time(async { tokio::join!(meet.clone(), meet) }).await;
    assert_ne!(one.unwrap(), other.unwrap());
}

#[tokio::test]
async fn try_join_cancels_the_rest_at_an_error() {
    let (job, stuck) = stuck();
    let started = stuck.started.cancelled_owned().into_mono();
    let failure = started.then_mono(Mono::<()>::error("lost"));
    let error = tokio::try_join!(job, failure).unwrap_err();
    assert_eq!(error.to_string(), "lost");
    in_time(stuck.stopped.cancelled()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_join_set_runs_monos_and_cancels_them_when_it_is_dropped() {
    let length = |word: &'static str| Mono::blocking(move || ok(word)).map(str::len);
    let lengths = JoinSet::from_iter(["a", "bb", "ccc"].map(length));
    let lengths = lengths.join_all().await.into_iter().map(Result::unwrap);
    assert_eq!(lengths.sum::<usize>(), 6);

    let (job, stuck) = stuck();
    let set = JoinSet::from_iter([job]);
    stuck.started.cancelled().await;
    drop(set);
    in_time(stuck.stopped.cancelled()).await;
}

#[tokio::test]
async fn a_token_completes_a_flux_and_what_follows_drains() {
    let ((numbers, stopped), stop) = (endless(), CancellationToken::new());
    let batches = numbers
        .take_until_other(stop.clone().cancelled_owned().into_mono())
        .do_on_next(move |&n| {
            if n == 4 {
                stop.cancel();
            }
        })
        .buffer(3);
    let batches = in_time(batches.collect_list()).await.unwrap();
    assert_eq!(batches, [vec![0, 1, 2], vec![3, 4]]);
    in_time(stopped.cancelled()).await;
}
