//! The settings that let users see inside one scheduler.

use std::sync::Arc;
use std::time::Duration;

use super::Builder;
use crate::scheduler::decorator::Edit;
use crate::scheduler::hook::{self, Run, TaskInfo};
use crate::scheduler::{Blocked, Executor, Identity, watchdog};

impl<K> Builder<K> {
    /// Wraps this scheduler's tasks, as [`on_schedule_hook`](hook::on_schedule_hook) wraps all.
    ///
    /// It goes outside the process's hooks, and is called instead of one with the same `key`.
    ///
    /// ```
    /// use tokio_flux::schedulers;
    ///
    /// let (sender, lines) = std::sync::mpsc::channel();
    /// let pool = schedulers::new_elastic("pool")
    ///     .on_schedule_hook("lines", move |task| {
    ///         sender.send(task.site().line()).unwrap();
    ///         |run| run.run()
    ///     })
    ///     .build()?;
    /// pool.schedule(|| {})?;
    /// assert_eq!(lines.recv()?, line!() - 1);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn on_schedule_hook<W>(
        mut self,
        key: impl Into<String>,
        hook: impl Fn(&TaskInfo<'_>) -> W + Send + Sync + 'static,
    ) -> Self
    where
        W: FnMut(Run<'_>) + Send + 'static,
    {
        self.hooks.set(key.into(), hook::erase(hook));
        self
    }

    /// As [`set_decorator`](crate::schedulers::set_decorator), for this scheduler alone.
    ///
    /// A scheduler starts from the process's decorators as they are at `build`, and this,
    /// [`add_decorator`](Self::add_decorator) and [`remove_decorator`](Self::remove_decorator)
    /// change its copy of them.
    ///
    /// ```
    /// use tokio_flux::schedulers;
    ///
    /// let (sender, decorated) = std::sync::mpsc::channel();
    /// schedulers::set_decorator("audit", |_, _| unreachable!("it is replaced"));
    /// schedulers::new_elastic("pool")
    ///     .set_decorator("audit", move |scheduler, inner| {
    ///         sender.send(scheduler.to_string()).unwrap();
    ///         inner
    ///     })
    ///     .add_decorator("audit", |_, _| unreachable!("the key is taken"))
    ///     .remove_decorator("another")
    ///     .build()?;
    /// assert!(decorated.iter().eq(["pool"]));
    /// # Ok::<_, tokio_flux::Error>(())
    /// ```
    pub fn set_decorator(
        mut self,
        key: impl Into<String>,
        decorator: impl Fn(&Identity, Box<dyn Executor>) -> Box<dyn Executor> + Send + Sync + 'static,
    ) -> Self {
        self.decorators
            .push(Edit::Set(key.into(), Arc::new(decorator)));
        self
    }

    /// As [`set_decorator`](Self::set_decorator), unless this builder or the process has `key`.
    pub fn add_decorator(
        mut self,
        key: impl Into<String>,
        decorator: impl Fn(&Identity, Box<dyn Executor>) -> Box<dyn Executor> + Send + Sync + 'static,
    ) -> Self {
        self.decorators
            .push(Edit::Add(key.into(), Arc::new(decorator)));
        self
    }

    /// Leaves out the decorator with `key`, whether it is this builder's or the process's.
    pub fn remove_decorator(mut self, key: &str) -> Self {
        self.decorators.push(Edit::Remove(key.to_owned()));
        self
    }

    /// Calls `report` when a task has held its thread for `limit`, while it is still holding it.
    ///
    /// It finds blocking calls on `parallel` and `single`, where they hold up other work. Each run
    /// is reported once, on a thread that the watchdog has to itself.
    ///
    /// ```
    /// use std::{sync::mpsc, time::Duration};
    /// use tokio_flux::schedulers;
    ///
    /// let (sender, reports) = mpsc::channel();
    /// let cpu = schedulers::new_parallel("cpu")
    ///     .watchdog(Duration::from_millis(20), move |blocked| {
    ///         sender.send(blocked.clone()).unwrap();
    ///     })
    ///     .build()?;
    /// let (_never, stuck) = mpsc::channel::<()>();
    /// cpu.schedule(move || _ = stuck.recv())?;
    /// assert_eq!(reports.recv()?.site.line(), line!() - 1);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn watchdog(
        mut self,
        limit: Duration,
        report: impl Fn(&Blocked) + Send + Sync + 'static,
    ) -> Self {
        let report = Arc::new(report);
        self.watchdog = Some(watchdog::Settings { limit, report });
        self
    }
}
