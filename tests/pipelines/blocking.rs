//! `Flux::blocking`, the one source that holds a thread while it waits.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use futures::{Stream, StreamExt};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_flux::ErrorKind::{Cancelled, Failed, Invalid, Rejected};
use tokio_flux::{Error, Flux, Mono, Scheduler, schedulers};

use crate::support::*;
use crate::trace::traced;

fn rows(count: i32, pool: &Scheduler) -> Flux<i32> {
    let rows = Flux::blocking(move |out| (0..count).try_for_each(|n| out.send(n)));
    rows.subscribe_on(pool).boxed()
}

#[test]
fn a_cursor_that_is_not_send_gives_its_rows_and_then_its_error() {
    run(async || {
        let rows = Flux::blocking(|out| {
            let cursor = Rc::new(upto(1000));
            cursor.iter().try_for_each(|&n| out.send(n))?;
            Err(Error::msg("broken"))
        });
        assert_eq!(signals(rows).await, (upto(1000), Some(Failed)));
    });
}

#[test]
fn subscribe_on_places_only_the_producer() {
    traced(async |t, _, _| {
        let src = t.tap("src");
        let rows = Flux::blocking(move |out| out.send(src(1))).map(t.tap("f"));
        values(rows.clone()).await;
        t.expect("src: bounded_elastic; f: main");
        values(rows.subscribe_on(elastic("pool", 1)).map(t.tap("g"))).await;
        t.expect("src: pool; f g: main");
    });
}

/// A producer and the stage that reads it share one thread.
#[test]
fn a_producer_does_not_starve_its_own_consumer() {
    each_pool(async |pool| {
        let same = rows(5000, &pool).publish_on(&pool).map(|n| n);
        assert_eq!(values(same).await, upto(5000));
    });
}

#[test]
fn immediate_cannot_run_a_producer() {
    run(async || {
        let inline = rows(5000, &schedulers::immediate());
        assert_eq!(signals(inline).await, (vec![], Some(Invalid)));
    });
}

/// 520 producers with stalled readers, on 512 threads.
#[test]
fn stalled_readers_starve_nobody_and_surplus_producers_are_rejected() {
    run(async || {
        let pool = elastic("pool", 512);
        let (mut stalled, mut refusals) = (Vec::new(), Vec::new());
        for _ in 0..520 {
            let same = rows(i32::MAX, &pool).publish_on(&pool).map(|n| n);
            let mut stream = same.into_stream();
            match stream.next().await.unwrap() {
                Ok(_) => stalled.push(stream),
                Err(error) => refusals.push(error.kind()),
            }
        }
        assert_eq!(refusals, [Rejected; 8]);
        assert_eq!(
            Mono::from_supplier(|| 7).subscribe_on(&pool).await.unwrap(),
            7
        );
        drop(stalled);
        assert_eq!(values(rows(3, &pool)).await, upto(3));
    });
}

#[test]
fn a_producer_waits_for_room_if_the_pool_says_so() {
    run(async || {
        let pool = schedulers::new_bounded_elastic("pool").max_threads(1);
        let pool = pool.wait_for_room().build().unwrap();
        let both = rows(1000, &pool).merge_with(rows(1000, &pool));
        assert_eq!(both.count().await.unwrap(), 2000);
    });
}

#[test]
fn send_fails_once_the_reader_has_gone() {
    run(async || {
        let (sender, ending) = tokio::sync::oneshot::channel();
        let endless = Flux::blocking(|out| {
            let sent = (0..).try_for_each(|n| out.send(n));
            sender.send((kind(sent), out.is_cancelled())).unwrap();
            ok(())
        });
        assert_eq!(values(endless.take(3)).await, upto(3));
        assert_eq!(ending.await.unwrap(), (Cancelled, true));
    });
}

/// The pool takes one producer, and each try needs its place.
#[test]
fn an_ended_producer_has_given_up_its_place() {
    run(async || {
        let failing = Flux::blocking(|out| out.send(0).and(Err(Error::msg("broken"))));
        let retried = failing.subscribe_on(elastic("pool", 1)).retry(99);
        assert_eq!(signals(retried).await, (vec![0; 100], Some(Failed)));
    });
}

/// An export that holds the only connection while it waits, and a read that has taken its place and
/// is blocked on that connection.
async fn export_and_blocked_read(
    pool: &Scheduler,
) -> (
    impl Stream<Item = Result<i32, Error>> + Unpin,
    JoinHandle<Result<(), Error>>,
) {
    let connection = Arc::new(Mutex::new(()));
    let (held, reads) = (Arc::clone(&connection), Counter::default());
    let export = Flux::blocking(move |out| {
        let _connection = held.lock().unwrap();
        (0..100_000).try_for_each(|n| out.send(n))
    });
    let mut export = export.subscribe_on(pool).into_stream();
    export.next().await.unwrap().unwrap();
    let read = Mono::just(())
        .map(reads.tap())
        .map(move |()| drop(connection.lock()));
    let read = tokio::spawn(read.subscribe_on(pool));
    reads.reaches(1).await;
    (export, read)
}

/// Both at once, since each waits out a standstill.
fn on_elastic_and_single(test: impl AsyncFn(Scheduler) + Send + 'static) {
    run(async move || _ = futures::join!(test(elastic("db", 1)), test(single("db"))));
}

#[test]
fn a_producer_resumes_although_the_job_in_its_place_waits_for_it() {
    on_elastic_and_single(async |pool| {
        let (export, read) = export_and_blocked_read(&pool).await;
        assert_eq!(values(export).await.len(), 99_999);
        read.await.unwrap().unwrap();
    });
}

#[test]
fn a_cancelled_producer_frees_what_the_job_in_its_place_waits_for() {
    on_elastic_and_single(async |pool| {
        let (export, read) = export_and_blocked_read(&pool).await;
        drop(export);
        assert!(read.await.unwrap().is_ok());
    });
}

/// The consumer needs that runtime's timers and budget.
#[test]
fn a_producer_on_single_lets_an_async_consumer_run_beside_it() {
    run(async || {
        let (pool, lock) = (single("pool"), Arc::new(tokio::sync::Mutex::new(())));
        let consume = move |n| {
            let lock = Arc::clone(&lock);
            async move {
                if n == 0 {
                    tokio::time::sleep(ms(1)).await;
                }
                drop(lock.lock().await);
            }
        };
        let rows = Flux::blocking(|out| (0..1_000).try_for_each(|n| out.send(n)));
        let count = rows
            .subscribe_on(&pool)
            .publish_on(&pool)
            .map_async(consume)
            .count();
        assert_eq!(count.await.unwrap(), 1_000);
    });
}

/// A producer on `pool` with a stalled reader, once it has given up its place.
async fn stalled(pool: &Scheduler) -> impl Stream<Item = Result<i32, Error>> + Unpin + use<> {
    let mut rows = rows(1000, pool).into_stream();
    rows.next().await.unwrap().unwrap();
    Mono::from_supplier(|| ()).subscribe_on(pool).await.unwrap();
    rows
}

#[test]
fn the_tasks_and_timers_of_single_go_on_while_its_producer_waits() {
    run(async || {
        let pool = single("pool");
        let runtime = Mono::from_supplier(Handle::current).subscribe_on(&pool);
        let (runtime, rows) = (runtime.await.unwrap(), stalled(&pool).await);
        let timer = runtime.spawn(async { tokio::time::sleep(ms(1)).await });
        timer.await.unwrap();
        assert_eq!(values(rows).await.len(), 999);
    });
}

#[test]
fn a_producer_on_single_may_have_its_reader_on_that_runtime() {
    run(async || {
        let pool = single("pool");
        let runtime = Mono::from_supplier(Handle::current).subscribe_on(&pool);
        let reader = runtime.await.unwrap().spawn(values(rows(5000, &pool)));
        assert_eq!(reader.await.unwrap(), upto(5000));
    });
}

/// The job in the producer's place blocks until the reader has had every value.
#[test]
fn a_producer_on_single_is_not_buried_under_a_later_job() {
    run(async || {
        let pool = single("pool");
        let (rows, _blocked) = (stalled(&pool).await, occupy(&pool).await);
        assert_eq!(values(rows).await.len(), 999);
    });
}

/// A second producer is refused while the first has a reader.
#[test]
fn producers_on_single_follow_each_other() {
    run(async || {
        let pool = single("pool");
        let first = stalled(&pool).await;
        assert_eq!(signals(rows(1, &pool)).await, (vec![], Some(Rejected)));
        drop(first);
        assert_eq!(values(stalled(&pool).await).await.len(), 999);
    });
}

#[test]
fn a_producer_on_single_takes_its_turn_among_the_jobs() {
    run(async || {
        let (pool, log) = (single("pool"), Arc::new(Mutex::new(Vec::new())));
        let note = |what| {
            let log = Arc::clone(&log);
            move || log.lock().unwrap().push(what)
        };
        let (gate, produced) = (Gate::default(), note("producer"));
        let block = gate.blocker();
        pool.schedule(note("before")).unwrap();
        let producer = Flux::<()>::blocking(move |_| {
            block();
            produced();
            ok(())
        });
        let producer = tokio::spawn(values(producer.subscribe_on(&pool)));
        gate.reached().await;
        pool.schedule(note("after")).unwrap();
        gate.open();
        producer.await.unwrap();
        idle(&pool).await;
        assert_eq!(*log.lock().unwrap(), ["before", "producer", "after"]);
    });
}
