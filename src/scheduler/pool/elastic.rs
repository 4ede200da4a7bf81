//! The executor of `elastic` and `bounded_elastic`: each loop is one `spawn_blocking` call.

use std::mem;
use std::pin::Pin;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::runtime::{self, Handle};

use super::{Host, Loop, Order, Pool, Recruit, Sleeper};
use crate::error::catch;
use crate::scheduler::threads::{OwnedRuntime, Threads};
use crate::scheduler::{Executor, Job, ThreadCounts, park, timer};
use crate::sync::{self, Mutex};
use crate::{Error, ErrorKind};

/// How often to ask again for a thread that has not come.
const RETRY: Duration = Duration::from_millis(100);

pub(in crate::scheduler) struct Elastic {
    pool: Arc<Pool>,
    threads: Arc<Threads>,
    runtime: Mutex<Option<OwnedRuntime>>,
}

impl Elastic {
    pub(in crate::scheduler) fn new(
        threads: Arc<Threads>,
        max_threads: usize,
        ttl: Duration,
    ) -> Result<Self, Error> {
        let background = timer::background()?;
        let runtime = threads.build(
            runtime::Builder::new_current_thread()
                // The pool keeps the limit and the TTL; Tokio's own must stay out of the way.
                .max_blocking_threads(usize::MAX / 2)
                .thread_keep_alive(Duration::ZERO),
        )?;
        let host = BlockingThreads {
            runtime: runtime.handle().clone(),
            background,
            ttl,
            watch: Arc::new(Watch {
                threads: Arc::clone(&threads),
                state: Mutex::default(),
            }),
        };
        Ok(Self {
            pool: Pool::new(Order::Adaptive, max_threads, host),
            threads,
            runtime: Mutex::new(Some(runtime)),
        })
    }
}

impl Executor for Elastic {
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
        self.pool.close();
        let runtime = self.runtime.lock().take();
        drop(runtime);
    }

    fn threads(&self) -> ThreadCounts {
        self.threads.counts()
    }

    fn can_wait(&self) -> bool {
        true
    }

    fn wait(&self, event: Pin<&mut dyn Future<Output = ()>>) {
        self.pool.lend_permit(|| park::block_on(event));
    }
}

struct BlockingThreads {
    runtime: Handle,
    background: &'static Handle,
    ttl: Duration,
    watch: Arc<Watch>,
}

impl Host for BlockingThreads {
    fn start_loop(&self, recruit: Recruit) {
        let pool = recruit.0.as_ref().map(Arc::downgrade).unwrap_or_default();
        let begun = self.watch.forget_request();
        // Shared, since Tokio keeps the closure even when it panics for want of a thread.
        let recruit = Arc::new(Mutex::new(Some(recruit)));
        let (claim, background, ttl) = (Arc::clone(&recruit), self.background, self.ttl);
        let run = move || {
            let recruit = claim.lock().take();
            if let Some(recruit) = recruit {
                drain(recruit.arrive(), background, ttl);
            }
        };
        if let Err(panic) = catch(|| sync::spawn_blocking(&self.runtime, run)) {
            let why = Error::caused_by(ErrorKind::Rejected, "the OS refused a thread", panic);
            let recruit = recruit.lock().take();
            if let Some(mut recruit) = recruit {
                recruit.give_up(Some(&why));
            }
        } else if self.watch.note_request(begun) {
            sync::spawn(background, Arc::clone(&self.watch).run(pool));
        }
    }
}

/// When the OS refuses a thread and others exist, Tokio queues the request and never tries again.
struct Watch {
    threads: Arc<Threads>,
    state: Mutex<WatchState>,
}

#[derive(Default)]
struct WatchState {
    is_running: bool,
    /// How many threads had begun before the last request, and when Tokio accepted it.
    request: Option<(u64, Instant)>,
}

impl Watch {
    /// Call before a request, which must not be repeated while it is being made. Returns how many
    /// threads have begun.
    fn forget_request(&self) -> u64 {
        self.state.lock().request = None;
        self.threads.counts().created
    }

    /// Returns whether the watch has to be started.
    fn note_request(&self, begun: u64) -> bool {
        let mut state = self.state.lock();
        state.request = state.request.max(Some((begun, Instant::now())));
        !mem::replace(&mut state.is_running, true)
    }

    async fn run(self: Arc<Self>, pool: Weak<Pool>) {
        loop {
            tokio::time::sleep(RETRY).await;
            let Some(pool) = pool.upgrade() else { return };
            let (mut crew, mut state) = (pool.crew.lock(), self.state.lock());
            state.is_running = crew.starting;
            if !state.is_running {
                return;
            }
            let is_overdue = |(begun, asked): (u64, Instant)| {
                asked.elapsed() >= RETRY && begun == self.threads.counts().created
            };
            if state.request.is_some_and(is_overdue) {
                drop(state);
                crew.starting = false;
                pool.settle(crew);
            }
        }
    }
}

fn drain(mut this: Loop, background: &Handle, ttl: Duration) {
    let sleeper = Sleeper::new();
    loop {
        this.stand_by_if_spare();
        let mut next = this.next_job();
        while let Some(first) = &next {
            // Entered once for a run of jobs, since all threads share a runtime's reference count.
            let runtime = first.home().unwrap_or(background).clone();
            let _entered = sync::enter(&runtime);
            let belongs = |job: &mut Job| job.home().unwrap_or(background).id() == runtime.id();
            while let Some(job) = next.take_if(belongs) {
                job.run();
                next = this.next_job();
            }
        }
        this.rest(Some(&sleeper));
        let is_closed = || this.pool.closed.load(SeqCst);
        if !sleeper.wait(ttl, is_closed) && this.pool.withdraw(&sleeper) {
            return;
        }
        this.resume();
    }
}
