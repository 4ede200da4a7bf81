//! Bars for the headline workloads, and beside them a coloured grid for the operators.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::tables::{Bar, Grid};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const FASTER: RGBColor = RGBColor(58, 135, 200);
const SLOWER: RGBColor = RGBColor(232, 126, 42);
/// The ratio with the longest bar and the strongest colour.
const FULL_SCALE: f64 = 16.0;

// Lengths are in pixels.
const TOP: i32 = 84;
const LINE: i32 = 18;
const BARS_WIDTH: i32 = 620;
const LONGEST_BAR: f64 = 110.0;
const NAMES_WIDTH: i32 = 180;
const CELL_WIDTH: i32 = 60;

pub(crate) fn svg(bars: &[Bar<'_>], grid: &Grid<'_>) -> Result<String> {
    let width = BARS_WIDTH + NAMES_WIDTH + CELL_WIDTH * grid.columns.len() as i32 + LINE;
    let height = TOP + LINE * (bars.len().max(grid.rows.len()) as i32 + 1);
    let mut svg = String::new();
    {
        let size = (width as u32, height as u32);
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        let title = "The peer's time divided by tokio-flux's: blue is faster, orange is slower";
        let font = ("sans-serif", 22).into_text_style(&page);
        page.draw_text(title, &font, (LINE, LINE))?;
        let (left, right) = page.split_horizontally(BARS_WIDTH);
        draw_bars(&left, bars)?;
        draw_grid(&right, grid)?;
        page.present()?;
    }
    Ok(svg)
}

fn draw_bars(area: &Area<'_>, bars: &[Bar<'_>]) -> Result<()> {
    let (peers, one) = (140, BARS_WIDTH - LONGEST_BAR as i32 - 50);
    write(area, "workload", (LINE, top_of(-1)), HPos::Left)?;
    write(area, "peer", (peers, top_of(-1)), HPos::Left)?;
    write(area, "1×, log scale", (one, top_of(-1)), HPos::Center)?;
    let mut workload = "";
    for (line, bar) in (0..).zip(bars) {
        let top = top_of(line);
        if bar.workload != workload {
            workload = bar.workload;
            let rule = [(LINE, top), (BARS_WIDTH - LINE, top)];
            area.draw(&PathElement::new(rule, BLACK.mix(0.15)))?;
            write(area, workload, (LINE, top), HPos::Left)?;
        }
        write(area, bar.peer, (peers, top), HPos::Left)?;
        let end = one + (strength(bar.ratio) * LONGEST_BAR) as i32;
        let corners = [(one, top + 3), (end, top + LINE - 3)];
        area.draw(&Rectangle::new(corners, colour(bar.ratio).filled()))?;
        write(area, &label(bar.ratio), (end.max(one) + 5, top), HPos::Left)?;
    }
    let axis = [(one, top_of(0)), (one, top_of(bars.len() as i32))];
    Ok(area.draw(&PathElement::new(axis, BLACK))?)
}

fn draw_grid(area: &Area<'_>, grid: &Grid<'_>) -> Result<()> {
    let left_of = |column: i32| NAMES_WIDTH + column * CELL_WIDTH;
    let centred = |text: &str, column, line| {
        let middle = left_of(column) + CELL_WIDTH / 2;
        write(area, text, (middle, top_of(line)), HPos::Center)
    };
    write(area, "operator", (NAMES_WIDTH - 8, top_of(-1)), HPos::Right)?;
    for (column, name) in (0..).zip(&grid.columns) {
        centred(name, column, -1)?;
    }
    for (line, (name, ratios)) in (0..).zip(&grid.rows) {
        write(area, name, (NAMES_WIDTH - 8, top_of(line)), HPos::Right)?;
        for (column, ratio) in (0..).zip(ratios) {
            let Some(ratio) = *ratio else { continue };
            let corners = [
                (left_of(column), top_of(line)),
                (left_of(column + 1) - 1, top_of(line + 1) - 1),
            ];
            let shade = colour(ratio).mix(strength(ratio).abs());
            area.draw(&Rectangle::new(corners, shade.filled()))?;
            centred(&label(ratio), column, line)?;
        }
    }
    Ok(())
}

fn top_of(line: i32) -> i32 {
    TOP + line * LINE
}

fn write(area: &Area<'_>, text: &str, (x, top): (i32, i32), anchor: HPos) -> Result<()> {
    let style = ("sans-serif", 15).into_text_style(area);
    let style = style.pos(Pos::new(anchor, VPos::Center));
    Ok(area.draw_text(text, &style, (x, top + LINE / 2))?)
}

/// From -1 to 1, on a logarithmic scale.
fn strength(ratio: f64) -> f64 {
    ratio.log(FULL_SCALE).clamp(-1.0, 1.0)
}

fn colour(ratio: f64) -> RGBColor {
    if ratio < 1.0 { SLOWER } else { FASTER }
}

fn label(ratio: f64) -> String {
    format!("{ratio:.*}×", if ratio < 1.0 { 2 } else { 1 })
}
