//! Times each operator through each interface, beside its peers: `cargo bench --bench matrix`.
//!
//! An argument is a row or the start of several, a column after a slash, or both: `zip`, `/next`,
//! `map/boxed`. `--cpu` compares CPU time. `docs/performance.md` explains the table.

mod column;
mod contender;
#[expect(dead_code, reason = "the other benchmark uses the rest")]
#[path = "../peers/harness.rs"]
mod harness;
mod item;
mod measure;
mod report;
mod row;
mod rows;

use std::env;
use std::process::ExitCode;

use column::{COLUMNS, Column};
use measure::Clock;
use report::Report;

fn main() -> ExitCode {
    let (flags, filters): (Vec<_>, Vec<_>) =
        env::args().skip(1).partition(|arg| arg.starts_with('-'));
    let by_cpu = flags.iter().any(|flag| flag == "--cpu");
    let rows = rows::all();
    let names: Vec<_> = rows.iter().map(|row| row.name).collect();
    let picks_row = |wanted: &str, row: &str| {
        row == wanted || (row.starts_with(wanted) && !names.contains(&wanted))
    };
    let is_chosen = |row: &str, column: &Column| {
        let picks = |filter: &String| match filter.split_once('/') {
            Some((wanted, name)) => picks_row(wanted, row) && column.name == name,
            None => picks_row(filter, row),
        };
        filters.is_empty() || filters.iter().any(picks)
    };
    let mut report = Report::default();
    for row in &rows {
        let clock = if by_cpu { Clock::Cpu } else { row.clock };
        let cells = COLUMNS.each_ref().map(|column| {
            is_chosen(row.name, column)
                .then(|| measure::cell(row, column, clock))
                .flatten()
        });
        report.add(row.name, &cells);
    }
    if report.is_empty() {
        let columns = COLUMNS.each_ref().map(|column| column.name);
        eprintln!(
            "nothing matches {filters:?}; the rows are {names:?}, and the columns {columns:?}"
        );
        return ExitCode::FAILURE;
    }
    report.finish();
    ExitCode::SUCCESS
}
