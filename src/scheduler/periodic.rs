//! Tasks that repeat: a loop on the scheduler's clock, which submits one run at a time.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, Interval};
use tokio_util::sync::CancellationToken;

use super::core::Core;
use super::disposable::Dispose;
use super::worker::Line;
use super::{Disposable, Scheduler, Site, direct, timer};
use crate::context::Ambient;
use crate::error::nonzero;
use crate::sync::Mutex;
use crate::{Error, ErrorKind, hooks};

struct Periodic<F> {
    f: Mutex<F>,
    stop: CancellationToken,
    /// Weak, or the task would keep its scheduler's threads alive for good.
    core: Weak<Core>,
    line: Option<Arc<Line>>,
    site: Site,
}

pub(super) fn schedule<F: FnMut() + Send + 'static>(
    scheduler: &Scheduler,
    line: Option<&Arc<Line>>,
    first_delay: Duration,
    period: Duration,
    f: F,
    site: Site,
) -> Result<Disposable, Error> {
    let core = &scheduler.core;
    nonzero("period", period)?;
    let ticks = core.clock.make(|| timer::ticks(first_delay, period))?;
    let reservation = core.reserve_delayed()?;
    let periodic = Arc::new(Periodic {
        f: Mutex::new(f),
        stop: core.closing.child_token(),
        core: Arc::downgrade(core),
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
            ticks.tick().await;
            let submitted = Instant::now();
            let _ = ambient.run(|| self.submit()).await;
            if submitted.elapsed() > ticks.period() {
                // Tokio would fire this missed tick at once.
                ticks.tick().await;
            }
        }
    }

    /// Submits one run. The result resolves when that has ended, in whatever way.
    fn submit(self: &Arc<Self>) -> oneshot::Receiver<()> {
        let (running, ended) = oneshot::channel();
        let periodic = Arc::clone(self);
        let run = move || {
            let _running = running;
            if !periodic.stop.is_cancelled() {
                periodic.f.lock()();
            }
        };
        if let Some(core) = self.core.upgrade() {
            let (scheduler, line) = (Scheduler { core }, self.line.as_ref());
            match direct::schedule(&scheduler, line, Duration::ZERO, run, self.site) {
                Err(error) if error.kind() != ErrorKind::Disposed => hooks::handle_error(error),
                _ => {}
            }
        }
        ended
    }
}

impl<F: Send> Dispose for Periodic<F> {
    fn dispose(self: Arc<Self>) {
        self.stop.cancel();
    }

    fn is_disposed(&self) -> bool {
        self.stop.is_cancelled()
    }
}
