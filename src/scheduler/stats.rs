//! Counts that can be read from a scheduler.

/// A scheduler's counts. They are read one after another, so under load they may disagree a little.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Threads that exist now.
    pub live: usize,
    /// Threads that are in a job.
    pub busy: usize,
    /// Threads that are waiting for a job.
    pub idle: usize,
    /// Jobs that are waiting for a thread. Delayed tasks count once they are due.
    pub queued: usize,
    /// Threads started so far.
    pub created: u64,
    /// Threads ended so far.
    pub retired: u64,
}

/// The threads that an [`Executor`](super::Executor) has started and ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadCounts {
    /// Threads started so far.
    pub created: u64,
    /// Threads ended so far.
    pub retired: u64,
}
