//! Times the TCP servers beside hand-written ones: `cargo bench --features net --bench net [NAME]`.
//!
//! `NAME` is the start of a workload's name. `docs/net.md` explains the table.

mod client;
#[allow(dead_code, reason = "this benchmark uses a part of it")]
#[path = "../peers/harness.rs"]
mod harness;
#[path = "../peers/report.rs"]
mod report;
mod servers;

use std::env;
use std::process::ExitCode;

use tokio_flux::schedulers::bounded_elastic;

use crate::client::Load;
use crate::harness::Workload;
use crate::servers::{batching, builder, offloading, ours, ours_with_jobs, sending};

type Entry = (&'static str, fn() -> Workload);

const USUAL: Load = Load {
    connections: 64,
    depth: 1,
    rounds: 12_000,
    threads: None,
};
const PIPELINED: Load = Load {
    depth: 32,
    rounds: 4_000,
    ..USUAL
};
/// A client that is the bottleneck, so that the server's threads often sleep.
const THIN: Load = Load {
    threads: Some(1),
    ..USUAL
};
const LONE: Load = Load {
    connections: 1,
    rounds: 2_000,
    ..THIN
};

const WORKLOADS: &[Entry] = &[
    ("request-reply", || request_reply(USUAL)),
    ("pipelined", || pipelined(PIPELINED)),
    ("offloaded", || offloaded(USUAL)),
    ("thin-reply", || request_reply(THIN)),
    ("thin-offloaded", || offloaded(THIN)),
    ("lone-reply", || request_reply(LONE)),
    ("lone-offloaded", || offloaded(LONE)),
];

fn request_reply(load: Load) -> Workload {
    topologies(load).with("Tokio, send", load.on(sending()))
}

fn pipelined(load: Load) -> Workload {
    request_reply(load).with("Tokio, batched flushes", load.on(batching()))
}

fn offloaded(load: Load) -> Workload {
    let multi = builder().workers(bounded_elastic());
    let single = multi.clone().single_reactor();
    Workload::default()
        .with("multi-reactor with workers", load.on(ours(multi)))
        .with("  reactor with workers", load.on(ours(single)))
        .with(
            "  multi, Mono::blocking",
            load.on(ours_with_jobs(builder())),
        )
        .with(
            "  single, Mono::blocking",
            load.on(ours_with_jobs(builder().single_reactor())),
        )
        .with("Tokio, spawn_blocking", load.on(offloading()))
}

fn topologies(load: Load) -> Workload {
    let single = builder().single_reactor();
    let with_workers = single.clone().workers(bounded_elastic());
    Workload::default()
        .with("multi-reactor", load.on(ours(builder())))
        .with("  single reactor", load.on(ours(single)))
        .with("  reactor with workers", load.on(ours(with_workers)))
}

fn main() -> ExitCode {
    let wanted = env::args().skip(1).find(|arg| !arg.starts_with('-'));
    let wanted = wanted.unwrap_or_default();
    let is_chosen = |(name, _): &&Entry| name.starts_with(&wanted);
    if !WORKLOADS.iter().any(|entry| is_chosen(&entry)) {
        let known: Vec<_> = WORKLOADS.iter().map(|(name, _)| *name).collect();
        eprintln!("no workload matches {wanted:?}; there are: {known:?}");
        return ExitCode::FAILURE;
    }
    report::header();
    for (name, make) in WORKLOADS.iter().filter(is_chosen) {
        report::rows(name, &make().measure());
    }
    ExitCode::SUCCESS
}
