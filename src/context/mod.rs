//! Values that follow work across threads.

mod ambient;
mod scoped;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Arc;

pub(crate) use ambient::Ambient;
pub(crate) use scoped::Scoped;

thread_local! {
    static CURRENT: RefCell<Context> = const { RefCell::new(Context::new()) };
    /// Whether `CURRENT` is empty. Having no destructor, it is quicker to read.
    static IS_EMPTY: Cell<bool> = const { Cell::new(true) };
}

/// An immutable set of values, one of each type, that follows work across threads.
///
/// Pipelines and scheduled tasks capture the current context, and the current `tracing` span, and
/// restore both around every closure that they run. Tokio's task-locals do not follow a hop.
///
/// ```
/// use tokio_flux::{Context, Mono, schedulers};
///
/// struct RequestId(u32);
///
/// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
/// let job = Mono::from_supplier(|| Context::current().get::<RequestId>().map(|id| id.0))
///     .subscribe_on(schedulers::bounded_elastic());
/// assert_eq!(Context::new().with(RequestId(7)).scope(job).await?, Some(7));
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Context {
    entries: Option<Arc<Vec<Arc<dyn Any + Send + Sync>>>>,
}

impl Context {
    /// A context with no values.
    pub const fn new() -> Self {
        Self { entries: None }
    }

    /// The context of the work that this thread is doing now.
    #[inline]
    pub fn current() -> Self {
        if Self::is_current_empty() {
            return Self::new();
        }
        let current = CURRENT.try_with(|current| current.borrow().clone());
        current.unwrap_or_default()
    }

    /// A copy of the current context's value of type `V`, if it has one.
    ///
    /// It is cheaper than [`current`](Self::current), which counts a reference that threads share.
    ///
    /// ```
    /// # use tokio_flux::Context;
    /// #[derive(Clone, Copy, Debug, PartialEq)]
    /// struct RequestId(u64);
    ///
    /// let seen = Context::new().with(RequestId(7)).sync_scope(Context::value);
    /// assert_eq!(seen, Some(RequestId(7)));
    /// assert_eq!(Context::value::<RequestId>(), None);
    /// ```
    #[inline]
    pub fn value<V: Copy + 'static>() -> Option<V> {
        let value = CURRENT.try_with(|current| current.borrow().get().copied());
        value.ok().flatten()
    }

    /// Adds `value`, in place of any other of its type.
    #[must_use]
    #[doc(alias = "put")]
    pub fn with<V: Send + Sync + 'static>(self, value: V) -> Self {
        let mut entries = Arc::unwrap_or_clone(self.entries.unwrap_or_default());
        entries.retain(|entry| !entry.is::<V>());
        entries.push(Arc::new(value));
        Self {
            entries: Some(Arc::new(entries)),
        }
    }

    /// The value of type `V`, if there is one.
    pub fn get<V: 'static>(&self) -> Option<&V> {
        let entries = self.entries.as_ref()?;
        entries.iter().find_map(|entry| entry.downcast_ref())
    }

    /// Whether there are no values.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_none()
    }

    /// Makes this the current context whenever `future` is polled or dropped.
    pub fn scope<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        Scoped::new(future, self.into())
    }

    /// Makes this the current context while `f` runs.
    pub fn sync_scope<R>(self, f: impl FnOnce() -> R) -> R {
        Ambient::from(self).run(f)
    }

    #[inline]
    pub(crate) fn is_current_empty() -> bool {
        IS_EMPTY.get()
    }

    #[inline]
    fn swap_with_current(&mut self) {
        IS_EMPTY.set(self.is_empty());
        // A thread that is exiting has no context to set or restore.
        let _ = CURRENT.try_with(|current| std::mem::swap(self, &mut current.borrow_mut()));
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let len = self.entries.as_ref().map_or(0, |entries| entries.len());
        f.debug_struct("Context").field("len", &len).finish()
    }
}
