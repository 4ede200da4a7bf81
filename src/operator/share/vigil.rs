//! Noticing that nobody drives the runtime of a shared run.
//!
//! A current-thread runtime runs only inside its `block_on`. No other thread can take the run over,
//! since its timers and sockets stand still with it.

use std::future::{pending, ready};
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::scheduler::timer::real_timeout;
use crate::{Error, ErrorKind};

/// In real time, since the two runtimes share no other.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

/// Whether `run` can stand still while a subscriber on `own` waits for it.
pub(super) fn is_needed(run: &Handle, own: &Handle) -> bool {
    run.runtime_flavor() == RuntimeFlavor::CurrentThread && run.id() != own.id()
}

/// Ends when `run` has left a task unpolled for [`LONGEST_SILENCE`].
pub(super) async fn keep(run: Handle) -> Error {
    loop {
        let answer = run.spawn(ready(()));
        match real_timeout(LONGEST_SILENCE, pending::<()>()) {
            Ok(silence) => _ = silence.await,
            Err(error) => return error,
        }
        if !answer.is_finished() {
            let why = format_args!(
                "the shared source runs on a current-thread runtime that nobody has driven for \
                 {LONGEST_SILENCE:?}"
            );
            return Error::of(ErrorKind::Timeout, why);
        }
    }
}
