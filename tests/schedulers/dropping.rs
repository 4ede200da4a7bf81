//! Dropping the last handle of a scheduler.

use crate::support::*;

/// The handle goes while tasks are running, queued and delayed.
#[test]
fn accepted_work_finishes() {
    each_route(ALL, |rig| {
        let (route, probe) = (rig.route(&rig.pool(1)), Probe::default());
        let gate = route.occupy();
        route.schedule(probe.task()).unwrap();
        route.after(ms(10), probe.task()).unwrap();
        drop((route, gate));
        assert_eq!(probe.final_runs(), 2);
    });
}

/// The handle goes while a periodic task is all that the scheduler has.
#[test]
fn a_periodic_task_stops() {
    each_route(ALL, |rig| {
        let (route, probe) = (rig.route(&rig.pool(1)), Probe::default());
        let task = route.periodically(ms(0), ms(1), probe.task()).unwrap();
        eventually("it has run", || probe.runs() > 0);
        drop(route);
        eventually("it is dropped", || probe.alive() == 0);
        assert!(task.is_disposed());
    });
}

/// The handle goes while the scheduler has a periodic task and one that is due in an hour.
#[test]
fn a_periodic_task_stops_while_other_work_remains() {
    each_route(ALL, |rig| {
        let route = rig.route(&rig.pool(1));
        let delayed = route.after(HOUR, || {}).unwrap();
        let periodic = route.periodically(ms(0), ms(10), || {}).unwrap();
        drop(route);
        eventually("it has stopped", || periodic.is_disposed());
        assert!(!delayed.is_disposed());
        delayed.dispose();
    });
}
