//! Waiting for room in a [queue](super::queue) or a [hub](super::share::Hub).
//!
//! # Protocol
//!
//! A writer begins to listen, and only then looks for room. Whoever makes room does so first, and then
//! notifies. So either the writer sees the room, or it hears of it.

use tokio::sync::Semaphore;
use tokio::task::coop;

use crate::sync::Notify;

/// Room wakes every writer that is watching for it, so only this many watch, and the rest wait in line.
/// With just one, a writer that is no longer polled would hold up all the others.
const WATCHERS: usize = 16;

pub(super) struct Room {
    watchers: Semaphore,
    changed: Notify,
}

impl Room {
    pub(super) fn new() -> Self {
        Self {
            watchers: Semaphore::new(WATCHERS),
            changed: Notify::new(),
        }
    }

    /// Waits until `has_room`. That must see to it that a `false` is followed by a notification.
    pub(super) async fn wait(&self, has_room: impl Fn() -> bool) {
        // A spent budget must not look like a lack of room.
        let _watching = coop::unconstrained(self.watchers.acquire()).await;
        loop {
            let changed = self.changed.notified();
            if has_room() {
                return;
            }
            changed.await;
        }
    }

    /// Says that there may be room, or no more need of it.
    #[inline]
    pub(super) fn notify(&self) {
        self.changed.notify_waiters();
    }
}
