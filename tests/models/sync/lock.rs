//! Locks that can be made in a constant, as ours are. Loom's live for one execution, so each of
//! these borrows one, its *gate*, in every execution that uses it.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::check::is_checking;

type Gate = loom::sync::Mutex<()>;

loom::lazy_static! {
    /// Each with the id of its lock.
    static ref GATES: [std::sync::OnceLock<(u64, Gate)>; 64] = [const { std::sync::OnceLock::new() }; 64];
}

/// Call first in each execution: every thread synchronises with the one that makes the gates.
pub(super) fn prepare() {
    let _ = GATES.len();
}

#[derive(Debug, Default)]
pub(crate) struct Mutex<T> {
    id: std::sync::OnceLock<u64>,
    value: std::sync::Mutex<T>,
}

pub(crate) struct MutexGuard<'a, T> {
    value: std::sync::MutexGuard<'a, T>,
    _gate: Option<loom::sync::MutexGuard<'static, ()>>,
}

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self {
            id: std::sync::OnceLock::new(),
            value: std::sync::Mutex::new(value),
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let _gate = is_checking().then(|| self.gate().lock().unwrap());
        let value = self.value.lock().unwrap();
        MutexGuard { value, _gate }
    }

    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let _gate = is_checking()
            .then(|| self.gate().try_lock())
            .transpose()
            .ok()?;
        let value = self.value.try_lock().ok()?;
        Some(MutexGuard { value, _gate })
    }

    pub(crate) fn into_inner(self) -> T {
        self.value.into_inner().unwrap()
    }

    fn gate(&self) -> &'static Gate {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let id = *self.id.get_or_init(|| IDS.fetch_add(1, Relaxed));
        let gates = GATES.iter();
        gates
            .map(|gate| gate.get_or_init(|| (id, Gate::new(()))))
            .find_map(|(owner, gate)| (*owner == id).then_some(gate))
            .expect("the model has more locks than there are gates")
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Unlike the real one, `get` waits for a value that is being made.
#[derive(Debug)]
pub(crate) struct OnceLock<T> {
    turn: Mutex<()>,
    value: std::sync::OnceLock<T>,
}

impl<T> OnceLock<T> {
    pub(crate) const fn new() -> Self {
        Self {
            turn: Mutex::new(()),
            value: std::sync::OnceLock::new(),
        }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        let _turn = self.turn.lock();
        self.value.get()
    }

    pub(crate) fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let _turn = self.turn.lock();
        self.value.get_or_init(make)
    }
}
