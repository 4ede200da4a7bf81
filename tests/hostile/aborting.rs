//! What `panic = "abort"` does: the process ends at the first panic, also at one that would be caught.
//!
//! The test harness cannot be built that way, so a panic hook aborts here. `.ci/run` also runs the
//! `service` example with the real setting.

use std::panic::{self, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;
use std::{process, thread};

use futures::executor::block_on;
use rlimit::Resource;
use tokio::runtime::Builder;
use tokio_flux::{Error, ErrorKind, Flux, Mono, schedulers};

use crate::limits::{large_stacks, leave_threads};
use crate::workout::{MOMENT, assert_all_succeed, read};
use crate::{current_thread, in_child, multi_thread};

fn abort_on_panic() {
    Resource::CORE.set(0, 0).unwrap();
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        print(panic);
        eprintln!("aborting");
        process::abort();
    }));
}

#[test]
fn no_result_and_no_ordinary_error_needs_unwinding() {
    in_child(
        "aborting::no_result_and_no_ordinary_error_needs_unwinding",
        &[],
        || {
            abort_on_panic();
            current_thread().block_on(assert_all_succeed());
            multi_thread().block_on(assert_all_succeed());
            block_on(assert_all_succeed());

            let kind = |result: Result<(), Error>| result.unwrap_err().kind();
            let pool = schedulers::new_bounded_elastic("pool")
                .max_threads(1)
                .max_queued(0);
            let (pool, (_gate, closed)) = (pool.build().unwrap(), mpsc::channel::<()>());
            let stuck = Mono::from_runnable(move || _ = closed.recv()).subscribe_on(&pool);
            let job = Mono::from_runnable(|| ()).subscribe_on(&pool);
            assert_eq!(
                kind(stuck.timeout(MOMENT * 100).block()),
                ErrorKind::Timeout
            );
            // This takes the thread if the stuck job timed out before it began.
            let _ = pool.schedule(|| thread::sleep(Duration::MAX));
            assert_eq!(kind(job.clone().block()), ErrorKind::Rejected);
            pool.dispose();
            assert_eq!(kind(job.clone().block()), ErrorKind::Disposed);
            assert_eq!(
                kind(current_thread().block_on(async { job.block() })),
                ErrorKind::Invalid
            );
            schedulers::shutdown_now();
        },
    );
}

#[track_caller]
fn assert_aborts(name: &str, words: &[&str], cause: &str, test: fn()) {
    let log = catch_unwind(|| in_child(name, words, test)).unwrap_err();
    let log = log.downcast::<String>().unwrap();
    assert!(log.contains("aborting\n") && log.contains(cause), "{log}");
}

#[test]
fn a_panic_in_a_closure_aborts_with_its_message() {
    assert_aborts(
        "aborting::a_panic_in_a_closure_aborts_with_its_message",
        &[],
        "on purpose",
        || {
            abort_on_panic();
            let _ = Mono::from_runnable(|| panic!("on purpose"))
                .subscribe_on(schedulers::elastic())
                .block();
        },
    );
}

// Tokio tells of the next three only by panicking.

#[test]
fn a_missing_timer_aborts_and_is_named() {
    assert_aborts(
        "aborting::a_missing_timer_aborts_and_is_named",
        &[],
        "timers are disabled",
        || {
            abort_on_panic();
            let _ = Builder::new_current_thread()
                .build()
                .unwrap()
                .block_on(Mono::delay(MOMENT));
        },
    );
}

#[test]
fn a_timer_that_outlives_its_home_aborts_and_is_named() {
    assert_aborts(
        "aborting::a_timer_that_outlives_its_home_aborts_and_is_named",
        &[],
        "being shutdown",
        || {
            abort_on_panic();
            let mut ticks = Flux::interval(MOMENT).into_stream();
            current_thread()
                .block_on(read("ticks", &mut ticks, 0..1))
                .unwrap();
            let _ = block_on(read("ticks", &mut ticks, 1..100));
        },
    );
}

#[test]
fn an_elastic_pool_that_gets_no_thread_aborts_and_is_named() {
    let name = "aborting::an_elastic_pool_that_gets_no_thread_aborts_and_is_named";
    let [arena, stack] = large_stacks();
    assert_aborts(name, &[&arena, &stack], "can't spawn worker thread", || {
        abort_on_panic();
        let pool = schedulers::new_elastic("pool").build().unwrap();
        let _restore = leave_threads(0);
        let _ = pool.schedule(|| {});
    });
}
