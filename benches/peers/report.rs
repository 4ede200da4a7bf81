//! Prints the results as a Markdown table.

use crate::harness::Figures;

pub(crate) fn header() {
    row([
        "workload",
        "contender",
        "wall ns",
        "CPU ns",
        "threads",
        "wall ×",
        "CPU ×",
        "also",
    ]);
    row(["---", "---", "--:", "--:", "--:", "--:", "--:", "---"]);
}

/// A ratio is the contender's time divided by the first one's, which is ours.
pub(crate) fn rows(workload: &str, all: &[Figures]) {
    for (index, figures) in all.iter().enumerate() {
        let ratio = |ratio: f64| {
            if index == 0 {
                String::new()
            } else {
                format!("{ratio:.2}")
            }
        };
        let micros =
            |(p50, p99): (f64, f64)| format!("p50 {:.1} µs, p99 {:.1} µs", p50 / 1e3, p99 / 1e3);
        let memory = figures.memory.map(|bytes| format!("{bytes:.0} B each"));
        row([
            if index == 0 { workload } else { "" },
            &figures.name,
            &nanos(figures.wall),
            &nanos(figures.cpu),
            &figures
                .threads
                .map_or_else(String::new, |count| count.to_string()),
            &ratio(figures.wall / all[0].wall),
            &ratio(figures.cpu / all[0].cpu),
            &figures.latency.map(micros).or(memory).unwrap_or_default(),
        ]);
    }
}

fn nanos(time: f64) -> String {
    format!("{time:.*}", if time < 100.0 { 2 } else { 0 })
}

fn row(
    [
        workload,
        name,
        wall,
        cpu,
        threads,
        wall_ratio,
        cpu_ratio,
        also,
    ]: [&str; 8],
) {
    println!(
        "| {workload:<17} | {name:<26} | {wall:>8} | {cpu:>8} | {threads:>7} \
         | {wall_ratio:>6} | {cpu_ratio:>6} | {also} |"
    );
}
