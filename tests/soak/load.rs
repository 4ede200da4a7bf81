//! Pacing the clients, and counting how their exchanges end.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;
use std::{env, fmt};

use anyhow::{Context, Result, ensure};
use tokio::time::{Instant, sleep_until, timeout};

/// Only a hang takes this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);
/// Longer than either example waits for a reader, which is 30 s and may be an eighth more.
pub(crate) const LONG_STALL: Duration = Duration::from_secs(45);

/// How an exchange ended, in words. Any ending that it should not have is an error.
pub(crate) type Outcome = Result<&'static str>;

pub(crate) struct Load {
    pub(crate) end: Instant,
    /// By kind of client and outcome.
    tally: RefCell<BTreeMap<(&'static str, &'static str), usize>>,
}

impl Load {
    pub(crate) fn begin() -> Result<Self> {
        let seconds = env::var("SOAK_SECONDS").map_or(Ok(600), |text| text.parse());
        let seconds: u32 = seconds.context("SOAK_SECONDS must be a whole number")?;
        ensure!(seconds >= 60, "a soak takes at least 60 seconds");
        Ok(Self {
            end: Instant::now() + Duration::from_secs(seconds.into()),
            tally: RefCell::default(),
        })
    }

    /// Repeats `exchange` until the end, with `rest_ms` between two.
    pub(crate) async fn client(
        &self,
        kind: &'static str,
        rest_ms: u64,
        mut exchange: impl AsyncFnMut(&'static str) -> Outcome,
    ) -> Result<()> {
        while Instant::now() < self.end {
            let outcome = timeout(PATIENCE, exchange(kind)).await.context("it hung");
            let outcome = outcome.flatten().context(kind)?;
            *self.tally.borrow_mut().entry((kind, outcome)).or_default() += 1;
            sleep_until(
                self.end
                    .min(Instant::now() + Duration::from_millis(rest_ms)),
            )
            .await;
        }
        Ok(())
    }

    pub(crate) fn count(&self, kind: &'static str, outcome: &'static str) -> usize {
        self.tally.borrow().get(&(kind, outcome)).map_or(0, |n| *n)
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((kind, outcome), count) in self.tally.borrow().iter() {
            writeln!(f, "{count:>9}  {kind}: {outcome}")?;
        }
        Ok(())
    }
}
