//! Prints the cells as a Markdown table, and sums them up.

use crate::column::COLUMNS;
use crate::measure::Cell;

/// How many of the worst ratios are listed.
const WORST: usize = 10;

/// The fastest peer's time divided by ours.
struct Ratio {
    row: &'static str,
    column: &'static str,
    items: u64,
    value: f64,
    times: String,
}

#[derive(Default)]
pub(crate) struct Report(Vec<Ratio>);

impl Report {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Prints a row. The times are those of its first cell.
    pub(crate) fn add(&mut self, row: &'static str, cells: &[Option<Cell>]) {
        let Some(first) = cells.iter().flatten().next() else {
            return;
        };
        if self.is_empty() {
            let names = COLUMNS.iter().map(|column| column.name.into());
            line(["operator", "ns", "peer", "peer ns", "loop ns"], names);
            let rules = COLUMNS.iter().map(|_| "--:".into());
            line(["---", "--:", "---", "--:", "--:"], rules);
        }
        let ratio = |cell: &Cell| cell.peer.1 / cell.ours;
        let (ours, peer) = (number(first.ours), number(first.peer.1));
        let limit = first.limit.map(number).unwrap_or_default();
        let ratios = cells.iter().map(|cell| cell.as_ref().map(ratio));
        line(
            [row, &ours, first.peer.0, &peer, &limit],
            ratios.map(|ratio| ratio.map(number).unwrap_or_default()),
        );
        for (column, cell) in COLUMNS.iter().zip(cells) {
            self.0.extend(cell.as_ref().map(|cell| {
                let (ours, peer) = (number(cell.ours), number(cell.peer.1));
                Ratio {
                    row,
                    column: column.name,
                    items: cell.items,
                    value: ratio(cell),
                    times: format!("{ours} ns, {} {peer}", cell.peer.0),
                }
            }));
        }
    }

    pub(crate) fn finish(mut self) {
        let mean_of = |name| mean(self.0.iter().filter(|ratio| ratio.column == name));
        let means = COLUMNS.iter().map(|column| mean_of(column.name));
        line(["geometric mean", "", "", "", ""], means);
        self.0.sort_by(|a, b| a.value.total_cmp(&b.value));
        let (one, many): (Vec<_>, Vec<_>) = self.0.iter().partition(|ratio| ratio.items == 1);
        summary("With 1,000 items or more", &many);
        summary("With one item", &one);
    }
}

fn summary(title: &str, sorted: &[&Ratio]) {
    if sorted.is_empty() {
        return;
    }
    let losses = sorted.iter().filter(|ratio| ratio.value < 1.0).count();
    println!(
        "\n{title}, the geometric mean is {}×, and {losses} of {} ratios are below 1×. The worst:\n",
        mean(sorted.iter().copied()),
        sorted.len()
    );
    let mut listed = Vec::new();
    for ratio in sorted {
        if listed.len() < WORST && !listed.contains(&ratio.row) {
            listed.push(ratio.row);
            let (value, times) = (number(ratio.value), &ratio.times);
            println!("- `{}/{}` {value}× ({times})", ratio.row, ratio.column);
        }
    }
}

fn mean<'a>(ratios: impl Iterator<Item = &'a Ratio>) -> String {
    let logs: Vec<_> = ratios.map(|ratio| ratio.value.ln()).collect();
    if logs.is_empty() {
        return String::new();
    }
    number((logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

fn number(value: f64) -> String {
    let decimals = match value {
        ..0.1 => 3,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

fn line([row, ours, library, peer, limit]: [&str; 5], ratios: impl Iterator<Item = String>) {
    print!("| {row:<24} | {ours:>5} | {library:<16} | {peer:>7} | {limit:>7} |");
    for (column, ratio) in COLUMNS.iter().zip(ratios) {
        print!(" {ratio:>0$} |", column.name.len().max(5));
    }
    println!();
}
