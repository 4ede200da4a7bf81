//! Reports of tasks that hold their thread.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use futures::StreamExt;
use tokio_flux::schedulers::{self, Blocked, Builder};
use tokio_flux::{Flux, Mono, Scheduler};

use crate::support::*;

struct Watched(Duration, Sender<Blocked>);

impl Setup for Watched {
    fn on<K>(self, builder: Builder<K>) -> Builder<K> {
        builder.watchdog(self.0, move |blocked| _ = self.1.send(blocked.clone()))
    }
}

fn watched(rig: &Rig, threads: usize, limit: Duration) -> (Scheduler, Receiver<Blocked>) {
    let (sender, reports) = mpsc::channel();
    (rig.named("pool", threads, Watched(limit, sender)), reports)
}

#[track_caller]
fn assert_no_more(pool: Scheduler, reports: &Receiver<Blocked>) {
    pool.dispose();
    let end = reports.recv_timeout(PATIENCE).map(|late| late.to_string());
    assert_eq!(end, Err(RecvTimeoutError::Disconnected));
}

#[test]
fn a_task_is_reported_once_with_its_site_while_it_still_blocks() {
    each(ALL, |rig| {
        let (pool, reports) = watched(rig, 1, ms(10));
        let (_gate, hold) = Gate::new();
        let (_, line) = (pool.schedule(hold).unwrap(), line!());
        let report = recv(&reports);
        assert_eq!((report.site.file(), report.site.line()), (file!(), line));
        assert_eq!(&report.scheduler, pool.identity());
        assert!(report.thread.name().unwrap().starts_with("pool-"));
        assert!(report.elapsed >= ms(10));
        assert!(report.to_string().contains(&format!("{}:{line}:", file!())));
        thread::sleep(ms(50));
        assert_no_more(pool, &reports);
    });
}

#[test]
fn every_blocked_thread_is_reported_also_when_none_is_free() {
    each(MULTI_THREADED, |rig| {
        let (pool, reports) = watched(rig, 2, ms(10));
        let [(_first, stage), (_second, in_line)] = [(); 2].map(|()| Gate::new());
        let line = line!();
        Mono::from_supplier(stage)
            .subscribe_on(&pool)
            .subscribe(drop);
        pool.create_worker().schedule(in_line).unwrap();
        let reports = [(); 2].map(|()| recv(&reports));
        assert_ne!(reports[0].thread.id(), reports[1].thread.id());
        let mut lines = reports.map(|report| report.site.line() - line);
        lines.sort();
        assert_eq!(lines, [2, 4]);
    });
}

#[test]
fn waiting_holds_no_thread_and_is_not_reported() {
    each(LENDING, |rig| {
        let (pool, reports) = watched(rig, 1, ms(1_000));
        let rows = Flux::blocking(|out| (0_u64..).try_for_each(|n| out.send(n)));
        let mut rows = rows.subscribe_on(&pool).into_stream();
        futures::executor::block_on(rows.next()).unwrap().unwrap();
        let parked = Flux::from_stream(futures::stream::pending::<()>());
        let _parked = parked.subscribe_on(&pool).subscribe(drop);
        call(&pool, || ()).wait().unwrap();

        // Any of those would have been reported before this is.
        thread::sleep(ms(20));
        let (_gate, hold) = Gate::new();
        let (_, line) = (pool.schedule(hold).unwrap(), line!());
        assert_eq!(recv(&reports).site.line(), line);
        assert_no_more(pool, &reports);
    });
}

#[test]
fn a_producer_that_blocks_after_a_wait_is_reported() {
    each(LENDING, |rig| {
        let (pool, reports) = watched(rig, 1, ms(10));
        let (gate, hold) = Gate::new();
        let rows =
            Flux::blocking(move |out| (0..=1_000).try_for_each(|n| out.send(n)).map(|()| hold()));
        let mut rows = futures::executor::block_on_stream(rows.subscribe_on(&pool).into_stream());
        rows.next();
        // This runs only once the producer is waiting.
        call(&pool, || ()).wait().unwrap();
        reports.try_iter().for_each(drop);
        assert_eq!(rows.by_ref().take(1_000).count(), 1_000);
        gate.until_entered();
        assert_eq!(recv(&reports).site.file(), file!());
    });
}

#[test]
fn the_limit_is_checked_and_may_be_any_length() {
    let with = |limit| {
        schedulers::new_single("pool")
            .watchdog(limit, |_| {})
            .build()
    };
    let error = with(Duration::ZERO).unwrap_err().to_string();
    assert_eq!(error, "the watchdog's limit must be above zero");
    for limit in [Duration::from_nanos(1), Duration::MAX] {
        assert_eq!(call(&with(limit).unwrap(), || 7).wait().unwrap(), 7);
    }
}
