//! Draws the benchmarks' tables: `cargo run --example chart < docs/performance.md > docs/performance.svg`.
//!
//! The input is any text with the output of `peers`, of `matrix` or of both in it.

mod draw;
mod tables;

use std::io;

use anyhow::{Result, ensure};

fn main() -> Result<()> {
    let text = io::read_to_string(io::stdin())?;
    let (bars, grid) = (tables::headlines(&text), tables::matrix(&text));
    ensure!(
        !(bars.is_empty() && grid.rows.is_empty()),
        "the input has no table from `cargo bench --bench peers` or `--bench matrix`"
    );
    println!("{}", draw::svg(&bars, &grid)?);
    Ok(())
}
