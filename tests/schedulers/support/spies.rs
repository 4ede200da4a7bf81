//! Hooks and decorators that write down what they see.

use std::mem;
use std::sync::{Arc, Mutex};

use tokio_flux::schedulers::{Executor, Identity, Job, Run, TaskInfo};

pub(crate) type Wrapper = Box<dyn FnMut(Run<'_>) + Send>;

#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    /// Empties the log.
    pub(crate) fn take(&self) -> String {
        mem::take(&mut *self.0.lock().unwrap()).join(", ")
    }

    pub(crate) fn task(&self) -> impl Fn() + Send + use<> {
        let log = self.clone();
        move || log.push("task")
    }

    pub(crate) fn hook(
        &self,
        name: &'static str,
    ) -> impl Fn(&TaskInfo<'_>) -> Wrapper + Send + Sync + use<> {
        let log = self.clone();
        move |_| {
            log.push(format!("wrap {name}"));
            let log = log.clone();
            Box::new(move |run| {
                log.push(format!("enter {name}"));
                run.run();
                log.push(format!("leave {name}"));
            })
        }
    }

    /// It passes on only what it must.
    pub(crate) fn decorator(
        &self,
        name: &'static str,
    ) -> impl Fn(&Identity, Box<dyn Executor>) -> Box<dyn Executor> + Send + Sync + use<> {
        let log = self.clone();
        move |_, inner| Box::new(Spy(inner, log.clone(), name))
    }
}

struct Spy(Box<dyn Executor>, Log, &'static str);

impl Executor for Spy {
    fn execute(&self, job: Job) {
        self.1.push(self.2);
        self.0.execute(job);
    }

    fn parallelism(&self) -> usize {
        self.0.parallelism()
    }

    fn shutdown(&self) {
        self.1.push(format!("shutdown {}", self.2));
    }
}
