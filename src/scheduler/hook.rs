//! Schedule hooks: users' code around every run of a task.

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use arc_swap::ArcSwapOption;

use super::core::Core;
use super::keyed::Keyed;
use super::{Identity, Site, report_panic};
use crate::sync::Mutex;

type Wrapper = Box<dyn FnMut(Run<'_>) + Send>;
pub(super) type Hook = Arc<dyn Fn(&TaskInfo<'_>) -> Wrapper + Send + Sync>;

/// Submitters read these two without a lock, and with no hook set they read only the flag.
static HOOKS: ArcSwapOption<Keyed<Hook>> = ArcSwapOption::const_empty();
static HAS_HOOKS: AtomicBool = AtomicBool::new(false);
/// Held by whoever changes them.
static EDITING: Mutex<()> = Mutex::new(());

thread_local! {
    static IN_HOOK: Cell<bool> = const { Cell::new(false) };
}

/// Wraps every task that is submitted from now on, except to [`immediate`](super::shared::immediate).
///
/// `hook` is called once for each task or pipeline stage, on the thread that submits it. It returns
/// a wrapper, which is called on the task's thread for each [`Run`]. Later hooks wrap earlier ones,
/// and a hook that replaces another with the same `key` takes its position.
///
/// A panic in a hook or a wrapper goes to [`on_handle_error`](crate::schedulers::on_handle_error),
/// and the task runs all the same. Tasks that `hook` itself submits are not wrapped.
///
/// ```
/// use std::{sync::mpsc, thread};
/// use tokio_flux::{Mono, schedulers};
///
/// let (sender, hops) = mpsc::channel();
/// schedulers::on_schedule_hook("hops", move |_task| {
///     let (from, sender) = (thread::current(), sender.clone());
///     move |run| {
///         run.run();
///         sender.send((from.id(), thread::current())).unwrap();
///     }
/// });
/// Mono::from_supplier(|| 7).subscribe_on(schedulers::single()).block()?;
/// let (from, to) = hops.recv()?;
/// assert_eq!((from, to.name()), (thread::current().id(), Some("single-1")));
/// # Ok::<_, tokio_flux::BoxError>(())
/// ```
#[doc(alias = "onScheduleHook")]
pub fn on_schedule_hook<W>(
    key: impl Into<String>,
    hook: impl Fn(&TaskInfo<'_>) -> W + Send + Sync + 'static,
) where
    W: FnMut(Run<'_>) + Send + 'static,
{
    let (key, hook) = (key.into(), erase(hook));
    edit(|hooks| drop(hooks.set(key, hook)));
}

/// Undoes [`on_schedule_hook`] for `key`. Tasks that it has wrapped stay wrapped.
///
/// ```
/// use tokio_flux::{Mono, schedulers};
///
/// let (sender, sites) = std::sync::mpsc::channel();
/// schedulers::on_schedule_hook("sites", move |task| {
///     sender.send(task.site()).unwrap();
///     |run| run.run()
/// });
/// schedulers::reset_on_schedule_hook("sites");
/// schedulers::single().schedule(|| {})?;
/// assert!(sites.recv().is_err());
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[doc(alias = "resetOnScheduleHook")]
pub fn reset_on_schedule_hook(key: &str) {
    edit(|hooks| drop(hooks.remove(key)));
}

/// Undoes [`on_schedule_hook`] for every key. Hooks that were set on a builder stay.
///
/// ```
/// use tokio_flux::schedulers;
///
/// let (sender, sites) = std::sync::mpsc::channel();
/// schedulers::on_schedule_hook("sites", move |task| {
///     sender.send(task.site()).unwrap();
///     |run| run.run()
/// });
/// schedulers::single().schedule(|| {})?;
/// schedulers::reset_on_schedule_hooks();
/// schedulers::single().schedule(|| {})?;
/// assert_eq!(sites.iter().count(), 1);
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[doc(alias = "resetOnScheduleHooks")]
pub fn reset_on_schedule_hooks() {
    edit(|hooks| *hooks = Keyed::new());
}

fn edit(change: impl FnOnce(&mut Keyed<Hook>)) {
    let editing = EDITING.lock();
    // This keeps a removed hook, and so its captures, until the lock is free.
    let old = HOOKS.load_full();
    let mut hooks = old.as_deref().cloned().unwrap_or(Keyed::new());
    change(&mut hooks);
    let has_hooks = !hooks.is_empty();
    HOOKS.store(Some(Arc::new(hooks)));
    HAS_HOOKS.store(has_hooks, Release);
    drop(editing);
}

pub(super) fn erase<W>(hook: impl Fn(&TaskInfo<'_>) -> W + Send + Sync + 'static) -> Hook
where
    W: FnMut(Run<'_>) + Send + 'static,
{
    Arc::new(move |task| Box::new(hook(task)))
}

/// What a [schedule hook](on_schedule_hook) is told of a task.
///
/// ```
/// use tokio_flux::schedulers;
///
/// let (sender, seen) = std::sync::mpsc::channel();
/// schedulers::on_schedule_hook("who", move |task| {
///     sender.send((task.site().file(), task.scheduler().cloned())).unwrap();
///     |run| run.run()
/// });
/// let single = schedulers::single();
/// single.schedule(|| {})?;
/// assert_eq!(seen.recv()?, (file!(), Some(single.identity().clone())));
/// # Ok::<_, tokio_flux::BoxError>(())
/// ```
#[derive(Debug)]
pub struct TaskInfo<'a> {
    site: Site,
    scheduler: Option<&'a Identity>,
}

impl TaskInfo<'_> {
    /// The call that scheduled the task or placed the stage.
    ///
    /// Nothing places a stage at a pipeline's home, so its site may be inside this crate.
    pub fn site(&self) -> &'static Location<'static> {
        self.site
    }

    /// The task's scheduler, or `None` for a stage that runs at its pipeline's home.
    pub fn scheduler(&self) -> Option<&Identity> {
        self.scheduler
    }
}

/// One run of a task, as the wrapper that a [schedule hook](on_schedule_hook) made is given it.
///
/// A wrapper cannot lose a task: if it drops this, the task runs after the wrapper has returned.
#[must_use = "call `run`, or the task runs outside the wrapper"]
pub struct Run<'a>(&'a mut dyn FnMut());

impl Run<'_> {
    /// Runs the task on this thread. It returns also if the task panics.
    pub fn run(self) {
        self.0();
    }
}

impl fmt::Debug for Run<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}

/// Whether the process has any hooks.
#[inline]
pub(super) fn any_shared() -> bool {
    HAS_HOOKS.load(Acquire)
}

/// What the hooks made for one task, innermost first.
#[derive(Default)]
pub(super) struct Wrappers(Vec<Wrapper>);

impl Wrappers {
    /// Calls the hooks for a task on `core`, or else at home.
    pub(super) fn new(core: Option<&Core>, site: Site) -> Self {
        let applies =
            |core: &Core| !core.is_immediate() && (any_shared() || !core.hooks.is_empty());
        // A hook that submits a task would otherwise call itself without end.
        if !core.is_none_or(applies) || IN_HOOK.replace(true) {
            return Self::default();
        }
        let (shared, none) = (HOOKS.load(), Keyed::new());
        let own = core.map_or(&none, |core| &core.hooks);
        let hooks = shared.as_deref().unwrap_or(&none).iter();
        let hooks = hooks.filter(|(key, _)| !own.contains(key));
        let scheduler = core.map(|core| &core.identity);
        let task = TaskInfo { site, scheduler };
        let wrap = |(_, hook): (&str, &Hook)| report_panic(|| hook(&task));
        let wrappers = hooks.chain(own.iter()).filter_map(wrap).collect();
        IN_HOOK.set(false);
        Self(wrappers)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Runs `task` exactly once, inside the wrappers. Its panic goes on after they have returned.
    #[inline]
    pub(super) fn around<R>(&mut self, task: impl FnOnce() -> R) -> R {
        if self.is_empty() {
            return task();
        }
        let (mut task, mut outcome) = (Some(AssertUnwindSafe(task)), None);
        nest(&mut self.0, &mut || outcome = task.take().map(catch_unwind));
        let outcome = outcome.expect("`nest` runs the task once");
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Wrappers {
    fn drop(&mut self) {
        while let Some(wrapper) = self.0.pop() {
            report_panic(|| drop(wrapper));
        }
    }
}

fn nest(wrappers: &mut [Wrapper], task: &mut dyn FnMut()) {
    let Some((outer, inner)) = wrappers.split_last_mut() else {
        return task();
    };
    let mut has_run = false;
    let mut run = || {
        has_run = true;
        nest(inner, task);
    };
    report_panic(|| outer(Run(&mut run)));
    if !has_run {
        nest(inner, task);
    }
}
