//! Giving a lone, short job the chance to finish before its caller goes to sleep.

use std::cell::Cell;
use std::time::Duration;

use futures::FutureExt;
use tokio::task::{self, Id, coop};

use super::Hop;
use crate::scheduler::{Spin, Task};
use crate::sync::thread_local;

/// Less than it costs to put a thread to sleep and wake it.
const PATIENCE: Duration = Duration::from_micros(4);
const GAP: Duration = Duration::from_nanos(150);

thread_local! {
    static LAST_CALLER: Cell<Option<Id>> = const { Cell::new(None) };
    static SPIN: Cell<Spin> = const { Cell::new(Spin::new()) };
}

/// Spins only if nothing suggests that this thread has better things to do: no other task has
/// submitted a job from it since the caller last did, and the scheduler has no other job.
#[inline]
pub(super) fn linger<T: Send + 'static>(job: &Task<Hop<T>>) {
    let caller = task::try_id();
    if LAST_CALLER.replace(caller) == caller {
        let is_done = || job.work.mailbox.lock().ending.is_some();
        let mut spin = SPIN.get();
        spin.attempt(|| job.is_alone() && spend_budget() && Spin::busily(PATIENCE, GAP, is_done));
        SPIN.set(spin);
    }
}

/// A caller whose jobs are always ready must still give way to other tasks.
fn spend_budget() -> bool {
    coop::has_budget_remaining() && coop::consume_budget().now_or_never().is_some()
}
