//! Process-wide handlers for errors and values that nobody is left to receive.
//!
//! A panic in a handler is logged and goes no further.

mod shared_error;
mod undelivered;

use std::any::{Any, type_name};
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use tracing::subscriber::NoSubscriber;

pub(crate) use self::shared_error::{Claim, SharedError};
pub(crate) use self::undelivered::Undelivered;
use crate::error::{Error, ErrorKind, catch};

type ErrorHook = ArcSwapOption<Box<dyn Fn(Error) + Send + Sync>>;
type ValueHook = ArcSwapOption<Box<dyn Fn(&dyn Any) + Send + Sync>>;

static ERROR_DROPPED: ErrorHook = ArcSwapOption::const_empty();
static HANDLE_ERROR: ErrorHook = ArcSwapOption::const_empty();
static NEXT_DROPPED: ValueHook = ArcSwapOption::const_empty();

/// Handles a pipeline's error when its reader has gone, or subscribed with no error callback.
///
/// An error that goes to many windows or groups comes here once, and only if no reader received it.
/// By default it is logged through `tracing`, or to standard error if there is no subscriber.
///
/// ```
/// use tokio_flux::{Mono, hooks};
///
/// let (sender, receiver) = std::sync::mpsc::channel();
/// hooks::on_error_dropped(move |error| sender.send(error.to_string()).unwrap());
/// Mono::<u32>::error("disk full").subscribe(|_| {});
/// assert_eq!(receiver.recv().unwrap(), "disk full");
/// ```
#[doc(alias = "onErrorDropped")]
pub fn on_error_dropped(hook: impl Fn(Error) + Send + Sync + 'static) {
    ERROR_DROPPED.store(Some(Arc::new(Box::new(hook))));
}

/// Undoes [`on_error_dropped`].
pub fn reset_on_error_dropped() {
    ERROR_DROPPED.store(None);
}

/// Sees a value that was produced after its reader had gone, just before it is dropped.
///
/// Values that were already waiting in a queue are only dropped. By default the value's type is
/// logged at the debug level.
#[doc(alias = "onNextDropped")]
pub fn on_next_dropped(hook: impl Fn(&dyn Any) + Send + Sync + 'static) {
    NEXT_DROPPED.store(Some(Arc::new(Box::new(hook))));
}

/// Undoes [`on_next_dropped`].
pub fn reset_on_next_dropped() {
    NEXT_DROPPED.store(None);
}

/// Handles the failure of a task that was scheduled directly: a panic, or a late refusal.
///
/// By default it is logged through `tracing`, or to standard error if there is no subscriber.
#[doc(alias = "onHandleError")]
pub fn on_handle_error(hook: impl Fn(Error) + Send + Sync + 'static) {
    HANDLE_ERROR.store(Some(Arc::new(Box::new(hook))));
}

/// Undoes [`on_handle_error`].
pub fn reset_on_handle_error() {
    HANDLE_ERROR.store(None);
}

#[cold]
pub(crate) fn error_dropped(error: Error) {
    // `Cancelled` is our own word to a producer that its reader left: no news to anyone.
    if error.kind() == ErrorKind::Cancelled {
        return;
    }
    if let Some(claim) = error.claim() {
        return claim.give_up();
    }
    #[cfg(feature = "test-util")]
    if let Some(recorder) = Recorder::current() {
        return recorder.errors.lock().push(error);
    }
    report(&ERROR_DROPPED, "an error had no receiver", error);
}

#[cold]
pub(crate) fn handle_error(error: Error) {
    report(&HANDLE_ERROR, "a scheduled task failed", error);
}

#[cold]
pub(crate) fn next_dropped<T: Send + 'static>(value: T) {
    #[cfg(feature = "test-util")]
    if let Some(recorder) = Recorder::current() {
        return recorder.values.lock().push(Box::new(value));
    }
    contain(move || match NEXT_DROPPED.load_full() {
        Some(hook) => hook(&value),
        None => tracing::debug!(item = type_name::<T>(), "a value had no receiver"),
    });
}

/// Takes the place of the hooks for the work that has it in its context.
#[cfg(feature = "test-util")]
#[derive(Debug, Default)]
pub(crate) struct Recorder {
    pub(crate) errors: crate::sync::Mutex<Vec<Error>>,
    pub(crate) values: crate::sync::Mutex<Vec<Box<dyn Any + Send>>>,
}

#[cfg(feature = "test-util")]
impl Recorder {
    fn current() -> Option<Arc<Self>> {
        crate::Context::current().get().cloned()
    }
}

/// Runs users' code whose panic would have no receiver, such as a destructor.
#[inline]
pub(crate) fn contain(f: impl FnOnce()) {
    if let Err(panic) = catch(f) {
        error_dropped(panic);
    }
}

fn report(hook: &ErrorHook, what: &str, error: Error) {
    let Some(hook) = hook.load_full() else {
        return log(what, &error);
    };
    if let Err(panic) = catch(|| hook(error.clone())) {
        log(what, &error);
        log("an error hook failed", &panic);
    }
}

fn log(what: &str, error: &Error) {
    // Quoted, so that a line break in the text cannot forge a log line.
    let (kind, text) = (error.kind(), error.to_string());
    if lacks_subscriber() {
        let _ = catch(|| eprintln!("tokio-flux: {what}: {kind:?} {text:?}"));
    } else {
        tracing::error!(?kind, error = ?text, "{what}");
    }
}

/// Whether a `tracing` event would go unseen.
pub(crate) fn lacks_subscriber() -> bool {
    tracing::dispatcher::get_default(|dispatch| dispatch.is::<NoSubscriber>())
}
