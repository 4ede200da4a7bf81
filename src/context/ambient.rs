//! What is captured from one thread and restored on another.

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

use tracing::dispatcher::DefaultGuard;
use tracing::level_filters::LevelFilter;
use tracing::span::Entered;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Span, dispatcher};

use super::Context;

thread_local! {
    /// Set while a capture is to leave the current span out.
    static DETACHED: Cell<bool> = const { Cell::new(false) };
}

/// A [`Context`] and, where `tracing` is in use, the span and its subscriber.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ambient {
    context: Context,
    trace: Option<Arc<Trace>>,
}

#[derive(Debug)]
struct Trace {
    span: Span,
    dispatch: Dispatch,
    /// Where the dispatcher was found. The global one is in the same place for every thread, and
    /// need not be set again: setting one takes the whole process off `tracing`'s fast path.
    address: usize,
}

impl Trace {
    fn capture() -> Option<Arc<Self>> {
        let (dispatch, address) = dispatcher::get_default(|dispatch| {
            (!dispatch.is::<NoSubscriber>()).then(|| (dispatch.clone(), address_of(dispatch)))
        })?;
        let span = if DETACHED.get() {
            Span::none()
        } else {
            Span::current()
        };
        Some(Arc::new(Self {
            span,
            dispatch,
            address,
        }))
    }

    /// The span is left before its subscriber is.
    fn enter(&self) -> (Entered<'_>, Option<DefaultGuard>) {
        let is_foreign = dispatcher::get_default(address_of) != self.address;
        let dispatch = is_foreign.then(|| dispatcher::set_default(&self.dispatch));
        (self.span.enter(), dispatch)
    }
}

impl Ambient {
    #[inline]
    pub(crate) fn capture() -> Self {
        // With no subscriber anywhere, this one load is all that `tracing` costs.
        let is_traced = LevelFilter::current() != LevelFilter::OFF;
        Self {
            context: Context::current(),
            trace: is_traced.then(Trace::capture).flatten(),
        }
    }

    /// Runs `start`, which does not unwind, so that the tasks that it makes have no context or span.
    pub(crate) fn detached<R>(start: impl FnOnce() -> R) -> R {
        let outer = DETACHED.replace(true);
        let started = Self::default().run(start);
        DETACHED.set(outer);
        started
    }

    /// Runs `f` with these values current, and restores the thread's own, also after a panic.
    #[inline]
    pub(crate) fn run<R>(&mut self, f: impl FnOnce() -> R) -> R {
        if self.is_empty() && Context::is_current_empty() {
            return f();
        }
        self.swap_and_run(f)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.trace.is_none() && self.context.is_empty()
    }

    #[inline(never)]
    fn swap_and_run<R>(&mut self, f: impl FnOnce() -> R) -> R {
        let _entered = self.trace.as_deref().map(Trace::enter);
        self.context.swap_with_current();
        let _restore = Restore(&mut self.context);
        f()
    }
}

impl From<Context> for Ambient {
    fn from(context: Context) -> Self {
        Self {
            context,
            trace: None,
        }
    }
}

fn address_of(dispatch: &Dispatch) -> usize {
    ptr::from_ref(dispatch).addr()
}

struct Restore<'a>(&'a mut Context);

impl Drop for Restore<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.swap_with_current();
    }
}
