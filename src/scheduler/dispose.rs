//! Shutting a scheduler down.

use std::fmt;
use std::panic::Location;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::Scheduler;
use super::timer::real_timeout;

/// What a disposal cut short.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DisposeReport {
    /// Where each job that was still running came from. Those closures run on until they return.
    pub running: Vec<&'static Location<'static>>,
    /// How many queued or delayed tasks, and waiting stages, were cancelled.
    pub cancelled: usize,
}

impl DisposeReport {
    /// Whether all accepted work finished.
    pub fn is_clean(&self) -> bool {
        self.running.is_empty() && self.cancelled == 0
    }
}

/// Combines the reports of several schedulers.
impl FromIterator<Self> for DisposeReport {
    fn from_iter<I: IntoIterator<Item = Self>>(reports: I) -> Self {
        let mut all = Self::default();
        for report in reports {
            all.running.extend(report.running);
            all.cancelled += report.cancelled;
        }
        all
    }
}

impl fmt::Display for DisposeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return f.write_str("all work finished");
        }
        let (cancelled, running) = (self.cancelled, self.running.len());
        write!(f, "{cancelled} cancelled, {running} still running")?;
        let mut sites = self.running.clone();
        sites.sort();
        for same in sites.chunk_by(|a, b| a == b) {
            write!(f, ", {} from {}", same.len(), same[0])?;
        }
        Ok(())
    }
}

impl Scheduler {
    /// Refuses new work and cancels what has not finished, without waiting.
    ///
    /// Pipelines on this scheduler fail with `Disposed`. A running closure is not interrupted, but
    /// sees its token cancelled. On a shared scheduler this does nothing.
    pub fn dispose(&self) {
        if !self.is_shared() {
            self.cut_short();
        }
    }

    /// Refuses new work, waits up to `limit` for accepted work, and then [disposes](Self::dispose).
    ///
    /// Queued and delayed tasks and started pipelines go on meanwhile; periodic tasks stop. The
    /// limit is in real time. On a shared scheduler this does nothing.
    ///
    /// ```
    /// use std::time::Duration;
    /// use tokio_flux::schedulers;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
    /// let pool = schedulers::new_bounded_elastic("pool").build()?;
    /// pool.schedule_after(Duration::from_secs(3600), || println!("too late"))?;
    /// let report = pool.dispose_gracefully(Duration::from_millis(10)).await;
    /// assert_eq!(report.cancelled, 1);
    /// # Ok(()) }
    /// ```
    pub fn dispose_gracefully(
        &self,
        limit: Duration,
    ) -> impl Future<Output = DisposeReport> + Send + use<> {
        let scheduler = self.clone();
        async move {
            if scheduler.is_shared() {
                return DisposeReport::default();
            }
            scheduler.wind_up(limit).await
        }
    }

    /// Whether the scheduler has begun to refuse new work.
    pub fn is_disposed(&self) -> bool {
        self.core().is_closed()
    }

    fn is_shared(&self) -> bool {
        self.is_immediate() || self.core().shared.load(SeqCst) > 0
    }

    /// Returns whether all accepted work finished within `limit`.
    pub(super) async fn drain(&self, limit: Duration) -> bool {
        let idle = self.core().load.until(|| self.core().is_idle());
        match real_timeout(limit, idle) {
            Ok(idle) => idle.await.is_ok(),
            Err(_) => false,
        }
    }

    /// Closes, drains and disposes.
    pub(super) async fn wind_up(&self, limit: Duration) -> DisposeReport {
        self.core().close();
        let has_drained = self.drain(limit).await;
        let report = self.cut_short();
        // Work is counted for a moment before it is refused, and that was never accepted.
        if has_drained {
            DisposeReport::default()
        } else {
            report
        }
    }

    pub(super) fn cut_short(&self) -> DisposeReport {
        let core = self.core();
        let (running, queued) = (core.running_sites().collect(), core.stats().queued);
        core.mark_disposed();
        let tasks = core.registered().into_iter();
        let waiting = tasks.map(|task| usize::from(task.abort())).sum::<usize>();
        core.sweep();
        core.shutdown();
        DisposeReport {
            running,
            cancelled: queued + waiting + core.enrolled.load(SeqCst),
        }
    }
}
