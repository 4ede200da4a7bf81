//! Hooks, decorators and metrics for a whole process. Each test has a process of its own.

mod decorators;
#[cfg(feature = "metrics")]
mod export;
mod hooks;
mod registry;
#[expect(dead_code, reason = "it serves the scheduler tests, too")]
#[path = "../schedulers/support/mod.rs"]
mod support;

use std::sync::mpsc;
use std::thread;

use tokio_flux::schedulers;

/// Runs the body of the calling test in a child process.
#[track_caller]
fn alone(test: fn()) {
    support::in_own_process(thread::current().name().unwrap(), &[], test);
}

/// The text of each error that goes to `on_handle_error` from now on.
fn handled_errors() -> mpsc::Receiver<String> {
    let (sender, errors) = mpsc::channel();
    schedulers::on_handle_error(move |error| _ = sender.send(error.to_string()));
    errors
}
