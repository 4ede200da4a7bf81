//! What the tests watch: items, closures and the hooks.
//!
//! The hooks are process-wide, so the tests take turns, and the other probes can be global too.

use std::any::Any;
use std::mem;
use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio_flux::{Error, ErrorKind, hooks};

use crate::support::{self, here};

#[derive(Default)]
pub(crate) struct Probe {
    pub(crate) made: usize,
    pub(crate) dropped: usize,
    pub(crate) calls: usize,
    /// The call, counted from 0, that panics.
    pub(crate) panics_at: Option<usize>,
    /// For each call: whether it was of a value closure, and whether it ran on `pool`.
    pub(crate) places: Vec<(bool, bool)>,
    reported: Vec<Error>,
    /// How many times `on_next_dropped` was shown a `()`, which no test emits late.
    late_units: usize,
}

static PROBE: Mutex<Option<Probe>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn probe<R>(look: impl FnOnce(&mut Probe) -> R) -> R {
    look(lock(&PROBE).get_or_insert_default())
}

pub(crate) fn reset() {
    *lock(&PROBE) = None;
}

/// Takes the errors that have reached `on_error_dropped`.
pub(crate) fn reported() -> Vec<ErrorKind> {
    let errors = probe(|probe| mem::take(&mut probe.reported));
    errors.iter().map(Error::kind).collect()
}

/// Runs `test` while no other does. It fails if the test leaves a reported error untaken.
pub(crate) fn alone(test: impl FnOnce()) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    reset();
    hooks::on_error_dropped(|error| probe(|probe| probe.reported.push(error)));
    hooks::on_next_dropped(|value: &dyn Any| {
        probe(|probe| probe.late_units += usize::from(value.is::<()>()));
    });
    test();
    assert_eq!(reported(), [], "errors were reported");
    assert_eq!(probe(|probe| probe.late_units), 0, "`()` was reported");
}

pub(crate) fn paused(test: impl AsyncFnOnce() + Send + 'static) {
    alone(|| support::run_paused(test));
}

pub(crate) fn threaded(test: impl AsyncFnOnce() + Send + 'static) {
    alone(|| support::run_threaded(test));
}

/// A value that counts its making and its drop.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Item(pub(crate) i32);

pub(crate) fn item(n: i32) -> Item {
    probe(|probe| probe.made += 1);
    Item(n)
}

pub(crate) fn made() -> usize {
    probe(|probe| probe.made)
}

pub(crate) fn alive() -> isize {
    probe(|probe| probe.made as isize - probe.dropped as isize)
}

impl Clone for Item {
    fn clone(&self) -> Self {
        item(self.0)
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        probe(|probe| probe.dropped += 1);
    }
}

/// Marks a call of a value closure, which `publish_on` places.
pub(crate) fn on<T>(result: T) -> T {
    call(true);
    result
}

/// Marks a call of any other closure.
pub(crate) fn off<T>(result: T) -> T {
    call(false);
    result
}

fn call(is_value_closure: bool) {
    let panics = probe(|probe| {
        probe.places.push((is_value_closure, here() == "pool"));
        probe.calls += 1;
        probe.panics_at == Some(probe.calls - 1)
    });
    if panics {
        // Unlike `panic!`, this prints nothing.
        resume_unwind(Box::new("planned"));
    }
}
