//! One error for many readers.
//!
//! A copy is a plain [`Error`], so it passes through any operator, queue or hop. It counts as
//! received unless it comes to [`error_dropped`], which gives up its claim and reports nothing. The
//! last of the owner and the copies to go reports the error, if no claim still stands.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::error_dropped;
use crate::error::{Claim, Error};
use crate::sync::Mutex;

/// An error that is reported once if no reader receives a copy, and otherwise not at all.
///
/// Drop it, outside any lock, as soon as no more readers can come.
pub(crate) struct SharedError(Arc<Tally>);

struct Tally {
    error: Error,
    /// It is read only by the last owner, which the `Arc` orders after the rest.
    claims: AtomicUsize,
}

/// One copy's claim. It is `None` once it has been given up.
struct Share(Mutex<Option<Arc<Tally>>>);

impl SharedError {
    pub(crate) fn new(error: Error) -> Self {
        let claims = AtomicUsize::new(0);
        Self(Arc::new(Tally { error, claims }))
    }

    /// The error, for one reader.
    pub(crate) fn copy(&self) -> Error {
        self.0.claims.fetch_add(1, Relaxed);
        let claim = Share(Mutex::new(Some(Arc::clone(&self.0))));
        self.0.error.copy_under(claim)
    }

    /// Whether `error` is one of its copies.
    pub(crate) fn has_made(&self, error: &Error) -> bool {
        error.is_copy_of(&self.0.error)
    }
}

impl Claim for Share {
    fn give_up(&self) {
        let tally = self.0.lock().take();
        if let Some(tally) = tally {
            tally.claims.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        if *self.claims.get_mut() == 0 {
            error_dropped(self.error.clone());
        }
    }
}
