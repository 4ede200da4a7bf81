//! Polling from the executors of `futures`, with no Tokio runtime on the thread.

use std::time::Duration;

use futures::executor::{LocalPool, block_on, block_on_stream};
use futures::future::{Either, select};
use futures::task::LocalSpawnExt;
use tokio_flux::prelude::*;

use crate::support::{endless, here, pool, stuck};

const TICK: Duration = Duration::from_millis(1);

#[test]
fn jobs_timers_and_retries_need_no_runtime() {
    let thread = Mono::from_supplier(here).subscribe_on(pool(1));
    assert_eq!(block_on(thread.delay_element(TICK)).unwrap(), "pool");

    let silent = Mono::<()>::never().timeout(TICK);
    let error = block_on(silent.retry_when(Retry::fixed_delay(2, TICK))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::RetryExhausted);
}

#[test]
fn a_closure_may_use_tokio() {
    let read = Mono::from_async(|| async {
        tokio::time::sleep(TICK).await;
        tokio::fs::read_to_string("Cargo.toml").await
    });
    assert!(block_on(read).unwrap().contains("tokio-flux"));
}

#[test]
fn pipelines_share_a_local_executor() {
    let mut executor = LocalPool::new();
    let sums = [10, 20].map(|count| {
        let waits = Flux::range(0, count).flat_map(|n| Mono::just(n).delay_element(TICK));
        let sum = waits.fold(0, |sum, n| sum + n);
        executor.spawner().spawn_local_with_handle(sum).unwrap()
    });
    let sums = executor.run_until(futures::future::try_join_all(sums));
    assert_eq!(sums.unwrap(), [45, 190]);
}

#[test]
fn a_drop_cancels() {
    let (numbers, stopped) = endless();
    let first = block_on_stream(numbers.into_stream()).next();
    assert_eq!(first.unwrap().unwrap(), 0);
    block_on(stopped.cancelled());

    let (job, stuck) = stuck();
    let race = select(Box::pin(job), Box::pin(stuck.started.cancelled()));
    assert!(matches!(block_on(race), Either::Right(_)));
    block_on(stuck.stopped.cancelled());
}
