//! Names, thread options, defaults and invalid settings.

use std::collections::BTreeSet;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;
use std::{hint, thread};

use tokio::runtime::Handle;
use tokio_flux::schedulers::{self, new_bounded_elastic, new_elastic, new_parallel, new_single};
use tokio_flux::{ErrorKind, Scheduler};

use crate::support::*;

/// Builds a one-thread scheduler of the rig's kind, with the given builder calls.
macro_rules! configured {
    ($rig:expr, $($calls:tt)*) => {
        match $rig.kind {
            Kind::Single => new_single("pool").$($calls)*.build(),
            Kind::Parallel => new_parallel("pool").threads(1).$($calls)*.build(),
            _ => new_elastic("pool").max_threads(1).$($calls)*.build(),
        }
        .unwrap()
    };
}

/// Every thread of a pool gives its name.
#[test]
fn threads_are_named_after_their_scheduler() {
    each(OWN_THREADS, |rig| {
        let threads = rig.up_to(3);
        let pool = rig.named("disk", threads, Limits::default());
        let barrier = Arc::new(Barrier::new(threads));
        let name = move || {
            barrier.wait();
            thread_name()
        };
        let calls: Vec<_> = (0..threads).map(|_| call(&pool, name.clone())).collect();
        let names: BTreeSet<_> = calls.into_iter().map(|c| c.wait().unwrap()).collect();
        assert_eq!(names, (1..=threads).map(|n| format!("disk-{n}")).collect());
        assert_eq!(pool.name(), "disk");
    });
}

/// A thread starts, runs a job and ends, with callbacks that record it and then panic.
#[test]
fn thread_callbacks_surround_the_jobs_and_may_panic() {
    each(OWN_THREADS, |rig| {
        let (first, events) = with_no_spare_thread(|| {
            let (sender, events) = mpsc::channel();
            let event = |what: &'static str| {
                let sender = sender.clone();
                move || {
                    sender.send((what, thread_name())).unwrap();
                    panic!("on purpose");
                }
            };
            let (start, stop) = (event("start"), event("stop"));
            let pool = configured!(rig, on_thread_start(start).on_thread_stop(stop));
            pool.schedule(event("job")).unwrap();
            (recv(&events), events)
        });
        let expected = ["start", "job", "stop"].map(|what| (what, "pool-1".to_owned()));
        assert_eq!([first, recv(&events), recv(&events)], expected);
    });
}

/// A job needs four times the default stack.
#[test]
fn stack_size_is_applied() {
    each(OWN_THREADS, |rig| {
        let pool = configured!(rig, stack_size(64 << 20));
        let deep = call(&pool, || hint::black_box(&mut [1_u8; 8 << 20]).len());
        assert_eq!(deep.wait().unwrap(), 8 << 20);
    });
}

/// `on_thread_start` takes half a second, as opening a connection might, on a pool of one.
#[test]
fn a_slow_thread_start_does_not_add_threads() {
    let pool = with_no_spare_thread(|| {
        let (arrive, arrived) = mpsc::channel();
        let builder = new_bounded_elastic("pool").max_threads(1);
        let builder = builder.on_thread_start(move || {
            let _ = arrive.send(());
            thread::sleep(ms(500));
        });
        let pool = builder.build().unwrap();
        pool.schedule(|| {}).unwrap();
        recv(&arrived);
        pool
    });
    call(&pool, || ()).wait().unwrap();
    assert_eq!(pool.stats().created, 1);
}

/// Each setting is given a value out of its range.
#[tokio::test]
async fn an_invalid_setting_is_named() {
    let borrowed = schedulers::new_from_handle("a\0b", Handle::current());
    let cases = [
        ("threads", new_parallel("p").threads(0).build()),
        ("threads", new_parallel("p").threads(usize::MAX).build()),
        ("max_threads", new_elastic("p").max_threads(0).build()),
        ("stack_size", new_single("p").stack_size(0).build()),
        ("stack_size", new_parallel("p").stack_size(1).build()),
        (
            "stack_size",
            new_elastic("p").stack_size(usize::MAX).build(),
        ),
        ("name", new_single("a\0b").build()),
        ("name", new_parallel("a\0b").build()),
        ("name", new_bounded_elastic("a\0b").build()),
        ("name", borrowed.build()),
    ];
    for (setting, result) in cases {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().starts_with(setting), "{error}");
    }
}

/// An elastic pool is built with the extremes of each of its own settings.
#[test]
fn extreme_elastic_settings_work() {
    let builders = [
        new_elastic(""),
        new_elastic("pool").max_threads(usize::MAX),
        new_elastic("pool").stack_size(64 << 10),
        new_elastic("pool").ttl(Duration::MAX),
        new_elastic("pool").ttl(Duration::ZERO).max_threads(1),
    ];
    for builder in builders {
        let pool = Route::Direct(builder.build().unwrap());
        for n in 0..200 {
            assert_eq!(pool.run(move || n), n);
        }
    }
}

/// Fills `threads` threads, and gives the number of jobs that are then queued out of `jobs`.
fn queued_behind(pool: &Scheduler, threads: usize, jobs: usize) -> usize {
    let _gates: Vec<_> = (0..threads).map(|_| occupy(pool)).collect();
    let accepted = (0..jobs).filter(|_| pool.schedule(|| {}).is_ok()).count();
    assert_eq!(pool.stats().queued, accepted);
    accepted
}

/// A default `bounded_elastic` is filled to the brim, and a default `parallel` has its threads blocked.
#[test]
fn the_default_limits_are_as_stated() {
    let bounded = new_bounded_elastic("pool").build().unwrap();
    assert_eq!(queued_behind(&bounded, 512, 100_001), 100_000);

    let cores = thread::available_parallelism().unwrap().get();
    let parallel = new_parallel("pool").build().unwrap();
    assert_eq!(queued_behind(&parallel, cores, 1), 1);
}

/// More jobs block than `bounded_elastic` has threads.
#[test]
fn elastic_starts_a_thread_for_each_blocked_job() {
    let pool = new_elastic("pool").build().unwrap();
    assert_eq!(pool.stats().live, 0);
    let _gates: Vec<_> = (0..600).map(|_| occupy(&pool)).collect();
    assert_eq!(pool.stats().busy, 600);
}
