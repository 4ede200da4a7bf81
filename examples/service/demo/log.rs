//! Collects the service's log, so that the demo can wait for a line.

use std::io;

use anyhow::{Result, ensure};
use tokio::sync::watch;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

#[derive(Clone, Default)]
pub(super) struct Log(watch::Sender<String>);

impl Log {
    /// Becomes the process's log, with the service at the debug level.
    pub(super) fn install() -> Result<Self> {
        let log = Self::default();
        let writer = log.clone();
        let filter = Targets::new()
            .with_default(Level::WARN)
            .with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
        let lines = fmt::layer()
            .without_time()
            .with_ansi(false)
            .with_level(false)
            .with_target(false)
            .with_thread_names(true)
            .with_writer(move || writer.clone())
            .with_filter(filter);
        tracing_subscriber::registry().with(lines).try_init()?;
        Ok(log)
    }

    /// Waits for a line of request `id` that contains `text`. It must come from a thread of `pool`.
    pub(super) async fn expect(&self, id: &str, pool: &str, text: &str) -> Result<()> {
        let span = format!("request{{id={id:?}}}");
        let is_wanted = |line: &&str| line.contains(&span) && line.contains(text);
        let mut log = self.0.subscribe();
        loop {
            if let Some(line) = log.borrow_and_update().lines().find(is_wanted) {
                let line = line.trim();
                println!("    log: {line}");
                ensure!(line.starts_with(pool), "expected a thread named {pool}N");
                return Ok(());
            }
            log.changed().await?;
        }
    }

    pub(super) fn text(&self) -> String {
        self.0.borrow().clone()
    }
}

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes);
        self.0.send_modify(|log| log.push_str(&text));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
