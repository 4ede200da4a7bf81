//! A runtime with no timers, no runtime, and one that shuts down.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use futures::executor::block_on;
use tokio::runtime::Builder;
use tokio_flux::{ErrorKind, Flux, Mono, schedulers};

use crate::workout::{self, MOMENT, PLAIN, TIMED, assert_all_succeed, assert_names, attempt, read};
use crate::{current_thread, in_child, multi_thread};

#[test]
fn a_runtime_with_no_timers_fails_only_what_needs_one() {
    in_child(
        "runtimes::a_runtime_with_no_timers_fails_only_what_needs_one",
        &[],
        || {
            for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
                let runtime = builder.build().unwrap();
                for exercise in PLAIN {
                    runtime.block_on(attempt(exercise)).expect(exercise.0);
                }
                for exercise in TIMED {
                    let error = runtime.block_on(attempt(exercise)).expect_err(exercise.0);
                    assert_names(exercise.0, &error, ErrorKind::Invalid, "enable_time");
                }
            }
        },
    );
}

#[test]
fn everything_works_with_no_runtime() {
    in_child("runtimes::everything_works_with_no_runtime", &[], || {
        block_on(assert_all_succeed());
        for (name, make) in workout::all() {
            assert_eq!(make().take(20).block_last().expect(name), Some(19));
        }
    });
}

#[test]
fn a_home_that_shuts_down_midway_gives_the_rest_or_disposed() {
    in_child(
        "runtimes::a_home_that_shuts_down_midway_gives_the_rest_or_disposed",
        &[],
        || {
            for start in [current_thread, multi_thread] {
                let mut failures = 0;
                for (name, make) in workout::all() {
                    let (home, mut stream) = (start(), make().into_stream());
                    home.block_on(read(name, &mut stream, 0..5)).expect(name);
                    drop(home);
                    // More than any queue on the way holds.
                    if let Err(error) = block_on(read(name, &mut stream, 5..5_000)) {
                        assert_names(name, &error, ErrorKind::Disposed, "shut down");
                        failures += 1;
                    }
                }
                assert!(failures > 0);
            }
        },
    );
}

#[test]
fn a_shared_run_whose_home_nobody_drives_is_a_named_error_and_is_replaced() {
    let (home, other) = (current_thread(), multi_thread());
    let cached = Mono::delay(MOMENT).cache();
    let mut first = Box::pin(cached.clone());
    assert!(
        home.block_on(async { first.as_mut().now_or_never() })
            .is_none()
    );
    let error = other.block_on(cached.clone()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert!(error.to_string().contains("nobody has driven"), "{error}");
    other.block_on(cached).unwrap();
    home.block_on(first).unwrap();
}

#[test]
fn a_shared_run_that_is_silent_on_a_driven_home_is_waited_for() {
    let cached = Mono::delay(Duration::from_millis(5500)).cache();
    let (first, second) = (cached.clone(), cached);
    current_thread().block_on(async {
        let mut first = Box::pin(first);
        assert!(first.as_mut().now_or_never().is_none());
        let elsewhere = tokio::task::spawn_blocking(|| multi_thread().block_on(second));
        elsewhere.await.unwrap().unwrap();
    });
}

#[test]
fn a_full_cache_is_read_slowly_though_nobody_drives_its_home() {
    let (home, cached) = (current_thread(), Flux::range(0, 200).cache());
    assert_eq!(home.block_on(cached.clone().count()).unwrap(), 200);
    // Longer in all than a silent home is waited for, and it gives way many times.
    let pause = |n| Duration::from_millis(if n == 190 { 5500 } else { 2 });
    let slowly = cached.do_on_next(move |&n| thread::sleep(pause(n)));
    assert_eq!(multi_thread().block_on(slowly.count()).unwrap(), 200);
}

#[test]
fn a_stuck_job_does_not_hold_up_the_exit() {
    in_child(
        "runtimes::a_stuck_job_does_not_hold_up_the_exit",
        &[],
        || {
            let (start, started) = mpsc::channel();
            let stuck = Mono::from_runnable(move || {
                start.send(()).unwrap();
                thread::sleep(Duration::MAX);
            });
            let home = multi_thread();
            home.spawn(stuck.subscribe_on(schedulers::bounded_elastic()));
            started.recv().unwrap();
        },
    );
}
