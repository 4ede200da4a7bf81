//! Pipelines whose traces were recorded from Project Reactor. See `README.md`.

mod flux;
mod mono;
mod node;
mod rig;

use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs};

use futures::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Builder;
use tokio::time::{Instant, timeout};

use crate::node::kind_name;
use crate::rig::Rig;

#[derive(Deserialize)]
struct Case {
    id: String,
    pipeline: Value,
    expect: Vec<Vec<Value>>,
}

fn cases() -> Vec<Case> {
    // Many cases cancel an input that has failed.
    tokio_flux::hooks::on_error_dropped(drop);
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/cases.jsonl");
    let path = env::var("CONFORMANCE_CASES").unwrap_or_else(|_| own.into());
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let cases = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter();
    let cases: Vec<_> = cases
        .collect::<Result<_, _>>()
        .unwrap_or_else(|error| panic!("{path}: {error}"));
    assert!(!cases.is_empty(), "{path} has no cases");
    cases
}

/// Reads the pipeline without a pause. One that hangs for `limit` has a trace with no ending.
async fn trace(case: &Case, rig: &Rig, limit: Duration) -> Vec<Vec<Value>> {
    let (mut stream, mut trace) = (flux::build(&case.pipeline, rig).into_stream(), Vec::new());
    let start = Instant::now();
    while let Ok(signal) = timeout(limit, stream.next()).await {
        let ms = json!(start.elapsed().as_millis() as u64);
        trace.push(match &signal {
            Some(Ok(value)) => vec![ms, json!("next"), json!(value)],
            Some(Err(error)) => vec![ms, json!("error"), json!(kind_name(error))],
            None => vec![ms, json!("complete")],
        });
        if !matches!(signal, Some(Ok(_))) {
            break;
        }
    }
    trace
}

/// The same, with a reducer that drives the source's loop.
async fn fed_trace(case: &Case, rig: &Rig, limit: Duration) -> Vec<Vec<Value>> {
    let (start, (signals, trace)) = (Instant::now(), mpsc::channel());
    let note = move |signal: &[Value]| {
        let ms = json!(start.elapsed().as_millis() as u64);
        signals.send([&[ms], signal].concat()).unwrap();
    };
    let ended = note.clone();
    let values = flux::build(&case.pipeline, rig)
        .do_on_next(move |value| note(&[json!("next"), json!(value)]));
    match timeout(limit, values.count()).await {
        Ok(Ok(_)) => ended(&[json!("complete")]),
        Ok(Err(error)) => ended(&[json!("error"), json!(kind_name(&error))]),
        Err(_) => {}
    }
    trace.try_iter().collect()
}

/// Compares from the field `from` on, so that 1 leaves the times out.
fn matches(case: &Case, trace: &[Vec<Value>], from: usize) -> bool {
    let is_same = case
        .expect
        .iter()
        .map(|signal| &signal[from..])
        .eq(trace.iter().map(|signal| &signal[from..]));
    if !is_same {
        println!(
            "{}: {}\n  expected {}\n  got      {}",
            case.id,
            case.pipeline,
            json!(case.expect),
            json!(trace)
        );
    }
    is_same
}

#[test]
fn every_case_matches_on_a_paused_clock() {
    all_match(trace);
}

#[test]
fn every_case_matches_under_a_reducer() {
    all_match(fed_trace);
}

fn all_match(trace: impl AsyncFn(&Case, &Rig, Duration) -> Vec<Vec<Value>>) {
    let cases = cases();
    let matching = cases.iter().filter(|case| {
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        matches(
            case,
            &runtime.block_on(trace(case, &Rig::Plain, Duration::from_secs(86_400))),
            0,
        )
    });
    let matching = matching.count();
    println!("{matching} of {} cases match", cases.len());
    assert_eq!(matching, cases.len());
}

#[test]
fn time_free_cases_keep_their_values_across_hops_and_pauses() {
    let runtime = Builder::new_multi_thread()
        .worker_threads(2)
        .enable_time()
        .build()
        .unwrap();
    let mut cases = cases();
    cases.retain(|case| node::is_time_free(&case.pipeline));
    let mut differing = 0;
    for (case, seed) in cases
        .iter()
        .flat_map(|case| (0..8).map(move |seed| (case, seed)))
    {
        let trace = runtime.block_on(trace(
            case,
            &Rig::shaken(&case.id, seed),
            Duration::from_secs(30),
        ));
        differing += usize::from(!matches(case, &trace, 1));
    }
    println!(
        "{} time-free cases ran on threads, 8 times each; {differing} runs differ",
        cases.len()
    );
    assert_eq!(differing, 0);
}
