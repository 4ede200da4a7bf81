//! Nobody hogs a thread.

use std::iter;

use futures::{StreamExt, stream};
use tokio_flux::ErrorKind::Timeout;
use tokio_flux::{Flux, Mono, Retry};

use crate::support::*;

/// Pipelines that are always ready, and never give a value or end.
fn spinners() -> Vec<Flux<u64>> {
    let endless = Flux::range(0, u64::MAX);
    let silent = endless.clone().filter(|_| false).boxed();
    let (inner, failing) = (silent.clone(), Mono::from_callable(|| Err("broken")));
    vec![
        silent.clone(),
        Flux::from_iter(iter::repeat(0)).filter(|_| false).boxed(),
        Flux::from_stream(stream::repeat(0))
            .filter(|_| false)
            .boxed(),
        endless
            .clone()
            .map_async(async |n| n)
            .filter(|_| false)
            .boxed(),
        endless.clone().flat_map(|_| Flux::empty()).boxed(),
        endless
            .clone()
            .flat_map_sequential(|_| Flux::empty())
            .boxed(),
        endless.clone().concat_map(|_| Flux::empty()).boxed(),
        endless.clone().count().flux().map(|n| n as u64).boxed(),
        endless
            .clone()
            .zip_with(endless)
            .map(|(n, _)| n)
            .filter(|_| false)
            .boxed(),
        silent.clone().merge_with(silent.clone()).boxed(),
        Flux::range(0, 2).flat_map(move |_| inner.clone()).boxed(),
        Flux::defer(|| silent).boxed(),
        failing.retry(u64::MAX).flux().boxed(),
        Flux::error("broken")
            .retry_when(Retry::indefinitely())
            .boxed(),
    ]
}

/// An endless source, a filter that passes nothing, and one thread for them and the timer.
#[test]
fn a_timeout_fires_over_a_source_that_never_waits() {
    run(async || {
        for spinner in spinners() {
            assert_eq!(kind(spinner.timeout(ms(5)).first().await), Timeout);
        }
    });
}

#[test]
fn a_timeout_fires_over_a_source_that_never_waits_off_tokio() {
    run_plain(|| {
        for spinner in spinners() {
            let timed = spinner.timeout(ms(5)).first();
            assert_eq!(kind(timed.clone().block()), Timeout);
            assert_eq!(kind(futures::executor::block_on(timed)), Timeout);
        }
    });
}

/// An endless stage and a short job share one thread.
#[test]
fn an_endless_stage_lets_a_job_in_and_notices_a_cancel() {
    each_pool(async |pool| {
        for spinner in spinners() {
            let (started, dropped) = <(Counter, Counter)>::default();
            let (capture, start) = (dropped.on_drop(), started.tap());
            let inner = spinner.do_on_next(move |_| _ = &capture);
            let outer = Mono::just(()).subscribe_on(&pool);
            let reader = tokio::spawn(outer.flat_map_many(move |()| start(inner)).first());
            started.reaches(1).await;
            assert_eq!(
                Mono::from_supplier(|| 7).subscribe_on(&pool).await.unwrap(),
                7
            );
            reader.abort();
            dropped.reaches(1).await;
        }
    });
}

/// The reader of an endless hop keeps up with it, and never has to wait itself.
#[test]
fn a_busy_hop_shares_both_of_its_threads() {
    each_pool(async |pool| {
        let made = Counter::default();
        let endless = Flux::range(0, u64::MAX).map(made.tap()).subscribe_on(&pool);
        let reader = tokio::spawn(endless.timeout(HOUR).count());
        made.reaches(1000).await;
        assert_eq!(
            Mono::from_supplier(|| 7).subscribe_on(&pool).await.unwrap(),
            7
        );
        reader.abort();
    });
}

/// Fifty stages wait for input on a pool with one thread.
#[test]
fn a_waiting_stage_holds_no_thread_and_its_next_wake_is_not_refused() {
    each_pool_with_queue(1, async |pool| {
        let (mut senders, mut streams) = (Vec::new(), Vec::new());
        for _ in 0..50 {
            let (sender, receiver) = futures::channel::mpsc::unbounded();
            let mut stream = Flux::from_stream(receiver)
                .subscribe_on(&pool)
                .into_stream();
            sender.unbounded_send(0).unwrap();
            assert_eq!(stream.next().await.unwrap().unwrap(), 0);
            senders.push(sender);
            streams.push(stream);
            idle(&pool).await;
        }
        let busy = occupy(&pool).await;
        for sender in senders {
            sender.unbounded_send(1).unwrap();
        }
        drop(busy);
        for stream in streams {
            assert_eq!(values(stream).await, [1]);
        }
    });
}

#[test]
fn an_input_that_is_always_ready_does_not_starve_the_others() {
    run(async || {
        let zeros = Flux::from_iter(iter::repeat(0)).boxed();
        let ones = [Mono::just(1).boxed(), after(1, 1)].map(Mono::flux);
        for one in ones {
            let both = Flux::from_iter([zeros.clone(), one.clone()]);
            let flat = both.flat_map(|inner| inner).boxed();
            for mixed in [flat, zeros.clone().merge_with(one).boxed()] {
                assert_eq!(mixed.filter(|&n| n == 1).first().await.unwrap(), Some(1));
            }
        }
    });
}
