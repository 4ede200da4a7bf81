//! Running a model.

use std::backtrace::Backtrace;
use std::cell::Cell;
use std::io::{self, Write};
use std::sync::{LazyLock, Once};
use std::{panic, process};

use tokio::runtime::{self, Runtime};

use super::{lock, thread};

/// Pipelines need a home, though nothing runs on it.
static HOME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = runtime::Builder::new_multi_thread();
    builder.worker_threads(1).build().unwrap()
});

thread_local! {
    static IS_CHECKING: Cell<bool> = const { Cell::new(false) };
}

/// The crate's own unit tests are compiled here too, and run outside any model.
pub(super) fn is_checking() -> bool {
    IS_CHECKING.get()
}

/// Runs `model` in every order that has up to `preemptions` interruptions. It fails on a panic, and
/// if any thread never ends.
pub(crate) fn check(preemptions: usize, model: fn()) {
    exit_on_panic();
    let _home = HOME.enter();
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 10_000;
    IS_CHECKING.set(true);
    builder.check(move || {
        lock::prepare();
        // The first thread's stack is too small for the crate.
        thread::spawn(move || super::runtime::with_home(model));
        thread::join_all();
    });
    IS_CHECKING.set(false);
}

/// The crate would catch a panic, and loom cannot unwind through destructors that take locks.
fn exit_on_panic() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !is_checking() {
                return usual(panic);
            }
            let test = std::thread::current();
            let name = test.name().unwrap_or_default();
            let _ = writeln!(io::stderr(), "\n{name} {panic}\n{}", Backtrace::capture());
            process::exit(101);
        }));
    });
}
