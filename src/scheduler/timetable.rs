//! A scheduler's delayed and periodic tasks, in the order in which they fall due.
//!
//! # Protocol
//!
//! Each runtime whose clock is in use has a *page*, and one task there, its *ringer*, which sleeps
//! until the page's first alarm. So Tokio is asked for one timer, and not one for each task.
//!
//! No wake-up is lost. Whoever finds no page makes it and starts the ringer, and the ringer takes
//! its empty page away, both under the lock. Whoever sets a new first alarm notifies the ringer, and
//! `Notify` keeps that until the ringer waits.
//!
//! No cancelled alarm stays. Its owner knows its slot before it is set, and turns it off before it
//! removes that slot, while `set` asks under the lock whether it is off.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tokio::runtime::Id;
use tokio::sync::Notify;
use tokio::task::coop;
use tokio::time::{Instant, timeout_at};

use super::core::Core;
use super::timer::Dial;
use crate::sync::{self, Mutex};

/// The most alarms that are taken out under the lock at once.
const BATCH: usize = 32;

pub(super) trait Alarm: Send + Sync {
    /// Whether it is no longer wanted. This is asked under the lock, when it is set and when the
    /// scheduler begins to close.
    fn is_off(&self) -> bool;

    fn ring(self: Arc<Self>, now: Instant);

    /// It will never ring, since its runtime has shut down.
    fn strand(self: Arc<Self>) {}
}

/// When an alarm is due, and a serial number that keeps equal ones in order.
type Key = (Instant, u64);

/// An alarm's place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    runtime: Id,
    key: Key,
}

impl Slot {
    pub(super) fn due(&self) -> Instant {
        self.key.0
    }
}

#[derive(Default)]
pub(super) struct Timetable {
    /// There is hardly ever more than one. Alarms are to be dropped outside the lock.
    pages: Mutex<Vec<Page>>,
    serial: AtomicU64,
}

struct Page {
    runtime: Id,
    alarms: BTreeMap<Key, Arc<dyn Alarm>>,
    changed: Arc<Notify>,
}

impl Timetable {
    pub(super) fn slot(&self, dial: &Dial, due: Instant) -> Slot {
        Slot {
            runtime: dial.runtime().id(),
            key: (due, self.serial.fetch_add(1, Relaxed)),
        }
    }

    /// Takes out an alarm that is off, if it is there.
    pub(super) fn remove(&self, slot: Slot) {
        let mut pages = self.pages.lock();
        let Some(page) = pages.iter_mut().find(|page| page.runtime == slot.runtime) else {
            return;
        };
        let _removed = page.alarms.remove(&slot.key);
        let ringer = page.alarms.is_empty().then(|| Arc::clone(&page.changed));
        drop(pages);
        ringer.inspect(|ringer| ringer.notify_one());
    }
}

/// Puts `alarm` in a `slot` of `core`'s timetable that was made for `dial`.
pub(super) fn set(core: &Arc<Core>, dial: &Dial, slot: Slot, alarm: Arc<dyn Alarm>) {
    let mut pages = core.timetable.pages.lock();
    if alarm.is_off() {
        return drop(pages);
    }
    if let Some(page) = pages.iter_mut().find(|page| page.runtime == slot.runtime) {
        let ringer = (page.first().is_none_or(|first| slot.due() < first))
            .then(|| Arc::clone(&page.changed));
        page.alarms.insert(slot.key, alarm);
        drop(pages);
        ringer.inspect(|ringer| ringer.notify_one());
        return;
    }
    let ringer = Ringer {
        core: Arc::clone(core),
        changed: Arc::default(),
    };
    pages.push(Page {
        runtime: slot.runtime,
        alarms: BTreeMap::from([(slot.key, alarm)]),
        changed: Arc::clone(&ringer.changed),
    });
    drop(pages);
    sync::spawn(dial.runtime(), ringer.run());
}

impl Page {
    fn first(&self) -> Option<Instant> {
        self.alarms.first_key_value().map(|((due, _), _)| *due)
    }

    fn pop_due(&mut self, now: Instant) -> Option<Arc<dyn Alarm>> {
        let first = self.alarms.first_entry()?;
        (first.key().0 <= now).then(|| first.remove())
    }
}

/// Dropped while it has a page, it strands that page's alarms.
struct Ringer {
    core: Arc<Core>,
    changed: Arc<Notify>,
}

impl Ringer {
    async fn run(self) {
        let closing = &self.core.closing;
        if closing.run_until_cancelled(self.ring_all()).await.is_none() {
            self.drop_those_that_are_off();
            self.ring_all().await;
        }
    }

    /// Returns once the page is gone. It holds no alarm while it waits.
    async fn ring_all(&self) {
        let mut batch = Vec::new();
        loop {
            let now = Instant::now();
            let Some(first) = self.take_due(now, &mut batch) else {
                return;
            };
            if batch.is_empty() {
                let _ = timeout_at(first, self.changed.notified()).await;
            } else {
                for alarm in batch.drain(..) {
                    // A user's executor may panic, and the other tasks are not to go with it.
                    super::report_panic(|| alarm.ring(now));
                }
                coop::consume_budget().await;
            }
        }
    }

    /// Gives the time of the first alarm, or else takes the empty page away.
    fn take_due(&self, now: Instant, batch: &mut Vec<Arc<dyn Alarm>>) -> Option<Instant> {
        let mut pages = self.core.timetable.pages.lock();
        let at = self.position(&pages)?;
        let first = pages[at].first();
        batch.extend(iter::from_fn(|| pages[at].pop_due(now)).take(BATCH));
        if first.is_none() {
            pages.swap_remove(at);
        }
        first
    }

    fn drop_those_that_are_off(&self) {
        // Declared first, and so dropped after the guard.
        let mut off = Vec::new();
        let mut pages = self.core.timetable.pages.lock();
        if let Some(at) = self.position(&pages) {
            pages[at].alarms.retain(|_, alarm| {
                let is_off = alarm.is_off();
                off.extend(is_off.then(|| Arc::clone(alarm)));
                !is_off
            });
        }
    }

    fn position(&self, pages: &[Page]) -> Option<usize> {
        let is_ours = |page: &Page| Arc::ptr_eq(&page.changed, &self.changed);
        pages.iter().position(is_ours)
    }
}

impl Drop for Ringer {
    fn drop(&mut self) {
        let mut pages = self.core.timetable.pages.lock();
        let Some(at) = self.position(&pages) else {
            return;
        };
        let page = pages.swap_remove(at);
        drop(pages);
        page.alarms.into_values().for_each(Alarm::strand);
    }
}
