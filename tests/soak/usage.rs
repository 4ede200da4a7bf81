//! A process's memory, threads and descriptors over time.

use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use tokio::time::{Instant, sleep};

use crate::example::eventually;

/// What is measured, and how far its median may rise from the second quarter to the last. The first
/// quarter fills caches and pools.
const MEASURES: [(&str, usize); 3] = [
    ("KiB of heap and stacks", 2048),
    ("threads", 4),
    ("descriptors", 6),
];

/// Four samples a second of each of the [`MEASURES`].
pub(crate) struct Usage([Vec<usize>; 3]);

impl Usage {
    pub(crate) async fn watch(process: u32, end: Instant) -> Result<Self> {
        let [mut memory, mut threads, mut files] = Default::default();
        while Instant::now() < end {
            let status = fs::read_to_string(format!("/proc/{process}/status"))?;
            Vec::push(&mut memory, field(&status, "RssAnon:")?);
            Vec::push(&mut threads, field(&status, "Threads:")?);
            Vec::push(&mut files, descriptors(process)?.len());
            sleep(Duration::from_millis(250)).await;
        }
        Ok(Self([memory, threads, files]))
    }

    pub(crate) fn check_flat(&self) -> Result<()> {
        for ((name, slack), samples) in MEASURES.into_iter().zip(&self.0) {
            let [_, early, _, late] = medians(samples);
            ensure!(late <= early + slack, "from {early} to {late} {name}");
        }
        Ok(())
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((name, _), samples) in MEASURES.into_iter().zip(&self.0) {
            let (medians, most) = (medians(samples), samples.iter().max().unwrap_or(&0));
            writeln!(f, "  {name}: {medians:?} by quarter, and at most {most}")?;
        }
        Ok(())
    }
}

/// Waits until the only network socket of `process` is its listener.
pub(crate) async fn until_connections_close(process: u32) -> Result<()> {
    let are_closed = async || {
        // Each Tokio runtime has a Unix socket, for signals.
        let unix = fs::read_to_string(format!("/proc/{process}/net/unix"))?;
        let is_network = |target: &&String| {
            let inode = target
                .strip_prefix("socket:[")
                .map(|rest| rest.trim_end_matches(']'));
            inode.is_some_and(|inode| unix.split_whitespace().all(|word| word != inode))
        };
        let open = descriptors(process)?.iter().filter(is_network).count();
        ensure!(open == 1, "{open} network sockets are open");
        Ok(())
    };
    eventually(are_closed).await
}

/// What each descriptor refers to.
fn descriptors(process: u32) -> Result<Vec<String>> {
    let entries = fs::read_dir(format!("/proc/{process}/fd"))?;
    let targets = entries.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    Ok(targets.map(|target| target.display().to_string()).collect())
}

fn field(status: &str, name: &str) -> Result<usize> {
    let value = status
        .split_once(name)
        .and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(value.context("the process has ended")?.parse()?)
}

/// The median of each quarter.
fn medians(samples: &[usize]) -> [usize; 4] {
    let length = samples.len() / 4;
    [0, 1, 2, 3].map(|quarter| {
        let mut part = samples[quarter * length..][..length].to_vec();
        *part.select_nth_unstable(length / 2).1
    })
}
