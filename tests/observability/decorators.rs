//! Decorators for every scheduler, and callbacks that panic.

use tokio_flux::Scheduler;
use tokio_flux::schedulers::{
    self, Executor, Job, TaskEvent, add_decorator, remove_decorator, set_decorator,
};

use crate::support::*;
use crate::{alone, handled_errors};

fn path_of_a_job(log: &Log, pool: &Scheduler) -> String {
    call(pool, || ()).wait().unwrap();
    log.take()
}

#[test]
fn keys_decide_what_wraps_the_schedulers_that_are_made_later() {
    alone(|| {
        let (log, earlier) = (Log::default(), schedulers::single());
        assert!(add_decorator("a", log.decorator("a")));
        assert!(add_decorator("b", log.decorator("b")));
        assert!(!add_decorator("a", log.decorator("late a")));
        assert_eq!(path_of_a_job(&log, &schedulers::parallel()), "b, a");
        set_decorator("a", log.decorator("A"));
        assert_eq!(path_of_a_job(&log, &schedulers::elastic()), "b, A");
        assert!(remove_decorator("b") && !remove_decorator("b"));
        assert_eq!(path_of_a_job(&log, &schedulers::bounded_elastic()), "A");

        assert_eq!(path_of_a_job(&log, &schedulers::parallel()), "b, a");
        assert_eq!(path_of_a_job(&log, &earlier), "");
        schedulers::immediate().schedule(|| {}).unwrap();
        schedulers::shutdown_now();
        let shutdowns = "shutdown b, shutdown a, shutdown b, shutdown A, shutdown A";
        assert_eq!(log.take(), shutdowns);
    });
}

#[test]
fn a_builder_changes_its_own_copy_of_the_decorators() {
    alone(|| {
        let log = Log::default();
        let builder = schedulers::new_single("pool")
            .set_decorator("a", log.decorator("own a"))
            .add_decorator("b", log.decorator("own b"))
            .remove_decorator("c")
            .add_decorator("d", log.decorator("own d"));
        for key in ["a", "b", "c"] {
            set_decorator(key, log.decorator(key));
        }
        let pool = builder.build().unwrap();
        assert_eq!(path_of_a_job(&log, &pool), "own d, b, own a");
        assert_eq!(path_of_a_job(&log, &schedulers::single()), "c, b, a");
    });
}

struct Broken(Box<dyn Executor>);

impl Executor for Broken {
    fn execute(&self, job: Job) {
        self.0.execute(job);
        panic!("execute");
    }

    fn parallelism(&self) -> usize {
        panic!("parallelism");
    }

    fn shutdown(&self) {
        panic!("shutdown");
    }

    fn observe(&self, event: &TaskEvent) {
        assert!(*event != TaskEvent::Completed, "observe");
    }
}

#[test]
fn a_decorator_that_panics_is_reported_and_the_rest_go_on() {
    alone(|| {
        let (log, errors) = (Log::default(), handled_errors());
        let _home_of_calls = schedulers::parallel();
        set_decorator("a", log.decorator("a"));
        set_decorator("unmade", |_, _| panic!("making"));
        set_decorator("broken", |_, inner| Box::new(Broken(inner)));
        let pool = schedulers::new_single("pool").build().unwrap();
        assert_eq!(call(&pool, || 7).wait().unwrap(), 7);
        pool.dispose();
        assert_eq!(log.take(), "a, shutdown a");
        eventually("the thread has ended", || pool.stats().live == 0);
        let mut errors: Vec<_> = errors.try_iter().collect();
        errors.sort();
        let whens = ["execute", "making", "observe", "parallelism", "shutdown"];
        assert_eq!(errors, whens.map(|when| format!("panicked: {when}")));
    });
}

#[test]
fn a_watchdog_outlives_a_report_that_panics() {
    alone(|| {
        let errors = handled_errors();
        let pool = schedulers::new_single("pool").watchdog(ms(1), |_| panic!("report"));
        let pool = pool.build().unwrap();
        for _ in 0..2 {
            let _gate = occupy(&pool);
            assert_eq!(recv(&errors), "panicked: report");
        }
    });
}
