//! Giving short jobs the chance to finish before their caller goes to sleep.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::FutureExt;
use tokio::task::{self, Id, coop};

use super::Hop;
use crate::scheduler::{Spin, Task};
use crate::sync::thread_local;

/// Less than it costs to put a thread to sleep and wake it.
const PATIENCE: Duration = Duration::from_micros(4);
const GAP: Duration = Duration::from_nanos(150);

/// A thread may offer its core once in so many jobs.
const ROUND: u8 = 32;
/// With this many jobs, a scheduler has enough to use a turn on the caller's core.
const BACKLOG: usize = 8;
/// That turn has paid off if so many have ended.
const BATCH: u64 = 4;

thread_local! {
    static LAST_CALLER: Cell<Option<Id>> = const { Cell::new(None) };
    static SPIN: Cell<Spin> = const { Cell::new(Spin::new()) };
    static SUBMITTED: Cell<u8> = const { Cell::new(0) };
    static OFFER: Cell<Spin> = const { Cell::new(Spin::new()) };
}

/// Spins only if nothing suggests that this thread has better things to do: no other task has
/// submitted a job from it since the caller last did, and the scheduler has no other job.
#[inline]
pub(super) fn linger<T: Send + 'static>(job: &Task<Hop<T>>) {
    let caller = task::try_id();
    if LAST_CALLER.replace(caller) != caller {
        if SUBMITTED.replace((SUBMITTED.get() + 1) % ROUND) == 0 {
            OFFER.set(OFFER.get().after(|| offer_core(job)));
        }
        return;
    }
    let is_done = || job.work.has_ended.load(Relaxed);
    let spin = || job.load() <= 1 && spend_budget() && Spin::busily(PATIENCE, GAP, is_done);
    SPIN.set(SPIN.get().after(spin));
}

/// When cores are short, a pool's thread loses its own to each caller that it wakes, and the two change
/// places for each job. Giving the core back lets it get through a batch.
#[cold]
fn offer_core<T: Send + 'static>(job: &Task<Hop<T>>) -> bool {
    let enough = job.jobs_ended() + BATCH;
    job.load() >= BACKLOG && Spin::politely(Duration::ZERO, || job.jobs_ended() >= enough)
}

/// A caller whose jobs are always ready must still give way to other tasks.
fn spend_budget() -> bool {
    coop::has_budget_remaining() && coop::consume_budget().now_or_never().is_some()
}
