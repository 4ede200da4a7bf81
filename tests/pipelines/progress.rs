//! Started work keeps moving while the reader is busy elsewhere.

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use tokio::sync::Semaphore;
use tokio_flux::{Flux, Mono, Retry, schedulers};

use crate::support::*;

/// Holds the permit across a wait.
fn holding(permit: &Arc<Semaphore>, value: i32) -> Mono<i32> {
    let hold = async move |permit: Arc<Semaphore>| {
        let _held = permit.acquire().await.unwrap();
        tokio::task::yield_now().await;
        value
    };
    Mono::just(Arc::clone(permit)).map_async(hold).boxed()
}

/// Takes the permit for each value, without polling the stream meanwhile.
async fn count_with(permit: &Semaphore, flux: Flux<i32>) -> usize {
    let (mut stream, mut count) = (flux.into_stream(), 0);
    while let Some(value) = stream.next().await {
        let _held = permit.acquire().await.unwrap();
        count += usize::from(value.is_ok());
    }
    count
}

/// Inners and the loop that reads them share one permit.
#[test]
fn inners_that_share_a_permit_with_their_reader_do_not_deadlock() {
    run(share_one_permit);
    run_threaded(share_one_permit);
}

async fn share_one_permit() {
    let permit = Arc::new(Semaphore::new(1));
    let shared = Arc::clone(&permit);
    let one = move |n| holding(&shared, n);
    let (src, half) = (
        Flux::range(0, 100),
        Flux::range(0, 50).concat_map(one.clone()),
    );
    let (few, inner) = (Flux::range(0, 2), half.clone());
    let many = move |_| inner.clone();
    let whole = src.clone().concat_map(one.clone());
    for flux in [
        src.clone().flat_map_with(8, one.clone()).boxed(),
        src.flat_map_sequential(one).boxed(),
        few.clone().flat_map(many.clone()).boxed(),
        few.flat_map_sequential(many).boxed(),
        half.clone().merge_with(half).boxed(),
        whole.clone().zip_with(whole).map(|(n, _)| n).boxed(),
    ] {
        assert_eq!(count_with(&permit, flux).await, 100);
    }
}

/// Each value takes the permit for 30 ms.
fn slow_holder(permit: &Arc<Semaphore>) -> Flux<i32> {
    let permit = Arc::clone(permit);
    let hold = move |n| {
        let permit = Arc::clone(&permit);
        async move {
            let _held = permit.acquire().await.unwrap();
            tokio::time::sleep(ms(30)).await;
            n
        }
    };
    Flux::range(0, 3).map_async(hold).boxed()
}

/// The same, but it takes the permit without waiting, and then waits for a timer of ours.
fn quiet_holder(permit: &Arc<Semaphore>) -> Flux<i32> {
    let permit = Arc::clone(permit);
    let hold = move |n| {
        let held = Mono::from_future(Arc::clone(&permit).acquire_owned());
        Mono::using_when(held, move |_| after(30, n), |_| Mono::just(()))
    };
    Flux::range(0, 3).concat_map(hold).boxed()
}

/// Each emits something while its upstream is in the middle of making the next value.
const EMITTING_MEANWHILE: [fn(Flux<i32>) -> Flux<i32>; 12] = [
    |flux| flux.buffer_timeout(9, ms(5)).map(|list| list[0]).boxed(),
    |flux| flux.buffer_ready(9).map(|list| list[0]).boxed(),
    |flux| flux.buffer_for(ms(7)).map(|list| list[0]).boxed(),
    |flux| flux.sample(ms(7)).boxed(),
    |flux| flux.sample_timeout(ms(5)).boxed(),
    |flux| flux.delay_sequence(ms(5)).boxed(),
    |flux| flux.switch_map(|n| after(5, n)).boxed(),
    |flux| flux.flat_map(|n| after(5, n)).boxed(),
    |flux| flux.flat_map_sequential(|n| after(5, n)).boxed(),
    |flux| flux.map_on(schedulers::parallel(), 4, |n| n).boxed(),
    |flux| {
        flux.flat_map_sequential_by_key(4, |&n| n, |n| after(5, n))
            .boxed()
    },
    |flux| {
        flux.window_timeout(9, ms(5))
            .flat_map(|window| window)
            .boxed()
    },
];

#[test]
fn an_upstream_that_is_left_waiting_gives_its_permit_back() {
    run_paused(async || {
        for (index, operator) in EMITTING_MEANWHILE.into_iter().enumerate() {
            for holder in [slow_holder, quiet_holder] {
                let permit = Arc::new(Semaphore::new(1));
                let counting = count_with(&permit, operator(holder(&permit)));
                let count = tokio::time::timeout(HOUR, counting).await;
                assert_eq!(count, Ok(3), "operator {index}");
            }
        }
    });
}

#[test]
fn a_placed_upstream_that_is_left_waiting_goes_on_on_its_scheduler() {
    each_pool(async |pool| {
        let permit = Arc::new(Semaphore::new(1));
        let places = slow_holder(&permit).map(|_| here()).subscribe_on(&pool);
        let places = places.buffer_ready(9).map_async(move |places| {
            let permit = Arc::clone(&permit);
            async move { permit.acquire().await.map(|_| places).unwrap() }
        });
        let places = values(places).await.concat();
        assert_eq!(places.len(), 3);
        assert!(
            places.iter().all(|place| place.starts_with("pool")),
            "{places:?}"
        );
    });
}

type Triggered = fn(Flux<i32>, Flux<i32>) -> Flux<i32>;

/// Each emits while a trigger that it has started is in the middle of a wait.
const TRIGGERED: [Triggered; 11] = [
    |flux, it| flux.take_until_other(it).boxed(),
    |flux, it| flux.sample_when(it).boxed(),
    |flux, it| flux.sample_first_when(move |_| it.clone()).boxed(),
    |flux, it| flux.sample_timeout_when(move |_| it.clone()).boxed(),
    |flux, it| flux.take(1).single().timeout_when(it).flux().boxed(),
    |flux, it| {
        flux.take(1)
            .single()
            .timeout_when_or(it, Mono::just(0))
            .flux()
            .boxed()
    },
    |flux, it| {
        flux.clone()
            .buffer_when(flux, move |_| it.clone())
            .map(|_| 0)
            .boxed()
    },
    |flux, it| {
        let windows = flux.clone().window_when(flux, move |_| it.clone());
        windows.flat_map(|window| window).boxed()
    },
    |flux, it| flux.repeat_when(move |_| it.clone()).take(3).boxed(),
    |flux, it| {
        flux.retry_when(Retry::from_companion(move |_| it.clone()))
            .boxed()
    },
    |flux, it| {
        // More pairs than fit between its task and the reader.
        let many = flux.take(1).single().flat_map_many(|_| Flux::range(0, 600));
        let stays = |_: &i32| Mono::<()>::never();
        let pairs = it.start_with([0]).join(many, stays, stays);
        pairs.map(|(_, n)| n).take(600).boxed()
    },
];

#[test]
fn a_trigger_that_is_left_waiting_gives_its_permit_back() {
    run_paused(async || {
        for (index, operator) in TRIGGERED.into_iter().enumerate() {
            for holder in [slow_holder, quiet_holder] {
                let permit = Arc::new(Semaphore::new(1));
                let trigger = holder(&permit).filter(|_| false).concat_with(Flux::never());
                let source = Flux::range(0, 3).delay_elements(ms(5));
                let flux = operator(source.boxed(), trigger.boxed());
                let count = tokio::time::timeout(HOUR, count_with(&permit, flux)).await;
                assert!(matches!(count, Ok(1..)), "operator {index}: {count:?}");
            }
        }
    });
}

/// A poll of `expand` may give way before it reaches the future that has the permit.
#[test]
fn an_upstream_that_gives_way_in_the_middle_of_a_wait_is_not_forgotten() {
    run(async || {
        let permit = Arc::new(Semaphore::new(1));
        let shared = Arc::clone(&permit);
        let page = move |n| {
            let permit = Arc::clone(&shared);
            Mono::from_future(async move {
                let _held = permit.acquire().await.unwrap();
                tokio::time::sleep(ms(3)).await;
                ok(n + 1)
            })
        };
        let pages = Flux::just(0).expand(move |&n| page(n)).take(200);
        let rows = pages.flat_map(|n| after(1, n)).boxed();
        assert_eq!(count_with(&permit, rows).await, 200);
    });
}

#[test]
fn an_upstream_that_was_left_is_read_again_at_once_and_one_value_ahead_at_most() {
    run_paused(async || {
        let ((sender, receiver), taken) = (futures::channel::mpsc::unbounded(), Counter::default());
        let batches = Flux::from_stream(receiver).map(taken.tap()).buffer_ready(9);
        let mut batches = batches.into_stream();
        let send = |values: [i32; 2]| values.map(|n| sender.unbounded_send(n).unwrap());
        let mut next = || batches.next().now_or_never().unwrap().unwrap().unwrap();
        send([1, 2]);
        assert_eq!(next(), [1, 2]);
        send([3, 4]);
        assert_eq!(next(), [3, 4]);
        send([5, 6]);
        tokio::time::sleep(HOUR).await;
        assert_eq!(taken.get(), 5);
        assert_eq!(next(), [5, 6]);
    });
}

#[test]
fn a_reader_that_leaves_does_not_wait_for_a_closure_of_the_upstream_that_it_left() {
    run_threaded(async || {
        let ((sender, receiver), gate) = (futures::channel::mpsc::unbounded(), Gate::default());
        let batches = Flux::from_stream(receiver).map(gate.block_at(1));
        let mut batches = batches.buffer_ready(9).into_stream();
        sender.unbounded_send(0).unwrap();
        assert_eq!(batches.next().await.unwrap().unwrap(), [0]);
        sender.unbounded_send(1).unwrap();
        gate.reached().await;
        drop(batches);
        gate.open();
        until(|| sender.is_closed()).await;
    });
}

#[test]
fn no_value_follows_a_trigger_that_is_being_tended() {
    run_threaded(async || {
        for last in 0..300 {
            let (stop, stopped) = futures::channel::oneshot::channel();
            let mut stop = Some(stop);
            let taken = Flux::range(0, 100_000)
                .take_until_other(Mono::from_future(stopped))
                .do_on_next(move |&n| _ = stop.take_if(|_| n == last).map(|stop| stop.send(())));
            assert_eq!(taken.count().await.unwrap(), last + 1);
        }
    });
}

/// A placed flatten has a ready inner and one that waits. The reader takes the first value, and is
/// then busy until the second inner has finished.
fn a_placed_inner_goes_on(flatten: fn(Flux<Mono<i32>>) -> Flux<i32>) {
    each_pool(async move |pool| {
        let (gate, finished) = (Gate::default(), Counter::default());
        let waits = Mono::just(gate.clone())
            .map_async(Gate::pass)
            .flat_map(|()| soon(1));
        let inners = [Mono::just(0).boxed(), waits.map(finished.tap()).boxed()];
        let mut stream = flatten(Flux::from_iter(inners).subscribe_on(&pool).boxed()).into_stream();
        assert_eq!(stream.next().await.unwrap().unwrap(), 0);
        gate.reached().await;
        gate.open();
        finished.reaches(1).await;
        assert_eq!(values(stream).await, [1]);
    });
}

#[test]
fn an_inner_of_a_placed_flat_map_goes_on_without_its_reader() {
    a_placed_inner_goes_on(|inners| inners.flat_map(|inner| inner).boxed());
    a_placed_inner_goes_on(|inners| inners.flat_map_sequential(|inner| inner).boxed());
}

/// A placed `concat_map` starts an inner while its reader is away, so it must also finish it.
#[test]
fn a_placed_concat_map_does_not_leave_a_permit_with_a_stalled_inner() {
    each_pool(async |pool| {
        let permit = Arc::new(Semaphore::new(1));
        let inners = [Mono::just(0).boxed(), holding(&permit, 1)];
        let flat = Flux::from_iter(inners)
            .subscribe_on(&pool)
            .concat_map(|inner| inner);
        let mut stream = flat.into_stream();
        assert_eq!(stream.next().await.unwrap().unwrap(), 0);
        // The stage has done all that it can by itself once the pool is idle.
        idle(&pool).await;
        drop(permit.acquire().await.unwrap());
        assert_eq!(values(stream).await, [1]);
    });
}

/// Never waits, but takes several time slices to find its one value.
fn long_search(found: &Counter) -> Flux<i32> {
    let slow = Flux::range(0, 200).do_on_next(|_| std::thread::sleep(Duration::from_micros(100)));
    slow.filter(|&n| n == 199).map(found.tap()).boxed()
}

async fn goes_on_after_yielding(combine: fn(Flux<i32>, Flux<i32>) -> Flux<i32>) {
    let found = Counter::default();
    let mut stream = combine(long_search(&found), Flux::just(0).boxed()).into_stream();
    let first = stream.next().await.unwrap().unwrap();
    found.reaches(1).await;
    assert_eq!(values(stream).await, [199 - first]);
}

#[test]
fn an_inner_that_gave_way_goes_on_without_its_reader() {
    run(async || {
        goes_on_after_yielding(|a, b| Flux::from_iter([a, b]).flat_map(|inner| inner).boxed())
            .await;
    });
}

#[test]
fn a_merged_input_that_gave_way_goes_on_without_its_reader() {
    run(async || goes_on_after_yielding(|a, b| a.merge_with(b).boxed()).await);
}
