//! Decorators that are set on a builder.

use std::sync::mpsc;

use futures::StreamExt;
use tokio_flux::schedulers::{self, Builder, Executor, Job, TaskEvent};
use tokio_flux::{Error, ErrorKind, Flux};

use crate::support::*;

struct Decorated(Log);

impl Setup for Decorated {
    fn on<K>(self, builder: Builder<K>) -> Builder<K> {
        builder.set_decorator("a", self.0.decorator("a"))
    }
}

#[test]
fn a_decorator_is_given_every_job() {
    each_route(ALL, |rig| {
        let (log, probe) = (Log::default(), Probe::default());
        let pool = rig.named("pool", 1, Decorated(log.clone()));
        let route = rig.route(&pool);
        let gate = route.occupy();
        route.schedule(probe.task()).unwrap();
        route.schedule(probe.task()).unwrap();
        let stage = call(&pool, probe.task());
        assert_eq!(log.take(), "a, a, a, a");
        drop(gate);
        stage.wait().unwrap();

        route.after(ms(1), probe.task()).unwrap();
        assert_eq!((probe.final_runs(), log.take()), (4, "a".into()));
        route.periodically(ms(0), HOUR, probe.task()).unwrap();
        eventually("it has run", || probe.runs() == 5);
        assert_eq!(log.take(), "a");
    });
}

#[test]
fn a_decorated_worker_keeps_its_order() {
    each(MULTI_THREADED, |rig| {
        let pool = rig.named("pool", 4, Decorated(Log::default()));
        let (worker, (sender, order)) = (pool.create_worker(), mpsc::channel());
        for n in 0..1_000 {
            let sender = sender.clone();
            worker.schedule(move || sender.send(n).unwrap()).unwrap();
        }
        assert!((0..1_000).all(|n| recv(&order) == n));
    });
}

#[test]
fn a_decorator_sees_one_shutdown_however_it_comes() {
    each(ALL, |rig| {
        let log = Log::default();
        let pool = || rig.named("pool", 1, Decorated(log.clone()));
        drop(pool());
        assert_eq!(log.take(), "shutdown a");

        let graceful = pool();
        futures::executor::block_on(graceful.dispose_gracefully(PATIENCE));
        assert_eq!(log.take(), "shutdown a");

        let disposed = pool();
        disposed.dispose();
        assert_eq!(log.take(), "shutdown a");
        disposed.dispose();
        drop((graceful, disposed));
        assert_eq!(log.take(), "");
    });
}

#[test]
fn a_decorator_that_passes_on_only_jobs_breaks_nothing() {
    each(LENDING, |rig| {
        let pool = rig.named("pool", 1, Decorated(Log::default()));
        let rows = Flux::blocking(|out| (0..10_000).try_for_each(|n| out.send(n)));
        let mut rows = rows.subscribe_on(&pool).into_stream();
        futures::executor::block_on(rows.next()).unwrap().unwrap();
        // The stalled producer lends its place.
        assert_eq!(call(&pool, || 7).wait().unwrap(), 7);
        drop(rows);
        until_quiet(&pool);

        let (gate, queued) = (occupy(&pool), call(&pool, || ()));
        assert!(pool.stats().live > 0);
        pool.dispose();
        assert_eq!(failure(queued.wait()), ErrorKind::Disposed);
        drop(gate);
        if rig.kind != Kind::Handle {
            eventually("the threads have ended", || pool.stats().live == 0);
        }
    });
}

#[test]
fn keys_add_replace_and_remove() {
    let log = Log::default();
    let pool = schedulers::new_single("pool")
        .set_decorator("a", log.decorator("old a"))
        .add_decorator("b", log.decorator("b"))
        .add_decorator("c", log.decorator("c"))
        .add_decorator("b", log.decorator("late b"))
        .set_decorator("a", log.decorator("a"))
        .remove_decorator("c");
    let pool = pool.build().unwrap();
    pool.schedule(|| {}).unwrap();
    pool.dispose();
    assert_eq!(log.take(), "b, a, shutdown b, shutdown a");
}

/// Refuses every job, and passes on more than it need.
struct Refuser(Box<dyn Executor>, mpsc::Sender<TaskEvent>);

impl Executor for Refuser {
    fn execute(&self, job: Job) {
        job.reject(Error::msg("not today"));
    }

    fn parallelism(&self) -> usize {
        self.0.parallelism()
    }

    fn observe(&self, event: &TaskEvent) {
        self.1.send(*event).unwrap();
        self.0.observe(event);
    }
}

#[test]
fn a_decorator_can_refuse_a_job_and_each_is_told_once() {
    let (sender, events) = mpsc::channel();
    let pool = schedulers::new_single("pool").metrics();
    let pool = pool.set_decorator("no", move |_, inner| {
        Box::new(Refuser(inner, sender.clone()))
    });
    let pool = pool.build().unwrap();
    let error = call(&pool, || ()).wait().unwrap_err();
    assert_eq!(error.to_string(), "not today");
    let events: Vec<_> = events.try_iter().collect();
    assert_eq!(events, [TaskEvent::ScheduledOnce, TaskEvent::Rejected]);
    let metrics = pool.metrics().unwrap();
    assert_eq!((metrics.scheduled_once, metrics.rejected), (1, 1));
}

#[test]
fn a_decorator_is_told_whose_executor_it_wraps() {
    let (sender, owners) = mpsc::channel();
    let builder = schedulers::new_elastic("twin").set_decorator("who", move |owner, inner| {
        sender.send(owner.clone()).unwrap();
        inner
    });
    let pools = [(); 2].map(|()| builder.clone().build().unwrap());
    for (pool, id) in pools.iter().zip(["twin", "twin#1"]) {
        let owner = recv(&owners);
        assert_eq!(
            (&owner, owner.name(), owner.id()),
            (pool.identity(), "twin", id)
        );
    }
    assert_ne!(pools[0].identity(), pools[1].identity());
}
