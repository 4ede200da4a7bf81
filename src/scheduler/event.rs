//! What decorators are told of tasks.

use std::time::Duration;

/// Something that has happened to a task. See [`Executor::observe`](super::Executor::observe).
///
/// A task is scheduled, runs any number of times, and has one of the four endings. Each tick of a
/// periodic task has an ending of its own, and the task itself ends as `Cancelled`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskEvent {
    /// A closure, delayed or not, or a pipeline stage was submitted. It may yet be rejected.
    ScheduledOnce,
    /// A periodic task was submitted. It may yet be rejected.
    ScheduledRepetitively,
    /// A run has ended. A stage has one each time it is woken.
    #[non_exhaustive]
    Ran {
        /// The time from being due to starting.
        idle: Duration,
        /// The time from starting to ending.
        busy: Duration,
    },
    /// It reached its end, which for a stage may be an error.
    Completed,
    /// Its own code panicked.
    Panicked,
    /// It was refused: by a limit, by a scheduler that had closed, or by the executor.
    Rejected,
    /// It was accepted, and then dropped or disposed before its end.
    Cancelled,
}
