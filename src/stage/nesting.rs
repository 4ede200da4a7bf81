//! Keeping the stack short when a pipeline returns itself, as in recursive paging.
//!
//! Each level of inners takes stack, to poll it and to drop it. So every few levels one is *set
//! apart*: it is polled in a task at home, and is dropped after the level that holds it, not within.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;

use super::stack::drop_in_turn;
use super::{Closed, Count, Home, Next};
use crate::Error;

/// How many levels share a stack.
const MOST_ON_ONE_STACK: u8 = 32;
/// How many there may be in all. Each holds memory, and passes on every value of those within it.
const DEEPEST: u16 = 10_000;
const BOXES_BETWEEN_CHECKS: u8 = 16;

/// How many inners and fallbacks a pipeline lies within.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Depth {
    in_all: u16,
    on_this_stack: u8,
    /// How many boxed recipes it lies within. It wraps around.
    boxes: u8,
}

impl Depth {
    #[inline]
    pub(super) fn deeper(self) -> Self {
        Self {
            in_all: self.in_all.saturating_add(1),
            on_this_stack: self.on_this_stack.saturating_add(1),
            ..self
        }
    }

    /// Counts a boxed recipe, and says whether its stream is one of the few that check the stack.
    #[inline]
    pub(super) fn enter_box(&mut self) -> bool {
        self.boxes = self.boxes.wrapping_add(1);
        self.boxes.is_multiple_of(BOXES_BETWEEN_CHECKS)
    }

    /// Whether this level must be [set apart](set_apart). If so, it begins a new stack.
    #[inline]
    pub(super) fn needs_new_stack(&mut self) -> Result<bool, Error> {
        if self.in_all > DEEPEST {
            return Err(too_deep());
        }
        let is_full = self.on_this_stack > MOST_ON_ONE_STACK;
        if is_full {
            self.on_this_stack = 0;
        }
        Ok(is_full)
    }
}

#[cold]
fn too_deep() -> Error {
    Error::invalid(format_args!(
        "pipelines are nested more than {DEEPEST} deep; \
         use expand or retry in place of one that returns itself"
    ))
}

#[cold]
pub(crate) fn set_apart<T: Send + 'static>(
    level: Closed<T>,
    count: Count,
    home: &Home,
) -> Closed<T> {
    Closed::new(Apart(level.keep_moving(count, home)))
}

struct Apart<T: 'static>(Closed<T>);

impl<T> Stream for Apart<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.0.poll(cx)
    }
}

impl<T> Drop for Apart<T> {
    fn drop(&mut self) {
        drop_in_turn(Box::new(self.0.take()));
    }
}
