//! Naming, configuring and counting a scheduler's threads.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::{fmt, io, thread};

use tokio::runtime::{self, Handle, Runtime};

use super::{ThreadCounts, report_panic};
use crate::{Error, ErrorKind};

pub(super) type Callback = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct ThreadOptions {
    pub(super) stack_size: Option<usize>,
    pub(super) on_start: Option<Callback>,
    pub(super) on_stop: Option<Callback>,
}

impl fmt::Debug for ThreadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ThreadOptions");
        fields
            .field("stack_size", &self.stack_size)
            .finish_non_exhaustive()
    }
}

pub(super) struct Threads {
    name: String,
    options: ThreadOptions,
    named: AtomicU64,
    created: AtomicU64,
    retired: AtomicU64,
}

impl Threads {
    pub(super) fn new(name: &str, options: ThreadOptions) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            options,
            named: AtomicU64::new(0),
            created: AtomicU64::new(0),
            retired: AtomicU64::new(0),
        })
    }

    /// Builds a runtime whose threads, both workers and blocking ones, are these.
    pub(super) fn build(
        self: &Arc<Self>,
        builder: &mut runtime::Builder,
    ) -> Result<OwnedRuntime, Error> {
        let [namer, starter, stopper] = [(); 3].map(|()| Arc::clone(self));
        if let Some(bytes) = self.options.stack_size {
            builder.thread_stack_size(bytes);
        }
        builder
            .thread_name_fn(move || namer.next_name())
            .on_thread_start(move || starter.started())
            .on_thread_stop(move || stopper.stopping());
        build_aside(builder).map(|runtime| OwnedRuntime(Some(runtime)))
    }

    /// Starts a thread of our own.
    pub(super) fn spawn(self: &Arc<Self>, f: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        let mut builder = thread::Builder::new().name(self.next_name());
        if let Some(bytes) = self.options.stack_size {
            builder = builder.stack_size(bytes);
        }
        let threads = Arc::clone(self);
        let run = move || {
            threads.started();
            f();
            threads.stopping();
        };
        builder.spawn(run).map(drop).map_err(refused)
    }

    pub(super) fn counts(&self) -> ThreadCounts {
        // In this order `retired` is never the larger.
        let retired = self.retired.load(SeqCst);
        let created = self.created.load(SeqCst);
        ThreadCounts { created, retired }
    }

    fn next_name(&self) -> String {
        format!("{}-{}", self.name, self.named.fetch_add(1, SeqCst) + 1)
    }

    fn started(&self) {
        self.created.fetch_add(1, SeqCst);
        call(self.options.on_start.as_ref());
    }

    fn stopping(&self) {
        call(self.options.on_stop.as_ref());
        self.retired.fetch_add(1, SeqCst);
    }
}

/// A panic that reached Tokio from here would strand the thread's first task.
fn call(callback: Option<&Callback>) {
    if let Some(callback) = callback {
        report_panic(&**callback);
    }
}

/// Tokio drops a runtime that is refused a worker, which panics in async code. So from there it is
/// built on another thread.
pub(super) fn build_aside(builder: &mut runtime::Builder) -> Result<Runtime, Error> {
    if Handle::try_current().is_err() {
        return builder.build().map_err(refused);
    }
    let built = thread::scope(|scope| {
        let aside = thread::Builder::new().spawn_scoped(scope, || builder.build())?;
        aside.join().unwrap_or_else(|panic| resume_unwind(panic))
    });
    built.map_err(refused)
}

pub(super) fn refused(cause: io::Error) -> Error {
    let message = format!("the OS refused a thread or its resources: {cause}");
    Error::caused_by(ErrorKind::Rejected, message, cause.into())
}

/// A runtime that can be dropped on any thread, its own among them.
pub(super) struct OwnedRuntime(Option<Runtime>);

impl OwnedRuntime {
    pub(super) fn handle(&self) -> &Handle {
        self.get().handle()
    }

    pub(super) fn drive(&self, until: impl Future) {
        self.get().block_on(until);
    }

    fn get(&self) -> &Runtime {
        self.0.as_ref().expect("it is taken only when dropped")
    }
}

impl Drop for OwnedRuntime {
    fn drop(&mut self) {
        // Any other way of ending a runtime can panic or deadlock on some thread.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
