//! The handle that cancels a task or a subscription.

use std::fmt;
use std::sync::{Arc, Weak};

use super::{Task, Work};

/// Cancels a task or a subscription. Dropping it detaches, as with a `JoinHandle`.
///
/// ```
/// use std::time::Duration;
/// use tokio_flux::schedulers;
///
/// let task = schedulers::single().schedule_after(Duration::from_secs(60), || println!("late"))?;
/// assert!(!task.is_disposed());
/// task.dispose();
/// assert!(task.is_disposed());
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[derive(Clone)]
pub struct Disposable {
    /// Weak, so that the handle of a finished task does not keep its scheduler alive.
    target: Weak<dyn Dispose>,
    _owned: Option<Arc<dyn Dispose>>,
}

impl Disposable {
    pub(crate) fn new(target: &Arc<impl Dispose + 'static>) -> Self {
        let target = Arc::downgrade(target);
        Self {
            target,
            _owned: None,
        }
    }

    /// For work that nothing else may be holding on to.
    pub(crate) fn owning(target: &Arc<impl Dispose + 'static>) -> Self {
        Self {
            _owned: Some(target.clone()),
            ..Self::new(target)
        }
    }

    /// For work that never started.
    pub(crate) fn finished() -> Self {
        Self {
            target: Weak::<Finished>::new(),
            _owned: None,
        }
    }

    /// Cancels the work. If it has not started it never will, and its captures are dropped now.
    /// A closure that is running is not interrupted.
    pub fn dispose(&self) {
        if let Some(target) = self.target.upgrade() {
            target.dispose();
        }
    }

    /// Whether the work has finished or been cancelled.
    pub fn is_disposed(&self) -> bool {
        self.target
            .upgrade()
            .is_none_or(|target| target.is_disposed())
    }
}

impl fmt::Debug for Disposable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Disposable");
        fields.field("is_disposed", &self.is_disposed()).finish()
    }
}

pub(crate) trait Dispose: Send + Sync {
    fn dispose(self: Arc<Self>);
    fn is_disposed(&self) -> bool;
}

impl<W: Work> Dispose for Task<W> {
    fn dispose(self: Arc<Self>) {
        self.cancel();
    }

    fn is_disposed(&self) -> bool {
        self.is_stopped() || self.is_done()
    }
}

type Finished = std::convert::Infallible;

impl Dispose for Finished {
    fn dispose(self: Arc<Self>) {}

    fn is_disposed(&self) -> bool {
        true
    }
}
