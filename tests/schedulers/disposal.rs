//! `dispose`, `dispose_gracefully` and its report.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::executor::block_on;
use tokio_flux::types::Subscriber;
use tokio_flux::{Error, ErrorKind, Mono, schedulers};

use crate::support::*;

/// Every way of submitting work is tried after two disposals.
#[test]
fn a_disposed_scheduler_refuses_everything() {
    each_route(ALL, |rig| {
        let pool = rig.pool(1);
        assert!(!pool.is_disposed());
        pool.clone().dispose();
        pool.dispose();
        assert!(pool.is_disposed() && pool.create_worker().is_disposed());

        let route = rig.route(&pool);
        let refusals = [
            failure(route.schedule(|| {})),
            failure(route.after(HOUR, || {})),
            failure(route.periodically(HOUR, HOUR, || {})),
            failure(call(&pool, || ()).wait()),
        ];
        assert_eq!(refusals, [ErrorKind::Disposed; 4]);
        assert!(block_on(pool.dispose_gracefully(HOUR)).is_clean());
    });
}

/// A task is stuck, with a queued task, a delayed task and a pipeline behind it.
#[test]
fn dispose_cancels_waiting_work_without_waiting_for_a_stuck_task() {
    each_route(ALL, |rig| {
        let (pool, probe) = (rig.pool(1), Probe::default());
        let route = rig.route(&pool);
        let gate = route.occupy();
        let queued = route.schedule(probe.task()).unwrap();
        let delayed = route.after(HOUR, probe.task()).unwrap();
        let piped = call(&pool, probe.task());

        pool.dispose();
        assert_eq!(failure(piped.wait()), ErrorKind::Disposed);
        assert_eq!((probe.runs(), probe.alive()), (0, 0));
        assert!(queued.is_disposed() && delayed.is_disposed());
        assert_eq!((pool.stats().busy, pool.stats().queued), (1, 0));
        drop(gate);
        until_quiet(&pool);
    });
}

/// A running job watches its token, and its scheduler is disposed.
#[test]
fn dispose_cancels_the_token_of_a_running_job() {
    each(ALL, |rig| {
        let pool = rig.pool(1);
        let ((start, started), (fail, failed)) = (mpsc::channel(), mpsc::channel());
        let job = Mono::from_cancellable(move |token| {
            start.send(()).unwrap();
            eventually("the token is cancelled", || token.is_cancelled());
            Ok::<_, Error>(())
        });
        let subscriber = Subscriber::new().on_error(move |error| fail.send(error).unwrap());
        job.subscribe_on(&pool).subscribe_with(subscriber);
        recv(&started);
        let start = Instant::now();
        pool.dispose();
        assert_eq!(recv(&failed).kind(), ErrorKind::Disposed);
        until_quiet(&pool);
        assert!(start.elapsed() < PATIENCE / 2);
    });
}

/// A job disposes the scheduler that it is on.
#[test]
fn a_job_may_dispose_its_own_scheduler() {
    each_route(ALL, |rig| {
        let pool = rig.pool(1);
        let same = pool.clone();
        rig.route(&pool).run(move || same.dispose());
        assert!(pool.is_disposed());
        until_quiet(&pool);
    });
}

/// A scheduler on the test's own runtime is disposed.
#[tokio::test]
async fn dispose_leaves_a_borrowed_runtime_running() {
    schedulers::from_handle(tokio::runtime::Handle::current()).dispose();
    assert_eq!(tokio::spawn(async { 7 }).await.unwrap(), 7);
}

/// Three threads keep calling while the scheduler is disposed, abruptly or gracefully.
#[test]
fn callers_that_race_with_disposal_get_their_value_or_disposed() {
    each(ALL, |rig| {
        for graceful in [false, true].repeat(15) {
            let (pool, probe) = (rig.pool(rig.up_to(2)), Probe::default());
            let caller = || loop {
                match call(&pool, probe.task()).wait() {
                    Ok(()) => {}
                    Err(error) => return assert_eq!(error.kind(), ErrorKind::Disposed),
                }
            };
            thread::scope(|scope| {
                (0..3).for_each(|_| drop(scope.spawn(caller)));
                eventually("calls are flowing", || probe.runs() > 3);
                if graceful {
                    block_on(pool.dispose_gracefully(HOUR));
                } else {
                    pool.dispose();
                }
            });
            until_quiet(&pool);
            assert_eq!(probe.alive(), 0);
        }
    });
}

/// A thread keeps scheduling while the scheduler is disposed gracefully.
#[test]
fn every_task_accepted_during_a_graceful_disposal_runs() {
    each_route(ALL, |rig| {
        for delay in [ms(0), ms(1)].repeat(5) {
            let pool = rig.limited(rig.up_to(2), Limits::queue(100));
            let (route, probe) = (rig.route(&pool), Probe::default());
            let accepted = thread::scope(|scope| {
                let submitter = scope.spawn(|| {
                    let mut accepted = 0;
                    loop {
                        match route.after(delay, probe.task()).map_err(|e| e.kind()) {
                            Ok(_) => accepted += 1,
                            Err(ErrorKind::Disposed) => return accepted,
                            Err(_) => thread::yield_now(),
                        }
                    }
                });
                eventually("tasks are flowing", || probe.runs() > 0);
                block_on(pool.dispose_gracefully(HOUR));
                submitter.join().unwrap()
            });
            assert_eq!(probe.final_runs(), accepted);
        }
    });
}

/// Running, queued, delayed and periodic tasks meet a graceful disposal with no limit.
#[test]
fn graceful_disposal_finishes_accepted_work_and_refuses_more() {
    each_route(ALL, |rig| {
        let (pool, once, periodic) = (rig.pool(1), Probe::default(), Probe::default());
        let route = rig.route(&pool);
        let gate = route.occupy();
        route.schedule(once.task()).unwrap();
        route.after(ms(20), once.task()).unwrap();
        route.periodically(HOUR, HOUR, periodic.task()).unwrap();
        let piped = call(&pool, || 7);

        let mut disposal = Box::pin(pool.dispose_gracefully(Duration::MAX));
        assert!(!pool.is_disposed(), "it has not been polled");
        assert_eq!(disposal.as_mut().now_or_never(), None);
        assert!(pool.is_disposed());
        assert_eq!(failure(route.schedule(|| {})), ErrorKind::Disposed);

        drop(gate);
        let report = block_on(disposal);
        assert!(report.is_clean(), "{report}");
        assert_eq!((once.runs(), periodic.final_runs()), (2, 0));
        assert_eq!(piped.wait().unwrap(), 7);
    });
}

/// A task is stuck with two waiting behind it, and the limit is 0 or 200 ms.
#[test]
fn graceful_disposal_keeps_its_limit_and_names_the_stuck_task() {
    each_route(ALL, |rig| {
        for limit in [ms(0), ms(200)] {
            let (pool, probe) = (rig.pool(1), Probe::default());
            let route = rig.route(&pool);
            let (gate, line) = (route.occupy(), line!());
            route.schedule(probe.task()).unwrap();
            route.after(HOUR, probe.task()).unwrap();

            let start = Instant::now();
            let report = block_on(pool.dispose_gracefully(limit));
            assert!((limit..PATIENCE).contains(&start.elapsed()));
            assert_eq!((report.running.len(), report.cancelled), (1, 2));
            let site = format!("{}:{line}:", file!());
            assert!(report.to_string().contains(&site), "{report}");

            drop(gate);
            assert_eq!(probe.final_runs(), 0);
        }
    });
}

/// The stuck job belongs to a pipeline.
#[test]
fn the_report_names_the_call_site_of_a_stuck_pipeline() {
    each(ALL, |rig| {
        let (pool, (gate, job)) = (rig.pool(1), Gate::new());
        let (_stuck, line) = (call(&pool, job), line!());
        gate.until_entered();
        let report = block_on(pool.dispose_gracefully(ms(1)));
        let sites = report.running.iter().map(|site| (site.file(), site.line()));
        assert_eq!(Vec::from_iter(sites), [(file!(), line)]);
    });
}

/// An async job awaits the graceful disposal of the scheduler that it is on.
#[test]
fn graceful_disposal_from_the_schedulers_own_job_ends() {
    fn scenario(rig: &Rig) {
        let pool = rig.pool(1);
        let disposal = pool.dispose_gracefully(ms(20)).map(Ok::<_, Error>);
        let job = Mono::from_future(disposal).subscribe_on(&pool);
        let (sender, outcome) = mpsc::channel();
        thread::spawn(move || sender.send(job.block()));
        if let Err(error) = recv(&outcome) {
            assert_eq!(error.kind(), ErrorKind::Disposed);
        }
        assert!(pool.is_disposed());
    }
    // A deadlock here would catch the timer thread, which all schedulers share.
    let name = "disposal::graceful_disposal_from_the_schedulers_own_job_ends";
    in_own_process(name, &[], || each(ALL, scenario));
}
