//! Decorators: users' executors, stacked on a scheduler's own.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use tokio::runtime::Handle;

use super::keyed::Keyed;
use super::stamp::Stamp;
use super::{Executor, Identity, Job, TaskEvent, ThreadCounts, report_panic};
use crate::sync::Mutex;

pub(super) type Decorator =
    Arc<dyn Fn(&Identity, Box<dyn Executor>) -> Box<dyn Executor> + Send + Sync>;

static DECORATORS: Mutex<Keyed<Decorator>> = Mutex::new(Keyed::new());

/// Wraps the [`Executor`] of every scheduler that is made from now on.
///
/// The executor that `decorator` returns is given every job, and must pass it on to the one that it
/// wraps or [reject](Job::reject) it. It need pass nothing else on: the scheduler calls `observe`,
/// `sweep` and `shutdown` on each decorator itself, and leaves its threads to the innermost executor.
///
/// Later decorators wrap earlier ones, and one that replaces another with the same `key` takes its
/// position. A panic in one goes to [`on_handle_error`](crate::schedulers::on_handle_error).
///
/// ```
/// use std::sync::mpsc::{self, Sender};
/// use tokio_flux::schedulers::{self, Executor, Job};
///
/// struct Audit(Box<dyn Executor>, Sender<&'static str>);
///
/// impl Executor for Audit {
///     fn execute(&self, job: Job) {
///         self.1.send("job").unwrap();
///         self.0.execute(job);
///     }
///
///     fn parallelism(&self) -> usize {
///         self.0.parallelism()
///     }
///
///     fn shutdown(&self) {
///         self.1.send("shutdown").unwrap();
///     }
/// }
///
/// let (sender, log) = mpsc::channel();
/// schedulers::set_decorator("audit", move |scheduler, inner| match scheduler.name() {
///     "disk" => Box::new(Audit(inner, sender.clone())),
///     _ => inner,
/// });
/// let disk = schedulers::new_elastic("disk").build()?;
/// disk.schedule(|| {})?;
/// disk.dispose();
/// assert!(log.try_iter().eq(["job", "shutdown"]));
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[doc(alias = "setExecutorServiceDecorator")]
pub fn set_decorator(
    key: impl Into<String>,
    decorator: impl Fn(&Identity, Box<dyn Executor>) -> Box<dyn Executor> + Send + Sync + 'static,
) {
    Edit::Set(key.into(), Arc::new(decorator)).apply_to_all();
}

/// As [`set_decorator`], unless `key` is taken. Returns whether `decorator` was added.
///
/// ```
/// use tokio_flux::schedulers;
///
/// assert!(schedulers::add_decorator("audit", |_, inner| inner));
/// assert!(!schedulers::add_decorator("audit", |_, inner| inner));
/// ```
#[doc(alias = "addExecutorServiceDecorator")]
pub fn add_decorator(
    key: impl Into<String>,
    decorator: impl Fn(&Identity, Box<dyn Executor>) -> Box<dyn Executor> + Send + Sync + 'static,
) -> bool {
    !Edit::Add(key.into(), Arc::new(decorator)).apply_to_all()
}

/// Undoes [`set_decorator`] for schedulers that are made from now on. Returns whether `key` was set.
///
/// ```
/// use tokio_flux::schedulers;
///
/// schedulers::set_decorator("audit", |_, inner| inner);
/// assert!(schedulers::remove_decorator("audit"));
/// assert!(!schedulers::remove_decorator("audit"));
/// ```
#[doc(alias = "removeExecutorServiceDecorator")]
pub fn remove_decorator(key: &str) -> bool {
    Edit::Remove(key.to_owned()).apply_to_all()
}

/// A change to the process's decorators, or to one scheduler's copy of them.
#[derive(Clone)]
pub(super) enum Edit {
    Add(String, Decorator),
    Set(String, Decorator),
    Remove(String),
}

impl Edit {
    /// If the key was taken, returns the decorator that is left over.
    fn apply(&self, decorators: &mut Keyed<Decorator>) -> Option<Decorator> {
        match self {
            Self::Add(key, new) if decorators.contains(key) => Some(Arc::clone(new)),
            Self::Add(key, new) | Self::Set(key, new) => decorators.set(key.clone(), new.clone()),
            Self::Remove(key) => decorators.remove(key),
        }
    }

    /// Returns whether the key was taken.
    fn apply_to_all(self) -> bool {
        // Bound, so that its captures are dropped after the lock.
        let old = self.apply(&mut DECORATORS.lock());
        old.is_some()
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, key) = match self {
            Self::Add(key, _) => ("Add", key),
            Self::Set(key, _) => ("Set", key),
            Self::Remove(key) => ("Remove", key),
        };
        f.debug_tuple(name).field(key).finish()
    }
}

/// The executors that the decorators made for one scheduler, innermost first.
#[derive(Default)]
pub(super) struct Layers(Vec<Arc<dyn Executor>>);

impl Layers {
    pub(super) fn new(identity: &Identity, base: &Arc<dyn Executor>, edits: &[Edit]) -> Self {
        let mut decorators = DECORATORS.lock().clone();
        for edit in edits {
            edit.apply(&mut decorators);
        }
        let mut layers = Vec::new();
        for (_, decorator) in decorators.iter() {
            Stamp::prepare();
            let (layer, base) = (layers.last().cloned(), Arc::clone(base));
            let inner = Box::new(Inner { layer, base });
            layers.extend(report_panic(|| decorator(identity, inner).into()));
        }
        Self(layers)
    }

    #[inline]
    pub(super) fn outermost(&self) -> Option<&dyn Executor> {
        self.0.last().map(|layer| &**layer)
    }

    #[inline(never)]
    pub(super) fn execute(&self, job: Job) {
        report_panic(|| self.outermost().map(|layer| layer.execute(job)));
    }

    /// Calls `f` on each, from the outside in.
    #[inline]
    pub(super) fn each(&self, f: impl Fn(&dyn Executor)) {
        for layer in self.0.iter().rev() {
            report_panic(|| f(&**layer));
        }
    }

    #[inline(never)]
    pub(super) fn observe(&self, event: &TaskEvent) {
        self.each(|layer| layer.observe(event));
    }
}

/// What a decorator wraps. It ignores the calls that each layer gets from the scheduler, so that it
/// makes no difference whether a decorator passes them on.
struct Inner {
    layer: Option<Arc<dyn Executor>>,
    base: Arc<dyn Executor>,
}

impl Executor for Inner {
    fn execute(&self, job: Job) {
        if let Some(layer) = &self.layer {
            return layer.execute(job);
        }
        // A worker's line is beneath the decorators, so that they see its jobs one by one.
        match job.line().cloned() {
            Some(line) => line.push(job),
            None => self.base.execute(job),
        }
    }

    fn parallelism(&self) -> usize {
        self.layer.as_ref().unwrap_or(&self.base).parallelism()
    }

    fn threads(&self) -> ThreadCounts {
        self.base.threads()
    }

    fn runtime(&self) -> Option<&Handle> {
        self.base.runtime()
    }

    fn can_wait(&self) -> bool {
        self.base.can_wait()
    }

    fn wait(&self, event: Pin<&mut dyn Future<Output = ()>>) {
        self.base.wait(event);
    }
}
