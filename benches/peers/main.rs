//! Times each workload beside its peers: `cargo bench --bench peers [NAME]`.
//!
//! `NAME` is a workload, or the start of several (end it with `*` if it is a workload too). `docs/performance.md` explains the table.

mod chain;
mod confined;
mod flat_map;
mod harness;
mod hop;
mod observe;
mod offload;
mod rails;
mod report;
mod scale;
mod schedule;
mod service;
mod sinks;

use std::env;
use std::process::ExitCode;

use harness::Workload;

type Entry = (&'static str, fn() -> Workload);

const WORKLOADS: &[Entry] = &[
    ("offload-1", || offload::empty_jobs(1)),
    ("offload-16", || offload::empty_jobs(16)),
    ("offload-256", || offload::empty_jobs(256)),
    ("offload-work", offload::short_jobs),
    ("offload-sleep", offload::sleeping_jobs),
    ("offload-trickle", offload::trickle),
    ("service", service::point_reads),
    ("schedule-parallel", schedule::parallel),
    ("schedule-single", schedule::single),
    ("observe-parallel", observe::parallel),
    ("observe-single", observe::single),
    ("observe-worker", observe::worker),
    ("observe-offload", observe::offload),
    ("observe-inline", observe::inline),
    ("hop", hop::throughput),
    ("hop-latency", hop::latency),
    ("chain", chain::flux),
    ("flat-map-ready", flat_map::ready_inners),
    ("flat-map-pairs", flat_map::pairs),
    ("flat-map-pending", flat_map::pending),
    ("mono-chain", chain::mono),
    ("unicast-1", || sinks::unicast(1)),
    ("unicast-4", || sinks::unicast(4)),
    ("broadcast", sinks::broadcast),
    ("cache-hit", sinks::cache_hit),
    ("rails-1us", || rails::work(1)),
    ("rails-100us", || rails::work(100)),
    ("confined", confined::point_reads),
    ("scale-waiting", scale::waiting_pipelines),
    ("scale-inners", scale::concurrent_inners),
    ("scale-delayed", scale::delayed_tasks),
    ("scale-items", scale::items),
];

fn main() -> ExitCode {
    let names: Vec<String> = env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    let is_exact = |wanted: &str| WORKLOADS.iter().any(|(name, _)| *name == wanted);
    let picks = |wanted: &str, name: &str| match wanted.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None if is_exact(wanted) => name == wanted,
        None => name.starts_with(wanted),
    };
    let chosen: Vec<_> = WORKLOADS
        .iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| picks(wanted, name)))
        .collect();
    if chosen.is_empty() {
        let known: Vec<_> = WORKLOADS.iter().map(|(name, _)| *name).collect();
        eprintln!(
            "no workload matches {names:?}; there are: {}",
            known.join(", ")
        );
        return ExitCode::FAILURE;
    }
    report::header();
    for (name, make) in chosen {
        report::rows(name, &make().measure());
        // So that one workload's idle threads are not counted against the next.
        tokio_flux::schedulers::shutdown_now();
    }
    ExitCode::SUCCESS
}
