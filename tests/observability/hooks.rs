//! Schedule hooks for every scheduler.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use tokio_flux::schedulers::{self, on_schedule_hook, reset_on_schedule_hook};
use tokio_flux::{Flux, Mono, Scheduler};

use crate::support::*;
use crate::{alone, handled_errors};

fn story(log: &Log, pool: &Scheduler) -> String {
    call(pool, log.task()).wait().unwrap();
    log.take()
}

/// The story of a task that `inner` and then `outer` wrap.
fn wrapped(inner: &str, outer: &str) -> String {
    let run = format!("enter {outer}, enter {inner}, task, leave {inner}, leave {outer}");
    format!("wrap {inner}, wrap {outer}, {run}")
}

#[test]
fn the_last_hook_is_outermost_and_a_replacement_keeps_its_position() {
    alone(|| {
        // It exists before the hooks do.
        let (log, pool) = (Log::default(), schedulers::parallel());
        on_schedule_hook("a", log.hook("a"));
        on_schedule_hook("b", log.hook("b"));
        assert_eq!(story(&log, &pool), wrapped("a", "b"));
        on_schedule_hook("a", log.hook("A"));
        assert_eq!(story(&log, &pool), wrapped("A", "b"));
        reset_on_schedule_hook("a");
        reset_on_schedule_hook("unknown");
        assert_eq!(story(&log, &pool), "wrap b, enter b, task, leave b");
        on_schedule_hook("a", log.hook("a"));
        assert_eq!(story(&log, &pool), wrapped("b", "a"));
        schedulers::reset_on_schedule_hooks();
        assert_eq!(story(&log, &pool), "task");
    });
}

#[test]
fn a_builders_hook_is_outside_the_others_and_overrides_its_key() {
    alone(|| {
        let log = Log::default();
        let pool = schedulers::new_single("pool").on_schedule_hook("a", log.hook("own"));
        let pool = pool.build().unwrap();
        on_schedule_hook("a", log.hook("a"));
        on_schedule_hook("b", log.hook("b"));
        assert_eq!(story(&log, &pool), wrapped("b", "own"));
        assert_eq!(story(&log, &schedulers::single()), wrapped("a", "b"));
        schedulers::reset_on_schedule_hooks();
        assert_eq!(story(&log, &pool), "wrap own, enter own, task, leave own");
    });
}

#[test]
fn immediate_applies_no_hooks() {
    alone(|| {
        let log = Log::default();
        on_schedule_hook("a", log.hook("a"));
        schedulers::immediate().schedule(log.task()).unwrap();
        assert_eq!(story(&log, &schedulers::immediate()), "task, task");
    });
}

#[test]
fn a_thread_local_is_carried_to_every_stage_and_cleared() {
    thread_local!(static USER: Cell<u32> = const { Cell::new(0) });
    alone(|| {
        on_schedule_hook("user", |_| {
            let user = USER.get();
            move |run| {
                let outer = USER.replace(user);
                run.run();
                USER.set(outer);
            }
        });
        let check = |n: u32| {
            assert_eq!(USER.get(), 7, "on {}", thread_name());
            n
        };
        let inner = move |n| {
            let late = Mono::delay(ms(1)).map(move |_| check(n));
            late.publish_on(schedulers::elastic()).map(check)
        };
        USER.set(7);
        let all = Flux::range(0, 50)
            .map(check)
            .publish_on(schedulers::single())
            .flat_map(inner)
            .timeout(PATIENCE)
            .publish_on(schedulers::parallel())
            .map(check);
        assert_eq!(all.count().block().unwrap(), 50);

        call(&schedulers::single(), fail).wait().unwrap_err();
        schedulers::reset_on_schedule_hooks();
        let left = call(&schedulers::single(), || USER.get()).wait();
        assert_eq!(left.unwrap(), 0);
    });
}

#[test]
fn a_hook_that_panics_is_reported_and_loses_no_answer() {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("when dropped");
        }
    }
    alone(|| {
        let (log, errors) = (Log::default(), handled_errors());
        on_schedule_hook("a", log.hook("a"));
        on_schedule_hook("wrapping", |_| -> Wrapper { panic!("when wrapping") });
        on_schedule_hook("before", |_| |_run| panic!("before"));
        on_schedule_hook("after", |_| {
            let bomb = Bomb;
            move |run| {
                let _held = &bomb;
                run.run();
                panic!("after");
            }
        });
        on_schedule_hook("b", log.hook("b"));
        let whens = ["when wrapping", "before", "after", "when dropped"];
        for &kind in ALL {
            let rig = Rig::new(kind, false);
            let pool = rig.pool(1);
            assert_eq!(story(&log, &pool), wrapped("a", "b"));
            assert_eq!(call(&pool, || 7).wait().unwrap(), 7);
            log.take();
            let expected = whens.repeat(2).into_iter();
            let expected = expected.map(|when| format!("panicked: {when}"));
            assert!(errors.try_iter().eq(expected));
        }
    });
}

#[test]
fn a_hook_may_submit_tasks_and_change_the_hooks() {
    alone(|| {
        let log = Log::default();
        let (hook, story_of) = (log.hook("a"), log.clone());
        on_schedule_hook("a", move |task| {
            assert_eq!(story(&story_of, &schedulers::elastic()), "task");
            reset_on_schedule_hook("a");
            hook(task)
        });
        let pool = schedulers::single();
        assert_eq!(story(&log, &pool), "wrap a, enter a, task, leave a");
        assert_eq!(story(&log, &pool), "task");
    });
}

#[test]
fn hooks_can_change_while_tasks_are_submitted() {
    alone(|| {
        let (probe, done) = (Probe::default(), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    on_schedule_hook("a", |_| |run| run.run());
                    reset_on_schedule_hook("a");
                }
            });
            for _ in 0..20_000 {
                schedulers::parallel().schedule(probe.task()).unwrap();
            }
            done.store(true, SeqCst);
        });
        assert_eq!(probe.final_runs(), 20_000);
    });
}
