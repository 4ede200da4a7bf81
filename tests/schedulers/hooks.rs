//! Schedule hooks that are set on a builder.

use std::sync::{Arc, mpsc};

use tokio_flux::schedulers::{self, Builder};
use tokio_flux::{Context, ErrorKind, Flux, Mono};

use crate::support::*;

struct Hooked(Log);

impl Setup for Hooked {
    fn on<K>(self, builder: Builder<K>) -> Builder<K> {
        builder.on_schedule_hook("a", self.0.hook("a"))
    }
}

const RUN: &str = "enter a, task, leave a";

#[test]
fn direct_delayed_and_worker_tasks_are_wrapped() {
    each_route(ALL, |rig| {
        let log = Log::default();
        let pool = rig.named("pool", 1, Hooked(log.clone()));
        for delay in [ms(0), ms(2)] {
            let task = rig.route(&pool).after(delay, log.task()).unwrap();
            eventually("the task has ended", || task.is_disposed());
            assert_eq!(log.take(), format!("wrap a, {RUN}"));
        }
    });
}

#[test]
fn a_periodic_task_is_wrapped_once_for_all_of_its_runs() {
    each_route(ALL, |rig| {
        let log = Log::default();
        let pool = rig.named("pool", 1, Hooked(log.clone()));
        let ((gate, hold), note) = (Gate::new(), log.task());
        let mut holds = [None, None, Some(hold)].into_iter();
        let run = move || {
            note();
            holds.next().flatten().into_iter().for_each(|hold| hold());
        };
        let task = rig.route(&pool).periodically(ms(0), ms(1), run).unwrap();
        gate.until_entered();
        task.dispose();
        drop(gate);
        until_quiet(&pool);
        assert_eq!(log.take(), format!("wrap a, {RUN}, {RUN}, {RUN}"));
    });
}

#[test]
fn a_stage_is_wrapped_once_for_all_of_its_runs() {
    each(ALL, |rig| {
        let log = Log::default();
        let pool = rig.named("pool", 1, Hooked(log.clone()));
        let ((items, source), note) = (futures::channel::mpsc::unbounded(), log.task());
        let stage = Flux::from_stream(source).map(move |()| note());
        let _running = stage.subscribe_on(&pool).subscribe(drop);
        until_quiet(&pool);
        assert_eq!(log.take(), "wrap a, enter a, leave a");
        for _ in 0..3 {
            items.unbounded_send(()).unwrap();
            until_quiet(&pool);
            // A run that lost its core for a while gives way, and the next finds nothing.
            assert_eq!(log.take().trim_end_matches(", enter a, leave a"), RUN);
        }
    });
}

#[test]
fn a_blocking_producer_is_wrapped() {
    each(LENDING, |rig| {
        let log = Log::default();
        let (pool, note) = (rig.named("pool", 1, Hooked(log.clone())), log.task());
        let rows = Flux::blocking(move |out| {
            note();
            (0..1_000).try_for_each(|n| out.send(n))
        });
        assert_eq!(rows.subscribe_on(&pool).count().block().unwrap(), 1_000);
        assert_eq!(log.take(), format!("wrap a, {RUN}"));
    });
}

#[test]
fn a_hook_runs_on_the_submitter_and_its_wrapper_on_the_scheduler_in_the_tasks_context() {
    let (sender, seen) = mpsc::channel();
    let pool = schedulers::new_single("hooked").on_schedule_hook("where", move |task| {
        let (from, sender) = (thread_name(), sender.clone());
        let (site, scheduler) = (task.site(), task.scheduler().cloned());
        move |run| {
            let value = Context::current().get::<u32>().copied();
            let facts = (from.clone(), thread_name(), value);
            sender.send((site, scheduler.clone(), facts)).unwrap();
            run.run();
        }
    });
    let pool = pool.build().unwrap();
    let (job, line) = (Mono::from_supplier(|| ()).subscribe_on(&pool), line!());
    futures::executor::block_on(Context::new().with(7_u32).scope(job)).unwrap();

    let (site, scheduler, facts) = recv(&seen);
    assert_eq!((site.file(), site.line()), (file!(), line));
    assert_eq!(scheduler.as_ref(), Some(pool.identity()));
    assert_eq!(facts, (thread_name(), "hooked-1".to_owned(), Some(7)));
}

#[test]
fn a_wrapper_goes_on_after_its_task_panics_and_the_caller_hears_of_the_panic() {
    each(ALL, |rig| {
        let log = Log::default();
        let pool = rig.named("pool", 1, Hooked(log.clone()));
        assert_eq!(failure(call(&pool, fail).wait()), ErrorKind::Panicked);
        assert_eq!(log.take(), "wrap a, enter a, leave a");

        let ((gate, hold), mut runs) = (Gate::new(), 0);
        let mut hold = Some(hold);
        let task = pool.schedule_periodically(ms(0), ms(1), move || {
            runs += 1;
            hold.take_if(|_| runs > 1).map_or_else(fail, |hold| hold());
        });
        gate.until_entered();
        task.unwrap().dispose();
        assert_eq!(log.take(), "wrap a, enter a, leave a, enter a");
    });
}

#[test]
fn a_task_that_never_runs_drops_its_wrapper_at_once() {
    let probe = Probe::default();
    let captured = Arc::new(probe.task());
    let watch = Arc::downgrade(&captured);
    let pool = schedulers::new_single("pool").max_queued(1);
    let pool = pool.on_schedule_hook("holds", move |_| {
        let captured = captured.clone();
        move |run| {
            captured();
            run.run();
        }
    });
    let pool = pool.build().unwrap();
    let _gate = occupy(&pool);
    let before = watch.strong_count();
    let queued = pool.schedule(|| {}).unwrap();
    assert_eq!(failure(call(&pool, || ()).wait()), ErrorKind::Rejected);
    assert_eq!(watch.strong_count(), before + 1);
    queued.dispose();
    assert_eq!((watch.strong_count(), probe.runs()), (before, 1));
}

#[test]
fn a_wrapper_that_forgets_its_task_does_not_lose_it() {
    let pool = schedulers::new_single("pool").on_schedule_hook("lazy", |_| |_run| {});
    assert_eq!(call(&pool.build().unwrap(), || 7).wait().unwrap(), 7);
}
