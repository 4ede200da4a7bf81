//! Surroundings that lack something, each in a child process. Every pipeline gives the right result
//! or an error that names the cause.

#![cfg(target_os = "linux")]

mod aborting;
mod limits;
#[path = "../schedulers/support/process.rs"]
mod process;
mod runtimes;
mod workout;

use tokio::runtime::{Builder, Runtime};

/// Runs the test `name` alone, with a time limit. `words` set variables, or name a program to run it.
#[track_caller]
fn in_child(name: &str, words: &[&str], test: fn()) {
    let launcher = [
        "timeout",
        "120",
        "env",
        "RUST_BACKTRACE=0",
        "RUST_TEST_NOCAPTURE=1",
    ];
    process::in_own_process(name, &[&launcher, words].concat(), test);
}

fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn multi_thread() -> Runtime {
    Builder::new_multi_thread().enable_all().build().unwrap()
}
