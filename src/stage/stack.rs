//! Refusing a chain that would overflow the stack, such as one that a loop has boxed many times.
//!
//! Subscribing, polling, cloning and dropping each go through one call for each boxed level. Levels
//! differ in size, so the limit is on the stack that they take and not on their number.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::ptr;
use std::task::{Context, Poll};

use futures::Stream;

use super::{Closed, Next};
use crate::sync::thread_local;
use crate::{Error, hooks};

/// Three quarters of what a thread has by default.
const MOST_BYTES: usize = 1536 * 1024;

thread_local! {
    /// Where on this thread's stack the outermost level is, or zero.
    static BASE: Cell<usize> = const { Cell::new(0) };
}

std::thread_local! {
    /// Set while this thread is in [`drop_in_turn`]: what it has still to drop.
    static UNDROPPED: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

/// A call into a boxed level.
pub(super) struct Frame {
    is_outermost: bool,
}

impl Frame {
    /// `None` if the levels around this one have taken all that they may.
    #[inline]
    pub(super) fn enter() -> Option<Self> {
        let base = BASE.get();
        let (here, is_outermost) = (ptr::from_ref(&base).addr(), base == 0);
        if is_outermost {
            BASE.set(here);
        }
        (is_outermost || base.abs_diff(here) < MOST_BYTES).then(|| Self { is_outermost })
    }
}

impl Drop for Frame {
    #[inline]
    fn drop(&mut self) {
        if self.is_outermost {
            BASE.set(0);
        }
    }
}

#[cold]
pub(super) fn too_long() -> Error {
    Error::invalid(
        "this pipeline is boxed too many levels deep for the stack; \
         give a list to Flux::concat or Flux::merge in place of adding an operator in a loop",
    )
}

/// Drops a boxed level, however many lie within it.
#[inline]
pub(super) fn drop_level(level: Box<dyn Any>) {
    match Frame::enter() {
        Some(_frame) => drop(level),
        None => drop_in_turn(level),
    }
}

/// Drops `level`. Any that come here meanwhile are dropped after it, and not within it.
pub(super) fn drop_in_turn(level: Box<dyn Any>) {
    // While the thread is exiting there may be no list, and `level` is dropped with the closure.
    let _ = UNDROPPED.try_with(|undropped| {
        let is_outermost = undropped.borrow().is_none();
        undropped.borrow_mut().get_or_insert_default().push(level);
        if is_outermost {
            let next = || undropped.borrow_mut().as_mut()?.pop();
            while let Some(level) = next() {
                hooks::contain(|| drop(level));
            }
            undropped.take();
        }
    });
}

/// A stream that is polled only if there is room on the stack.
pub(super) struct Checked<T: 'static>(pub(super) Closed<T>);

impl<T> Stream for Checked<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let _frame = Frame::enter().ok_or_else(too_long)?;
        self.0.poll(cx)
    }
}

impl<T> Drop for Checked<T> {
    fn drop(&mut self) {
        drop_level(Box::new(self.0.take()));
    }
}
