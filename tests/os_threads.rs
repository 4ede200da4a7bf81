//! Threads and memory as the operating system sees them.

#![cfg(target_os = "linux")]

#[allow(dead_code, unused_imports, reason = "each binary uses a part of it")]
#[path = "schedulers/support/mod.rs"]
mod support;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, hint, thread};

use tokio::runtime;
use tokio_flux::{ErrorKind, Scheduler, schedulers};

use crate::support::*;

const GIB: usize = 1 << 30;

/// Keeps other tests from disturbing the process's memory and threads.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The number of OS threads that belong to the scheduler called `name`.
fn os_threads(name: &str) -> usize {
    let (tasks, prefix) = (fs::read_dir("/proc/self/task").unwrap(), format!("{name}-"));
    let names = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with(&prefix)).count()
}

fn resident_kib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let (_, rest) = status.split_once("VmRSS:").unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// A burst of 100 blocking jobs is followed by a trickle that one thread can serve.
#[test]
fn threads_retire_after_the_ttl_despite_a_trickle_of_jobs() {
    let _turn = alone();
    let builder = schedulers::new_bounded_elastic("ttl").ttl(ms(300));
    let pool = builder.build().unwrap();
    let burst: Vec<_> = (0..100).map(|_| occupy(&pool)).collect();
    assert!(os_threads("ttl") >= 100);
    drop(burst);

    // Taken in turn, each thread would get a job well within its TTL.
    eventually("few threads are left", || {
        call(&pool, || ()).wait().unwrap();
        os_threads("ttl") <= 3
    });
    eventually("no thread is left", || os_threads("ttl") == 0);
    let stats = pool.stats();
    assert_eq!((stats.live, stats.retired), (0, stats.created));
    assert_eq!(call(&pool, || 7).wait().unwrap(), 7);
}

/// Ten bursts of four blocking jobs come within the TTL.
#[test]
fn idle_threads_are_reused() {
    let _turn = alone();
    let pool = schedulers::new_elastic("reuse").build().unwrap();
    for _ in 0..10 {
        drop([(); 4].map(|()| occupy(&pool)));
        until_quiet(&pool);
    }
    // A thread that is on its way to rest can be passed over. With no reuse there would be 40.
    assert!((4..20).contains(&os_threads("reuse")));
    assert_eq!(pool.stats().retired, 0);
}

/// Gives `end` the only handle of each kind of pool that has threads to end, and waits for them to.
fn assert_threads_exit<T>(end: fn(Scheduler) -> T) {
    let _turn = alone();
    for kind in [Kind::Single, Kind::Parallel, Kind::Elastic, Kind::Custom] {
        let (rig, name) = (Rig::new(kind, false), format!("{kind:?}"));
        let threads = rig.up_to(2);
        let pool = rig.named(&name, threads, Limits::default());
        let gates: Vec<_> = (0..threads).map(|_| occupy(&pool)).collect();
        assert!(os_threads(&name) >= threads);
        drop(gates);
        until_quiet(&pool);
        let _kept = end(pool);
        eventually(&format!("{name} has no thread"), || os_threads(&name) == 0);
    }
}

/// The scheduler is disposed, and its handle is kept.
#[test]
fn threads_exit_on_dispose() {
    assert_threads_exit(|pool| {
        pool.dispose();
        eventually("none is counted", || pool.stats().live == 0);
        pool
    });
}

/// The last handle is dropped inside a Tokio task.
#[test]
fn threads_exit_when_the_last_handle_is_dropped_in_async_code() {
    assert_threads_exit(|pool| {
        let runtime = runtime::Builder::new_current_thread().build().unwrap();
        let task = runtime.spawn(async { drop(pool) });
        runtime.block_on(task).unwrap();
    });
}

/// The last handle, a scheduler's or a worker's, is dropped by the scheduler's own job.
#[test]
fn threads_exit_when_their_own_job_drops_the_last_handle() {
    fn drop_in_job(route: Route) {
        let ((gate, wait), last) = (Gate::new(), route.clone());
        let job = move || {
            wait();
            drop(last);
        };
        route.schedule(job).unwrap();
        drop((route, gate));
    }
    assert_threads_exit(|pool| drop_in_job(Route::Direct(pool)));
    assert_threads_exit(|pool| drop_in_job(Route::Worker(pool.create_worker())));
}

/// Handles to a finished, a cancelled and a periodic task outlive the scheduler's.
#[test]
fn a_disposable_does_not_keep_threads_alive() {
    assert_threads_exit(|pool| {
        let cancelled = pool.schedule_after(HOUR, || {}).unwrap();
        cancelled.dispose();
        let periodic = pool.schedule_periodically(ms(0), HOUR, || {}).unwrap();
        [pool.schedule(|| {}).unwrap(), cancelled, periodic]
    });
}

/// Has `cancel` submit and cancel 60,000 jobs behind a stuck thread, on each of five kinds of pool.
fn assert_flat_memory(cancel: impl Fn(&Scheduler, &Route, &Probe)) {
    let _turn = alone();
    for &kind in ALL {
        let (rig, probe) = (Rig::new(kind, true), Probe::default());
        let pool = rig.pool(1);
        let (worker, _gate) = (rig.route(&pool), occupy(&pool));
        let before = resident_kib();
        (0..300_000).for_each(|_| cancel(&pool, &worker, &probe));
        let grown = resident_kib().saturating_sub(before);
        // Keeping the jobs would take more than ten times this.
        assert!(grown < 6 << 10, "{kind:?} grew by {grown} KiB");
        assert_eq!((probe.alive(), pool.stats().queued), (0, 0));
    }
}

/// Tasks are scheduled and disposed behind a stuck thread.
#[test]
fn memory_stays_flat_with_cancelled_tasks() {
    assert_flat_memory(|pool, _, probe| pool.schedule(probe.task()).unwrap().dispose());
}

/// Pipelines are started and dropped behind a stuck thread.
#[test]
fn memory_stays_flat_with_dropped_pipelines() {
    assert_flat_memory(|pool, _, probe| drop(call(pool, probe.task())));
}

/// One worker's tasks are scheduled and disposed behind a stuck thread.
#[test]
fn memory_stays_flat_with_a_workers_cancelled_tasks() {
    assert_flat_memory(|_, worker, probe| worker.schedule(probe.task()).unwrap().dispose());
}

/// Each task has a worker of its own, which is disposed behind a stuck thread.
#[test]
fn memory_stays_flat_with_disposed_workers() {
    assert_flat_memory(|pool, _, probe| {
        let worker = pool.create_worker();
        worker.schedule(probe.task()).unwrap();
        worker.dispose();
    });
}

/// Runs `test` in a process with room for one 1 GiB stack, but not for two.
///
/// A limit on the number of threads would not hold for root.
fn with_room_for_one_stack(name: &str, test: fn()) {
    let _turn = alone();
    // Each further malloc arena would reserve address space.
    let kib = GIB / 1024 * 7 / 4;
    let script = format!("ulimit -v {kib} && export MALLOC_ARENA_MAX=1 && exec \"$@\"");
    in_own_process(name, &["sh", "-c", &script, "sh"], test);
}

/// Takes the room for the one stack, without touching any memory.
fn ballast() -> Vec<u8> {
    hint::black_box(Vec::with_capacity(GIB))
}

fn big_stacks() -> Scheduler {
    let builder = schedulers::new_bounded_elastic("big").stack_size(GIB);
    builder.build().unwrap()
}

/// The OS refuses an elastic pool its first thread, and later allows it.
#[test]
fn a_job_with_no_thread_is_rejected_and_the_pool_recovers() {
    let name = "a_job_with_no_thread_is_rejected_and_the_pool_recovers";
    with_room_for_one_stack(name, || {
        let (pool, ballast, probe) = (big_stacks(), ballast(), Probe::default());
        let worker = Route::Worker(pool.create_worker());
        for _ in 0..3 {
            assert_eq!(failure(call(&pool, || ()).wait()), ErrorKind::Rejected);
            let _ = worker.schedule(probe.task());
        }
        assert_eq!(probe.final_runs(), 0);
        until_quiet(&pool);

        drop(ballast);
        assert_eq!(call(&pool, || 7).wait().unwrap(), 7);
        assert_eq!(worker.run(|| 7), 7);
    });
}

/// The one stack is that of `single` itself, so the OS refuses the thread of a producer.
#[test]
fn a_producer_on_single_with_no_thread_is_rejected_and_other_jobs_go_on() {
    let name = "a_producer_on_single_with_no_thread_is_rejected_and_other_jobs_go_on";
    with_room_for_one_stack(name, || {
        let pool = schedulers::new_single("big").stack_size(GIB);
        let pool = pool.build().unwrap();
        let rows = tokio_flux::Flux::blocking(|out| out.send(7)).subscribe_on(&pool);
        let error = rows.count().block().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Rejected);
        assert!(error.to_string().contains("refused a thread"), "{error}");
        assert_eq!(call(&pool, thread_name).wait().unwrap(), "big-1");
    });
}

/// The OS refuses an elastic pool its second thread while the first is blocked.
#[test]
fn a_job_that_is_refused_a_thread_runs_on_an_existing_one() {
    let name = "a_job_that_is_refused_a_thread_runs_on_an_existing_one";
    with_room_for_one_stack(name, || {
        let pool = big_stacks();
        let gate = occupy(&pool);
        let calls = [(); 3].map(|()| call(&pool, thread_name));
        drop(gate);
        assert_eq!(calls.map(|call| call.wait().unwrap()), ["big-1"; 3]);
    });
}

/// The OS refuses a second thread and later allows it, while the first stays blocked.
#[test]
fn a_refused_thread_is_asked_for_again() {
    let name = "a_refused_thread_is_asked_for_again";
    with_room_for_one_stack(name, || {
        let builder = schedulers::new_bounded_elastic("big").stack_size(GIB / 2);
        let (pool, probe) = (builder.build().unwrap(), Probe::default());
        let (_gate, ballast) = (occupy(&pool), ballast());
        pool.schedule(probe.task()).unwrap();
        // Long enough for a retry to be refused too.
        thread::sleep(ms(250));
        assert_eq!(pool.stats().created, 1);
        drop(ballast);
        assert_eq!(probe.final_runs(), 1);
    });
}

/// The OS refuses all of a fixed pool's threads, or only the second.
#[test]
fn building_a_fixed_pool_fails_if_a_thread_is_refused() {
    let name = "building_a_fixed_pool_fails_if_a_thread_is_refused";
    with_room_for_one_stack(name, || {
        let single = schedulers::new_single("big").stack_size(GIB);
        let parallel = schedulers::new_parallel("big").stack_size(GIB).threads(2);
        let ballast = ballast();
        assert_eq!(failure(single.build()), ErrorKind::Rejected);
        assert_eq!(failure(parallel.clone().build()), ErrorKind::Rejected);
        drop(ballast);
        assert_eq!(failure(parallel.build()), ErrorKind::Rejected);
        eventually("no thread is left", || os_threads("big") == 0);
    });
}
