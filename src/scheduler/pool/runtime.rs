//! The executor of `parallel`, `single` and `from_handle`: each loop is one Tokio task.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::Poll;

use tokio::runtime::{self, Handle, RuntimeFlavor};
use tokio::sync::oneshot;
use tokio::task;

use super::{Host, Loop, Order, Pool, Recruit};
use crate::Error;
use crate::scheduler::current::is_tokio_worker;
use crate::scheduler::pacer::SLICE;
use crate::scheduler::threads::Threads;
use crate::scheduler::{Executor, Job, ThreadCounts, park};
use crate::sync::{self, Instant, Mutex};

/// A loop's turn is a millisecond long, so Tokio's usual 61 turns between two looks at its timers and
/// sockets would be too many.
const EVENT_INTERVAL: u32 = 8;

pub(in crate::scheduler) struct OnRuntime {
    pool: Arc<Pool>,
    handle: Handle,
    /// `None` if the runtime is the user's.
    threads: Option<Arc<Threads>>,
    /// Dropping it stops a runtime of our own.
    owner: Mutex<Option<Box<dyn Send>>>,
}

impl OnRuntime {
    pub(in crate::scheduler) fn parallel(threads: Arc<Threads>, n: usize) -> Result<Self, Error> {
        let mut builder = runtime::Builder::new_multi_thread();
        let runtime = threads.build(
            builder
                .worker_threads(n)
                .event_interval(EVENT_INTERVAL)
                .enable_all(),
        )?;
        let handle = runtime.handle().clone();
        Ok(Self::new(handle, Some(threads), runtime))
    }

    pub(in crate::scheduler) fn single(threads: Arc<Threads>) -> Result<Self, Error> {
        let runtime = threads.build(runtime::Builder::new_current_thread().enable_all())?;
        let handle = runtime.handle().clone();
        let (stop, stopped) = oneshot::channel::<()>();
        // The thread owns the runtime, so that its tasks are dropped there.
        threads.spawn(move || runtime.drive(stopped))?;
        Ok(Self::new(handle, Some(threads), stop))
    }

    pub(in crate::scheduler) fn borrowed(handle: Handle) -> Self {
        Self::new(handle, None, ())
    }

    fn new(handle: Handle, threads: Option<Arc<Threads>>, owner: impl Send + 'static) -> Self {
        let (order, aside) = match handle.runtime_flavor() {
            RuntimeFlavor::CurrentThread => (Order::Strict, threads.clone()),
            _ => (Order::Adaptive, None),
        };
        let host = Tasks {
            runtime: handle.clone(),
            aside,
        };
        Self {
            pool: Pool::new(order, handle.metrics().num_workers(), host),
            handle,
            threads,
            owner: Mutex::new(Some(Box::new(owner))),
        }
    }

    fn has_one_thread(&self) -> bool {
        self.handle.runtime_flavor() == RuntimeFlavor::CurrentThread
    }
}

impl Executor for OnRuntime {
    fn execute(&self, job: Job) {
        self.pool.submit(job);
    }

    fn parallelism(&self) -> usize {
        self.pool.permits
    }

    fn abandoned(&self) {
        self.pool.queue.note_abandoned();
    }

    fn sweep(&self) {
        self.pool.queue.sweep();
    }

    fn shutdown(&self) {
        let owner = self.owner.lock().take();
        drop(owner);
    }

    fn threads(&self) -> ThreadCounts {
        let workers = ThreadCounts {
            created: self.pool.permits as u64,
            retired: 0,
        };
        self.threads.as_ref().map_or(workers, |own| own.counts())
    }

    fn runtime(&self) -> Option<&Handle> {
        Some(&self.handle)
    }

    fn can_wait(&self) -> bool {
        self.threads.is_some() || !self.has_one_thread()
    }

    fn wait(&self, event: Pin<&mut dyn Future<Output = ()>>) {
        task::block_in_place(|| self.pool.lend_permit(|| park::block_on(event)));
    }
}

struct Tasks {
    runtime: Handle,
    /// Set for `single`, whose thread nothing else can take over: a job that may wait gets another.
    aside: Option<Arc<Threads>>,
}

impl Host for Tasks {
    fn start_loop(&self, recruit: Recruit) {
        let aside = self.aside.clone();
        sync::spawn(&self.runtime, async {
            drain(recruit.arrive(), aside).await;
        });
        if is_tokio_worker() {
            // A task spawned by a worker waits in a slot that no other worker can steal from, for as
            // long as the present job runs. A second task pushes it out into the open.
            sync::spawn(&self.runtime, async {});
        }
    }
}

async fn drain(mut this: Loop, aside: Option<Arc<Threads>>) {
    let mut since = Instant::now();
    while let Some(job) = this.next_job() {
        if let Some(threads) = aside.as_ref().filter(|_| job.may_wait()) {
            return run_aside(job, this, threads);
        }
        job.run();
        if since.elapsed() >= SLICE || !task::coop::has_budget_remaining() {
            give_way(this.pool.permits).await;
            since = Instant::now();
        }
    }
}

/// Runs `job` on a new thread. The loop goes with it, so the next job starts only when this one
/// waits or ends.
#[cold]
fn run_aside(job: Job, this: Loop, threads: &Arc<Threads>) {
    let runtime = Handle::current();
    // Sent afterwards, so that the job is still here to be told if the thread is refused.
    let (sender, receiver) = mpsc::channel::<(Job, Loop)>();
    let spawned = threads.spawn(move || {
        let _entered = runtime.enter();
        if let Ok((job, _loop)) = receiver.recv() {
            job.run();
        }
    });
    match spawned {
        Ok(()) => _ = sender.send((job, this)),
        Err(refused) => job.reject(refused),
    }
}

/// Tokio's `yield_now` keeps a task where other workers cannot steal it. If this worker next ran a
/// long job, the loop's permit would lie unused while they stood idle.
async fn give_way(workers: usize) {
    if workers == 1 {
        return task::yield_now().await;
    }
    let mut yielded = false;
    poll_fn(|cx| {
        if mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
