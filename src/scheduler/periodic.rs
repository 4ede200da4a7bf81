//! Tasks that repeat: a loop on the scheduler's clock, which submits one run at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, Interval};
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::disposable::Dispose;
use super::hook::Wrappers;
use super::line::Line;
use super::{Disposable, Site, TaskEvent, direct, timer};
use crate::context::Ambient;
use crate::error::nonzero;
use crate::sync::Mutex;
use crate::{Error, ErrorKind, hooks};

struct Periodic<F> {
    /// The hooks wrap it once, and so do not see its runs being submitted.
    f: Mutex<(F, Wrappers)>,
    stop: CancellationToken,
    /// The latest run.
    run: Mutex<Disposable>,
    core: Arc<Core>,
    line: Option<Arc<Line>>,
    site: Site,
}

pub(super) fn schedule<F: FnMut() + Send + 'static>(
    core: &Arc<Core>,
    line: Option<&Arc<Line>>,
    first_delay: Duration,
    period: Duration,
    f: F,
    site: Site,
) -> Result<Disposable, Error> {
    nonzero("period", period)?;
    core.observe(TaskEvent::ScheduledRepetitively);
    let rejected = |_: &Error| core.observe(TaskEvent::Rejected);
    let ticks = core.clock.make(|| timer::ticks(first_delay, period));
    let ticks = ticks.inspect_err(rejected)?;
    let reservation = core.reserve_delayed().inspect_err(rejected)?;
    let periodic = Arc::new(Periodic {
        f: Mutex::new((f, Wrappers::new(Some(core), site))),
        stop: core.closing.child_token(),
        run: Mutex::new(Disposable::finished()),
        core: Arc::clone(core),
        line: line.cloned(),
        site,
    });
    let disposable = Disposable::new(&periodic);
    if let Some(line) = line {
        line.adopt(&disposable);
    }
    let ambient = Ambient::capture();
    core.clock.runtime()?.spawn(async move {
        let _reservation = reservation;
        let repeat = periodic.repeat(ticks, ambient);
        periodic.stop.run_until_cancelled(repeat).await;
    });
    Ok(disposable)
}

impl<F: FnMut() + Send + 'static> Periodic<F> {
    async fn repeat(self: &Arc<Self>, mut ticks: Interval, mut ambient: Ambient) {
        loop {
            let due = ticks.tick().await;
            // The caller looks at `stop` only when this waits, and a late tick does not.
            if self.stop.is_cancelled() {
                return;
            }
            let submitted = Instant::now();
            let _ = ambient.run(|| self.submit(submitted - due)).await;
            if submitted.elapsed() > ticks.period() {
                // Tokio would fire this missed tick at once.
                ticks.tick().await;
            }
        }
    }

    /// Submits the run of a tick that came `late`. The result resolves when that has ended, in any way.
    fn submit(self: &Arc<Self>, late: Duration) -> oneshot::Receiver<()> {
        let (running, ended) = oneshot::channel();
        let periodic = Arc::clone(self);
        let run = move || {
            let _running = running;
            if !periodic.stop.is_cancelled() {
                let (f, wrappers) = &mut *periodic.f.lock();
                wrappers.around(f);
            }
        };
        let line = self.line.as_ref();
        match direct::tick(&self.core, line, late, run, self.site) {
            Ok(run) => {
                self.run.lock().clone_from(&run);
                // `dispose` cancels and then reads `run`: one of us sees the other.
                if self.stop.is_cancelled() {
                    run.dispose();
                }
            }
            Err(error) if error.kind() != ErrorKind::Disposed => hooks::handle_error(error),
            Err(_) => {}
        }
        ended
    }
}

impl<F: Send> Dispose for Periodic<F> {
    fn dispose(self: Arc<Self>) {
        self.stop.cancel();
        let run = self.run.lock().clone();
        run.dispose();
    }

    fn is_disposed(&self) -> bool {
        self.stop.is_cancelled()
    }
}

impl<F> Drop for Periodic<F> {
    fn drop(&mut self) {
        self.core.observe(TaskEvent::Cancelled);
        if !self.stop.is_cancelled() {
            let why = "a periodic task has stopped, since its runtime has shut down";
            hooks::handle_error(Error::of(ErrorKind::Disposed, why));
        }
    }
}
