//! Giving one test a process of its own.

use std::env;
use std::process::Command;

const MARK: &str = "TOKIO_FLUX_TEST_CHILD";

/// Runs `test`, the body of the test called `name`, in a child process.
///
/// `launcher` is a command that runs its arguments, or is empty.
#[track_caller]
pub(crate) fn in_own_process(name: &str, launcher: &[&str], test: fn()) {
    if env::var_os(MARK).is_some() {
        return test();
    }
    let this = env::current_exe().unwrap();
    let words = [launcher, &[this.to_str().unwrap(), "--exact", name]].concat();
    let mut command = Command::new(words[0]);
    let output = command.args(&words[1..]).env(MARK, "1").output().unwrap();
    let log = [output.stdout, output.stderr].concat();
    let log = String::from_utf8_lossy(&log);
    assert!(output.status.success() && log.contains("1 passed"), "{log}");
}
