//! Reporting tasks that hold a thread for too long.
//!
//! Each thread notes its present run in a slot of its own. The watchdog's thread sleeps until the
//! oldest run will reach the limit, and never for longer than the limit. A run that starts meanwhile
//! reaches the limit only after that, so nothing has to wake it.

use std::panic::Location;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, Thread};
use std::time::Duration;
use std::{fmt, mem};

use crossbeam_utils::CachePadded;
use thread_local::ThreadLocal;

use super::stamp::Stamp;
use super::{Identity, Site, report_panic, threads};
use crate::Error;
use crate::sync::Mutex;

/// Keeps a very short limit from making the watchdog spin.
const SHORTEST_SLEEP: Duration = Duration::from_millis(1);

type Slots = ThreadLocal<CachePadded<Mutex<Option<Hold>>>>;

/// A task that has held its thread beyond a [watchdog's](super::builder::Builder::watchdog) limit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blocked {
    /// The task's scheduler.
    pub scheduler: Identity,
    /// The thread that it is holding.
    pub thread: Thread,
    /// The call that scheduled the task or placed the stage.
    pub site: &'static Location<'static>,
    /// How long it has held the thread so far.
    pub elapsed: Duration,
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Quoted, so that a line break in a name cannot forge a log line.
        write!(
            f,
            "the task from {} has held thread {:?} of scheduler {:?} for {:.1?}",
            self.site,
            self.thread.name().unwrap_or_default(),
            self.scheduler.id(),
            self.elapsed
        )
    }
}

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) limit: Duration,
    pub(super) report: Arc<dyn Fn(&Blocked) + Send + Sync>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Watchdog");
        fields.field("limit", &self.limit).finish_non_exhaustive()
    }
}

/// A run that has not been reported.
pub(super) struct Hold {
    thread: Thread,
    site: Site,
    since: Stamp,
}

impl Hold {
    pub(super) fn new(site: Site, since: Stamp) -> Self {
        let thread = thread::current();
        Self {
            thread,
            site,
            since,
        }
    }
}

pub(super) struct Watchdog {
    slots: Arc<Slots>,
    /// The thread waits for the scheduler's identity, and then for this to be dropped.
    leash: Mutex<Option<Sender<Identity>>>,
}

impl Watchdog {
    pub(super) fn spawn(settings: Settings) -> Result<Self, Error> {
        Stamp::prepare();
        let (slots, (leash, orders)) = (Arc::<Slots>::default(), mpsc::channel());
        let watched = Arc::clone(&slots);
        let builder = thread::Builder::new().name("flux-watchdog".to_owned());
        let spawned = builder.spawn(move || settings.patrol(&watched, &orders));
        spawned.map_err(threads::refused)?;
        let leash = Mutex::new(Some(leash));
        Ok(Self { slots, leash })
    }

    pub(super) fn start(&self, scheduler: &Identity) {
        if let Some(leash) = &*self.leash.lock() {
            let _ = leash.send(scheduler.clone());
        }
    }

    pub(super) fn stop(&self) {
        self.leash.lock().take();
    }

    /// Says what this thread is running, and returns what it was running before.
    pub(super) fn swap(&self, hold: Option<Hold>) -> Option<Hold> {
        mem::replace(&mut self.slots.get_or_default().lock(), hold)
    }

    /// Runs `wait`, in which the present task lets others have its place. Its time then starts anew.
    pub(super) fn excuse(&self, site: Site, wait: impl FnOnce()) {
        self.swap(None);
        wait();
        self.swap(Some(Hold::new(site, Stamp::now())));
    }
}

impl Settings {
    fn patrol(&self, slots: &Slots, orders: &Receiver<Identity>) {
        let Ok(scheduler) = orders.recv() else { return };
        loop {
            let mut next = Stamp::now().plus(self.limit);
            for slot in slots {
                let (mut hold, now) = (slot.lock(), Stamp::now());
                let overdue = hold.take_if(|hold| now.since(hold.since) >= self.limit);
                let deadline = hold.as_ref().map(|hold| hold.since.plus(self.limit));
                drop(hold);
                next = next.min(deadline.unwrap_or(next));
                if let Some(hold) = overdue {
                    let blocked = Blocked {
                        scheduler: scheduler.clone(),
                        thread: hold.thread,
                        site: hold.site,
                        elapsed: now.since(hold.since),
                    };
                    report_panic(|| (self.report)(&blocked));
                }
            }
            let sleep = next.since(Stamp::now()).max(SHORTEST_SLEEP);
            if orders.recv_timeout(sleep) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    }
}
