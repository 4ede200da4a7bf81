//! Turning panics into errors.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use super::{Error, ErrorKind};

thread_local! {
    static CAUGHT: Cell<u32> = const { Cell::new(0) };
    static IS_UNWINDING: Cell<bool> = const { Cell::new(false) };
}

/// Runs users' code, turning a panic into [`ErrorKind::Panicked`].
#[inline(always)]
pub(crate) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Error> {
    catch_unwind(AssertUnwindSafe(f)).map_err(panicked)
}

/// How many panics [`catch`] has caught on this thread. It wraps around.
pub(crate) fn panics_caught() -> u32 {
    CAUGHT.get()
}

/// Runs `clear`, which drops what a failure has cut short and does not panic, as unwinding would.
#[cold]
pub(crate) fn unwind<R>(clear: impl FnOnce() -> R) -> R {
    let outer = IS_UNWINDING.replace(true);
    let cleared = clear();
    IS_UNWINDING.set(outer);
    cleared
}

/// Whether what is being dropped was cut short by a panic, caught or not. See [`unwind`].
pub(crate) fn is_unwinding() -> bool {
    thread::panicking() || IS_UNWINDING.get()
}

#[cold]
fn panicked(payload: Box<dyn Any + Send>) -> Error {
    CAUGHT.set(CAUGHT.get().wrapping_add(1));
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref().copied());
    let text = text.unwrap_or("(the payload is not text)");
    Error::of(ErrorKind::Panicked, format_args!("panicked: {text}"))
}
