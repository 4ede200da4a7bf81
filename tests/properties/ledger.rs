//! What a case's own code records, and the kind of fault that it commits.

use std::panic;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tokio_flux::{Error, ErrorKind};

const ON_PURPOSE: &str = "on purpose";

/// Whether a panic of the present case has reached a reader, a fallback or a hook.
pub(crate) static PANIC_HEARD: AtomicBool = AtomicBool::new(false);
/// A panic that no case asked for.
pub(crate) static STRAY_PANIC: Mutex<Option<Error>> = Mutex::new(None);

pub(crate) fn hear(error: &Error) {
    match error.kind() {
        ErrorKind::Panicked if error.to_string().contains(ON_PURPOSE) => {
            PANIC_HEARD.store(true, SeqCst)
        }
        ErrorKind::Panicked => *STRAY_PANIC.lock().unwrap() = Some(error.clone()),
        _ => {}
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    None,
    Panic,
    PanicInClone,
    PanicInDrop,
    /// A fallible closure returns an error.
    Fail,
    /// The scheduler with this index is disposed.
    Dispose(usize),
    /// The runtime that first polled the pipeline shuts down.
    StopHome,
}

/// Every item and every closure of a case holds it, so its count of references tells of any leak.
pub(crate) struct Ledger {
    pub(crate) fault: Fault,
    /// How many chances the fault lets pass at first.
    fuse: usize,
    /// It is committed again each so many chances, unless this is zero.
    period: usize,
    chances: AtomicUsize,
    fired: AtomicBool,
    /// Disposes a scheduler, or stops the home.
    pub(crate) sabotage: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    calls: AtomicUsize,
    /// Resources that have been acquired and not released, and subscriptions that have had no ending.
    pub(crate) open: Gauge,
    /// What went wrong where no assertion would be heard.
    pub(crate) breach: Mutex<Option<String>>,
}

impl Ledger {
    pub(crate) fn new(fault: Fault, fuse: usize, period: usize) -> Arc<Self> {
        Arc::new(Self {
            fault,
            fuse,
            period,
            chances: 0.into(),
            fired: false.into(),
            sabotage: Mutex::default(),
            calls: 0.into(),
            open: Gauge::default(),
            breach: Mutex::default(),
        })
    }

    /// What each closure does: now and then it stumbles, and it may commit the fault.
    pub(crate) fn call(&self) {
        match self.calls.fetch_add(1, SeqCst) % 199 {
            5 => thread::sleep(Duration::from_micros(100)),
            2 | 70 | 140 => thread::yield_now(),
            _ => {}
        }
        self.panic_if_due(Fault::Panic);
        if matches!(self.fault, Fault::Dispose(_) | Fault::StopHome) && self.is_due(self.fault) {
            let sabotage = self.sabotage.lock().unwrap().take();
            sabotage.into_iter().for_each(|act| act());
        }
    }

    pub(crate) fn try_call(&self) -> Result<(), Error> {
        self.call();
        match self.is_due(Fault::Fail) {
            true => Err(Error::msg(ON_PURPOSE)),
            false => Ok(()),
        }
    }

    /// The fault, if it has been committed.
    pub(crate) fn committed(&self) -> Fault {
        if self.fired.load(SeqCst) {
            self.fault
        } else {
            Fault::None
        }
    }

    /// Calls `f`, which must be one of at most `most` calls that `gauge` counts.
    pub(crate) fn within<T>(
        &self,
        what: &str,
        gauge: &Gauge,
        most: usize,
        f: impl FnOnce() -> T,
    ) -> T {
        let _entry = self.enter(what, gauge, most);
        f()
    }

    /// Counts one in `gauge` until the result is dropped.
    pub(crate) fn enter(&self, what: &str, gauge: &Gauge, most: usize) -> Entry {
        let count = gauge.raise();
        if count > most {
            *self.breach.lock().unwrap() = Some(format!("{count} {what} at once, not {most}"));
        }
        Entry(gauge.clone())
    }

    fn is_due(&self, fault: Fault) -> bool {
        let late = || self.chances.fetch_add(1, SeqCst).checked_sub(self.fuse);
        let is_due = self.fault == fault && late().is_some_and(|by| by.is_multiple_of(self.period));
        self.fired.fetch_or(is_due, SeqCst);
        is_due
    }

    fn panic_if_due(&self, fault: Fault) {
        if !thread::panicking() && self.is_due(fault) {
            // This prints nothing.
            panic::resume_unwind(Box::new(ON_PURPOSE));
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Gauge(Arc<AtomicUsize>);

impl Gauge {
    pub(crate) fn raise(&self) -> usize {
        self.0.fetch_add(1, SeqCst).wrapping_add(1)
    }

    pub(crate) fn lower(&self) {
        self.0.fetch_sub(1, SeqCst);
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(SeqCst)
    }
}

pub(crate) struct Entry(Gauge);

impl Drop for Entry {
    fn drop(&mut self) {
        self.0.lower();
    }
}

/// A value with an id that no other in its sequence has.
pub(crate) struct Item {
    pub(crate) id: u64,
    ledger: Arc<Ledger>,
    /// Whether the pipeline has it, so that its `Drop` may panic.
    is_armed: bool,
}

impl Item {
    pub(crate) fn new(id: u64, ledger: &Arc<Ledger>) -> Self {
        let ledger = Arc::clone(ledger);
        Self {
            id,
            ledger,
            is_armed: true,
        }
    }

    /// Gives it back from a closure, which may commit the fault.
    pub(crate) fn pass(self) -> Self {
        self.ledger.call();
        self
    }

    pub(crate) fn try_pass(self) -> Result<Self, Error> {
        self.ledger.try_call().map(|()| self)
    }

    /// Which of `count` classes it is in, from a closure that may commit the fault.
    pub(crate) fn class(&self, count: u64) -> u64 {
        self.ledger.call();
        self.id % count
    }

    /// Makes it a value of the inner that was made from `outer`.
    pub(crate) fn under(mut self, outer: u64) -> Self {
        self.id = crate::model::child(outer, self.id);
        self
    }

    /// Drops the other first: Rust leaks a function's result if an argument's `Drop` panics.
    pub(crate) fn first_of<T>((item, other): (Self, T)) -> Self {
        drop(other);
        item
    }

    pub(crate) fn into_id(mut self) -> u64 {
        self.is_armed = false;
        self.id
    }
}

impl Clone for Item {
    fn clone(&self) -> Self {
        self.ledger.panic_if_due(Fault::PanicInClone);
        Self::new(self.id, &self.ledger)
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        if self.is_armed {
            self.ledger.panic_if_due(Fault::PanicInDrop);
        }
    }
}
