//! rxRust pushes values to a callback, so it is a peer of `subscribe`.
//!
//! These use its `Local` context, which is the faster and cannot cross threads.

use std::cell::Cell;
use std::rc::Rc;

use rxrust::prelude::*;

use super::batch::SIZE;
use super::{is_even, is_valid};
use crate::column::Interface;
use crate::contender::{Job, Plain, Who};
use crate::item::{Item, Output, tally};
use crate::row::Table;

#[derive(Clone, Default)]
struct Total(Rc<Cell<u64>>);

impl Total {
    fn callback<T: Output>(self) -> impl FnMut(T) {
        move |value| self.0.set(tally(self.0.get(), value))
    }
}

pub(super) fn add(table: &mut Table<'_, u64>) {
    let source = |n: u64| Local::from_iter(0..n);
    peer(table, "map", move |n, total| {
        source(n).map(u64::touch).subscribe(total.callback());
    });
    peer(table, "scan", move |n, total| {
        let sums = source(n).scan(0, |sum: u64, n: u64| sum + n);
        sums.subscribe(total.callback());
    });
    peer(table, "filter", move |n, total| {
        source(n).filter(is_even).subscribe(total.callback());
    });
    peer(table, "skip, take", move |n, total| {
        let middle = source(n + 2).skip(1).take(n as usize);
        middle.subscribe(total.callback());
    });
    peer(table, "take_while", move |n, total| {
        source(n).take_while(is_valid).subscribe(total.callback());
    });
    peer(table, "distinct", move |n, total| {
        source(n).distinct().subscribe(total.callback());
    });
    peer(table, "map, filter, map", move |n, total| {
        let chain = source(n).map(u64::touch).filter(is_even).map(u64::touch);
        chain.subscribe(total.callback());
    });
    peer(table, "flat_map", move |n, total| {
        source(n).flat_map(Local::of).subscribe(total.callback());
    });
    peer(table, "concat_map", move |n, total| {
        let pairs = source(n).concat_map(|n| Local::from_iter([n, n]));
        pairs.subscribe(total.callback());
    });
    peer(table, "merge_with", move |n, total| {
        let merged = source(n / 2).merge(source(n - n / 2));
        merged.subscribe(total.callback());
    });
    peer(table, "zip_with", move |n, total| {
        source(n).zip(source(n)).subscribe(total.callback());
    });
    peer(table, "buffer", move |n, total| {
        source(n).buffer_count(SIZE).subscribe(total.callback());
    });
}

fn peer(table: &mut Table<'_, u64>, row: &'static str, run: impl Fn(u64, Total) + Plain) {
    let job = Job::thread(move |n| {
        let total = Total::default();
        run(n, total.clone());
        total.0.get()
    });
    (table.row(row)).add(Who::Peer("rxRust"), Interface::Subscribe, job);
}
