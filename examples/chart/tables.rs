//! Reads ratios out of Markdown tables.

/// A peer's time divided by ours.
#[derive(Debug, PartialEq)]
pub(crate) struct Bar<'a> {
    pub(crate) workload: &'a str,
    pub(crate) peer: &'a str,
    pub(crate) ratio: f64,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Grid<'a> {
    pub(crate) columns: Vec<&'a str>,
    pub(crate) rows: Vec<(&'a str, Vec<Option<f64>>)>,
}

/// Workloads that compare tokio-flux with itself, or whose wall time is set by a timer.
const UNCOMPARED: [&str; 4] = ["observe-", "scale-", "offload-trickle", "hop-latency"];

/// Every peer in the table of `peers`.
pub(crate) fn headlines(text: &str) -> Vec<Bar<'_>> {
    let (mut bars, mut workload) = (Vec::new(), "");
    for cells in table(text, "workload").iter().skip(2) {
        let [name, contender, _, _, _, ratio, ..] = cells[..] else {
            continue;
        };
        if !name.trim().is_empty() {
            workload = name.trim();
        }
        // Our other interfaces are indented.
        let is_peer = !contender.starts_with("  ");
        let is_compared = !UNCOMPARED.iter().any(|start| workload.starts_with(start));
        if let (true, Ok(ratio)) = (is_peer && is_compared, ratio.trim().parse()) {
            let peer = contender.trim();
            bars.push(Bar {
                workload,
                peer,
                ratio,
            });
        }
    }
    bars
}

/// The ratios in the table of `matrix`.
pub(crate) fn matrix(text: &str) -> Grid<'_> {
    /// The name, the peer and the times come before them.
    const FIRST: usize = 5;
    let table = table(text, "operator");
    let mut grid = Grid::default();
    if let [header, _rule, rows @ ..] = &table[..] {
        grid.columns = header.iter().skip(FIRST).map(|it| it.trim()).collect();
        for cells in rows {
            let ratios = cells.iter().skip(FIRST).map(|it| it.trim().parse().ok());
            grid.rows.push((cells[0].trim(), ratios.collect()));
        }
    }
    grid
}

/// The cells of the first table whose first heading is `heading`.
fn table<'a>(text: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let cells = |line: &'a str| {
        let inner = line.trim_end().strip_prefix('|')?.strip_suffix('|')?;
        Some(Vec::from_iter(inner.split('|')))
    };
    let is_header = |line| cells(line).is_some_and(|cells| cells[0].trim() == heading);
    let lines = text.lines().skip_while(|line| !is_header(line));
    lines.map_while(cells).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = "\
| workload | contender | wall ns | CPU ns | threads | wall × | CPU × | also |
| --- | --- | --: | --: | --: | --: | --: | --- |
| chain | static | 1 | 1 | | | | |
|       |   boxed | 3 | 3 | | 3.00 | 3.00 | |
|       | TryStreamExt | 2 | 2 | | 2.00 | 2.10 | |
| scale-items | 100 | 1 | 1 | | | | |
|       | 10 | 1 | 1 | | 1.00 | 1.00 | |

| operator | ns | peer | peer ns | loop ns | await | next |
| --- | --: | --- | --: | --: | --: | --: |
| map | 2 | futures | 1 | | 0.50 | |

Prose.";

    #[test]
    fn only_peers_become_bars() {
        let bar = Bar {
            workload: "chain",
            peer: "TryStreamExt",
            ratio: 2.0,
        };
        assert_eq!(headlines(PAGE), [bar]);
    }

    #[test]
    fn an_empty_cell_has_no_ratio() {
        let grid = matrix(PAGE);
        assert_eq!(grid.columns, ["await", "next"]);
        assert_eq!(grid.rows, [("map", vec![Some(0.5), None])]);
    }
}
