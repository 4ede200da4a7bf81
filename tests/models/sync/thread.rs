//! Loom's threads. They are coroutines on one real thread, and there are at most five.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use loom::sync::{Condvar, Mutex};
use loom::thread::{Builder, JoinHandle};

const STACK_WORDS: usize = 1 << 16;

thread_local! {
    /// The threads of this execution.
    static UNJOINED: RefCell<Vec<JoinHandle<()>>> = const { RefCell::new(Vec::new()) };
}

loom::thread_local! {
    static CURRENT: Thread = Thread(Arc::default());
}

/// Starts a thread, which must end before the execution can.
pub(crate) fn spawn(f: impl FnOnce() + Send + 'static) {
    let thread = Builder::new().stack_size(STACK_WORDS).spawn(f).unwrap();
    UNJOINED.with_borrow_mut(|threads| threads.push(thread));
}

pub(super) fn join_all() {
    while let Some(thread) = UNJOINED.with_borrow_mut(Vec::pop) {
        thread.join().unwrap();
    }
}

/// Loom's own `unpark` also ends a wait for a lock, and can lose its token there.
#[derive(Clone)]
pub(crate) struct Thread(Arc<(Mutex<bool>, Condvar)>);

impl Thread {
    pub(crate) fn unpark(&self) {
        let (token, given) = &*self.0;
        let mut token = token.lock().unwrap();
        *token = true;
        given.notify_one();
    }
}

pub(crate) fn current() -> Thread {
    CURRENT.with(Thread::clone)
}

pub(crate) fn park() {
    let thread = current();
    let (token, given) = &*thread.0;
    let mut token = token.lock().unwrap();
    while !*token {
        token = given.wait(token).unwrap();
    }
    *token = false;
}

pub(crate) fn park_timeout(_never: Duration) {
    park();
}

pub(crate) fn yield_now() {}

/// A thread-local `Cell`.
pub(crate) struct Local<T: 'static>(pub(crate) &'static loom::thread::LocalKey<Cell<T>>);

impl<T: Copy> Local<T> {
    pub(crate) fn get(&self) -> T {
        self.0.with(Cell::get)
    }
}

impl<T> Local<T> {
    pub(crate) fn set(&self, value: T) {
        self.replace(value);
    }

    pub(crate) fn replace(&self, value: T) -> T {
        self.0.with(|cell| cell.replace(value))
    }
}

macro_rules! local {
    ($($(#[$doc:meta])* static $name:ident: Cell<$value:ty> = $first:expr;)*) => {$(
        static $name: crate::sync::thread::Local<$value> = {
            loom::thread_local!(static KEY: Cell<$value> = $first);
            crate::sync::thread::Local(&KEY)
        };
    )*};
}

pub(crate) use local;
