//! The shared schedulers, their factory, and `on_handle_error`. All are process-wide.

#[allow(dead_code, unused_imports, reason = "each binary uses a part of it")]
#[path = "schedulers/support/mod.rs"]
mod support;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use futures::FutureExt;
use futures::executor::block_on;
use tokio_flux::schedulers::{self, Factory};
use tokio_flux::{Error, ErrorKind, Mono, Scheduler};

use crate::support::*;

type Getter = fn() -> Scheduler;

const SHARED: [(&str, Getter); 4] = [
    ("single", schedulers::single),
    ("parallel", schedulers::parallel),
    ("elastic", schedulers::elastic),
    ("bounded_elastic", schedulers::bounded_elastic),
];

/// Gives the calling test the process to itself, as it was at the start.
fn fresh_process() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    schedulers::reset_factory();
    schedulers::reset_on_handle_error();
    turn
}

/// Makes `bounded_elastic` with a closure, which is told how often it was called before.
struct Making<F>(F, AtomicUsize);

fn making<F: Fn(usize) -> Result<Scheduler, Error>>(make: F) -> Making<F> {
    Making(make, AtomicUsize::new(0))
}

impl<F: Fn(usize) -> Result<Scheduler, Error> + Send + Sync + 'static> Factory for Making<F> {
    fn bounded_elastic(&self) -> Result<Scheduler, Error> {
        self.0(self.1.fetch_add(1, SeqCst))
    }
}

fn numbered(n: usize) -> Result<Scheduler, Error> {
    schedulers::new_bounded_elastic(format!("made{n}")).build()
}

fn offloaded_thread() -> Result<String, Error> {
    Mono::blocking(|| Ok::<_, Error>(thread_name())).block()
}

fn handled_errors() -> mpsc::Receiver<Error> {
    let (sender, errors) = mpsc::channel();
    schedulers::on_handle_error(move |error| drop(sender.send(error)));
    errors
}

/// Each shared scheduler is disposed in both ways, and then used.
#[test]
fn disposing_a_shared_scheduler_does_nothing() {
    let _turn = fresh_process();
    for (name, shared) in SHARED {
        let pool = shared();
        pool.dispose();
        assert!(block_on(pool.dispose_gracefully(HOUR)).is_clean());
        assert!(!pool.is_disposed());
        let thread = call(&pool, thread_name).wait().unwrap();
        assert!(thread.starts_with(&format!("{name}-")), "{thread}");
    }
}

/// Eight threads ask at once for a scheduler that has not been made.
#[test]
fn a_shared_scheduler_is_made_once_on_first_use() {
    let _turn = fresh_process();
    let made = Probe::default();
    let count = made.task();
    schedulers::set_factory(making(move |n| {
        count();
        numbered(n)
    }));
    assert_eq!(schedulers::single().name(), "single");
    assert_eq!(made.runs(), 0);

    let barrier = Barrier::new(8);
    let ask = || {
        barrier.wait();
        assert_eq!(schedulers::bounded_elastic().name(), "made0");
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(ask))));
    assert_eq!(made.runs(), 1);
}

/// The factory is replaced and reset while a scheduler of the old one has work.
#[test]
fn a_new_factory_serves_new_work_and_lets_old_work_finish() {
    let _turn = fresh_process();
    let (gate, probe) = (occupy(&schedulers::single()), Probe::default());
    schedulers::single().schedule(probe.task()).unwrap();

    schedulers::set_factory(making(numbered));
    assert_eq!(offloaded_thread().unwrap(), "made0-1");
    drop(gate);
    assert_eq!(probe.final_runs(), 1);

    schedulers::reset_factory();
    assert_eq!(offloaded_thread().unwrap(), "bounded_elastic-1");
}

/// A snapshot is taken, the replacement is shut down, and the snapshot is restored.
#[test]
fn a_snapshot_brings_back_the_same_schedulers() {
    let _turn = fresh_process();
    let thread = || call(&schedulers::single(), || thread::current().id()).wait();
    let before = thread().unwrap();
    let snapshot = schedulers::set_factory_with_snapshot(making(numbered));
    assert_ne!(thread().unwrap(), before);
    schedulers::shutdown_now();

    schedulers::reset_from(snapshot);
    schedulers::single().dispose();
    assert_eq!(thread().unwrap(), before);
    assert_eq!(schedulers::bounded_elastic().name(), "bounded_elastic");
}

/// The factory returns an error, then panics, and then succeeds.
#[test]
fn a_failing_factory_fails_the_work_and_is_tried_again() {
    let _turn = fresh_process();
    schedulers::set_factory(making(|n| match n {
        0 => Err(Error::msg("not yet")),
        1 => panic!("on purpose"),
        n => numbered(n),
    }));
    assert_eq!(offloaded_thread().unwrap_err().to_string(), "not yet");
    assert_eq!(failure(offloaded_thread()), ErrorKind::Panicked);
    assert_eq!(offloaded_thread().unwrap(), "made2-1");
}

/// A factory hands out `immediate`, and is shut down and replaced.
#[test]
fn immediate_outlives_a_factory_that_handed_it_out() {
    let _turn = fresh_process();
    schedulers::set_factory(making(|_| Ok(schedulers::immediate())));
    for end in [schedulers::shutdown_now, schedulers::reset_factory] {
        assert_eq!(offloaded_thread().unwrap(), thread_name());
        end();
        schedulers::immediate().dispose();
        assert!(!schedulers::immediate().is_disposed());
    }
}

/// Each shared scheduler has a stuck task and a delayed one at `shutdown_now`.
#[test]
fn shutdown_now_disposes_the_shared_schedulers_and_new_ones_follow() {
    let _turn = fresh_process();
    schedulers::set_factory(making(numbered));
    let (own, probe) = (numbered(9).unwrap(), Probe::default());
    let old = SHARED.map(|(_, shared)| (occupy(&shared()), shared()));
    for (_, pool) in &old {
        pool.schedule_after(HOUR, probe.task()).unwrap();
    }

    schedulers::shutdown_now();
    assert_eq!((probe.runs(), probe.alive()), (0, 0));
    for (_, pool) in &old {
        assert_eq!(failure(pool.schedule(|| {})), ErrorKind::Disposed);
    }
    for (_, shared) in SHARED {
        assert_eq!(call(&shared(), || 7).wait().unwrap(), 7);
    }
    assert_eq!(schedulers::bounded_elastic().name(), "made1");
    assert!(!own.is_disposed());
}

/// A queued task gives work to another shared scheduler after the shutdown has begun.
#[test]
fn shutdown_gracefully_waits_for_work_and_for_what_that_starts() {
    let _turn = fresh_process();
    let (old, probe) = (schedulers::single(), Probe::default());
    let (gate, last) = (occupy(&old), probe.task());
    let hand_on = || drop(schedulers::elastic().schedule_after(ms(20), last));
    old.schedule(hand_on).unwrap();

    let mut shutdown = Box::pin(schedulers::shutdown_gracefully(Duration::MAX));
    assert_eq!(shutdown.as_mut().now_or_never(), None);
    assert_eq!(failure(old.schedule(|| {})), ErrorKind::Disposed);
    drop(gate);
    assert!(block_on(shutdown).is_clean());
    assert_eq!(probe.runs(), 1);
}

/// Each shared scheduler has a stuck task and a delayed one, and the limit is 0 or 50 ms.
#[test]
fn shutdown_gracefully_reports_on_all_shared_schedulers() {
    let _turn = fresh_process();
    for limit in [ms(0), ms(50)] {
        let _gates = SHARED.map(|(_, shared)| {
            shared().schedule_after(HOUR, || {}).unwrap();
            occupy(&shared())
        });
        let report = block_on(schedulers::shutdown_gracefully(limit));
        assert_eq!((report.running.len(), report.cancelled), (4, 4));
        assert!(report.running.iter().all(|site| site.file() == file!()));
    }
}

/// A plain, a delayed and a periodic task panic, on each kind of scheduler and its worker.
#[test]
fn a_panic_in_a_task_goes_to_on_handle_error() {
    let _turn = fresh_process();
    let errors = handled_errors();
    for &kind in ALL {
        for rig in [Rig::new(kind, false), Rig::new(kind, true)] {
            let route = rig.route(&rig.pool(1));
            let expect = |text| {
                let error = recv(&errors);
                assert_eq!(error.kind(), ErrorKind::Panicked);
                assert!(error.to_string().contains(text), "{kind:?}: {error}");
            };
            route.schedule(|| panic!("plain")).unwrap();
            expect("plain");
            route.after(ms(1), || panic!("delayed")).unwrap();
            expect("delayed");
            route.periodically(ms(0), HOUR, || panic!("tick")).unwrap();
            expect("tick");
        }
    }
}

/// One task is cancelled, one is rejected after it was accepted, and one goes with its scheduler.
#[test]
fn a_late_refusal_goes_to_on_handle_error_and_a_cancellation_does_not() {
    let _turn = fresh_process();
    let builder = schedulers::new_single("pool").max_queue_wait(ms(20));
    let pool = builder.build().unwrap();
    let (_gate, errors) = (occupy(&pool), handled_errors());
    pool.schedule_after(HOUR, || {}).unwrap().dispose();
    pool.schedule_after(HOUR, || {}).unwrap();
    pool.schedule(|| {}).unwrap();
    assert_eq!(recv(&errors).kind(), ErrorKind::Rejected);
    pool.dispose();
    assert!(errors.try_recv().is_err());
}

/// The hook itself panics, and is then reset.
#[test]
fn on_handle_error_may_panic_and_can_be_reset() {
    let _turn = fresh_process();
    let (pool, calls) = (Route::Direct(schedulers::single()), Probe::default());
    let count = calls.task();
    schedulers::on_handle_error(move |_| {
        count();
        panic!("in the hook");
    });
    for _ in 0..2 {
        pool.schedule(|| panic!("on purpose")).unwrap();
        pool.run(schedulers::reset_on_handle_error);
        assert_eq!(calls.runs(), 1);
    }
}
