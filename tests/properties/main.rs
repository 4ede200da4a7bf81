//! Random pipelines over random schedulers, with random faults, checked against a model.
//!
//! | Variable | Effect |
//! |---|---|
//! | none | The first few hundred seeds run. |
//! | `PROPERTY_SECONDS` | Fresh seeds run for that long. |
//! | `PROPERTY_SEED` | Only that seed runs: once, or for `PROPERTY_SECONDS`. |
//!
//! A seed fixes the case but not the threads' timing, so a failure may need many runs to come back.

mod case;
mod ledger;
mod maker;
mod model;
mod operators;
mod pools;
mod reader;
mod shapes;
mod sources;

use std::collections::BTreeMap;
use std::env;
use std::time::{Duration, Instant};

use tokio_flux::hooks;

const QUICK_SEEDS: u64 = 600;
const MOST_FAILURES: usize = 4;

fn setting(name: &str) -> Option<u64> {
    let number = env::var(name).ok()?.parse();
    Some(number.unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

fn seeds() -> Box<dyn Iterator<Item = u64>> {
    let (seed, start) = (setting("PROPERTY_SEED"), Instant::now());
    let Some(limit) = setting("PROPERTY_SECONDS").map(Duration::from_secs) else {
        return Box::new(seed.map_or(0..=QUICK_SEEDS - 1, |seed| seed..=seed));
    };
    let fresh = (fastrand::u64(..1 << 40)..).map(move |fresh| seed.unwrap_or(fresh));
    Box::new(fresh.take_while(move |_| start.elapsed() < limit))
}

/// The only test here, since it has the process's hooks to itself.
#[test]
fn random_pipelines_keep_every_promise() {
    hooks::on_error_dropped(|error| ledger::hear(&error));
    hooks::on_handle_error(|error| ledger::hear(&error));
    let (mut endings, mut failures) = (BTreeMap::<_, usize>::new(), Vec::new());
    for seed in seeds() {
        match case::run(seed) {
            Ok(ending) => *endings.entry(ending).or_default() += 1,
            Err(failure) => failures.push(failure),
        }
        if failures.len() == MOST_FAILURES {
            break;
        }
    }
    println!(
        "{} cases passed: {endings:?}",
        endings.values().sum::<usize>()
    );
    // The shortest is the easiest to follow.
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}
