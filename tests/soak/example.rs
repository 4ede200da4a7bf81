//! An example's process, and what it prints.

use std::env;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use crate::load::PATIENCE;

pub(crate) struct Example {
    child: Child,
    /// Holds its log and its temporary files.
    directory: TempDir,
}

impl Example {
    pub(crate) fn start(name: &str, args: &[&str]) -> Result<Self> {
        let this = env::current_exe()?;
        let profile = this.ancestors().nth(2).context("no target directory")?;
        let directory = tempfile::tempdir()?;
        let log = File::create(directory.path().join("log"))?;
        let child = Command::new(profile.join("examples").join(name))
            // With an arena for each thread, glibc keeps each one's peak, which looks like a leak.
            .env("MALLOC_ARENA_MAX", "1")
            .args(args)
            .env("RUST_LOG", "info,service=debug")
            .env("RUST_BACKTRACE", "0")
            .env("TMPDIR", directory.path())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
            .with_context(|| format!("cannot start the example {name}; .ci/soak builds it"))?;
        Ok(Self { child, directory })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until it says where it listens.
    pub(crate) async fn address(&self) -> Result<SocketAddr> {
        let announced = async || {
            let log = self.log()?;
            let (_, rest) = log.split_once("listening on ").context(log.clone())?;
            let (address, _) = rest.split_once('\n').context("half a line")?;
            Ok(address.trim_start_matches("http://").parse()?)
        };
        eventually(announced).await
    }

    /// Stops it as Ctrl-C does, and gives all that it has printed.
    pub(crate) async fn stop(mut self) -> Result<String> {
        let interrupt = format!("kill -INT {}", self.id());
        ensure!(
            Command::new("sh")
                .args(["-c", &interrupt])
                .status()?
                .success()
        );
        let status =
            eventually(async || self.child.try_wait()?.context("it does not stop")).await?;
        ensure!(status.success(), "it ended with {status}");
        self.log()
    }

    fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.directory.path().join("log"))?)
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits for a state of another process.
pub(crate) async fn eventually<T>(mut look: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match look().await {
            Err(_) if start.elapsed() < PATIENCE => sleep(Duration::from_millis(100)).await,
            outcome => return outcome,
        }
    }
}

/// Counts the lines of `log` that have all of `parts`.
pub(crate) fn count_lines(log: &str, parts: &[&str]) -> usize {
    let is_match = |line: &&str| parts.iter().all(|part| line.contains(part));
    log.lines().filter(is_match).count()
}
