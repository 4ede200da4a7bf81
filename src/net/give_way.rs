//! Letting other threads have a reactor's core between two batches of connections.

use std::cell::Cell;
use std::time::Duration;

use crate::scheduler::Spin;

thread_local! {
    /// `None` while a task of this reactor has it.
    static SPIN: Cell<Option<Spin>> = const { Cell::new(Some(Spin::new())) };
}

/// Once the connections that are ready now have had their turn, offers the core to other threads
/// until `is_done`, or for `patience` at most. Call it only on a reactor.
///
/// The first call of a batch counts. It is done ever more rarely while it fails, or loses the core
/// for long.
pub(super) fn give_way(patience: Duration, is_done: impl FnMut() -> bool + Send + 'static) {
    let Some(mut spin) = SPIN.take() else { return };
    tokio::spawn(async move {
        spin.attempt(|| Spin::politely(patience, is_done));
        SPIN.set(Some(spin));
    });
}
