//! Times the contenders of one cell, and checks that they agree.

use std::sync::{LazyLock, Once};
use std::time::Duration;

use cpu_time::ProcessTime;
use tokio::runtime::{Builder, Runtime};
use tracing::{Instrument, Span, info_span};
use tracing_subscriber::Registry;

use crate::column::{Column, Flavor, USUAL_ITEMS};
use crate::contender::{Job, Who};
use crate::harness::{self, Workload};
use crate::row::{Row, Size};

/// Short work is repeated until a sample takes at least this much CPU time.
const SAMPLE: Duration = Duration::from_micros(1_500);

static MULTI_THREAD: LazyLock<Runtime> = LazyLock::new(|| harness::runtime().build().unwrap());
static CURRENT_THREAD: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Wall,
    Cpu,
}

/// Times are in nanoseconds for each item.
pub(crate) struct Cell {
    pub(crate) items: u64,
    pub(crate) ours: f64,
    /// The fastest library, and its time.
    pub(crate) peer: (&'static str, f64),
    pub(crate) limit: Option<f64>,
}

/// `None` if the row has nothing for this column.
pub(crate) fn cell(row: &Row, column: &Column, clock: Clock) -> Option<Cell> {
    let items = match row.size {
        Size::One => (column.items == USUAL_ITEMS).then_some(1)?,
        Size::Usual => (column.items <= USUAL_ITEMS).then_some(column.items)?,
        Size::Any => column.items,
    };
    let contenders: Vec<_> = (row.contenders.iter())
        .filter(|it| it.interface == column.interface && it.kind == column.kind)
        .collect();
    let setting = Setting::new(row, column, items);
    let checksum = setting.run(&contenders.first()?.job, 1);
    let mut workload = Workload::default();
    for contender in &contenders {
        let (setting, job) = (setting.clone(), contender.job.clone());
        let times = match row.clock {
            Clock::Wall => setting.times_for_a_sample(&job),
            // It waits for milliseconds already.
            Clock::Cpu => 1,
        };
        let place = format!("{}/{}", row.name, column.name);
        workload = workload.with("", move || {
            let expected = checksum.wrapping_mul(times);
            assert_eq!(setting.run(&job, times), expected, "{place} disagrees");
            items * times
        });
    }
    let times = workload.measure().into_iter().map(|figures| match clock {
        Clock::Wall => figures.wall,
        Clock::Cpu => figures.cpu,
    });
    let times: Vec<_> = contenders.iter().map(|it| it.who).zip(times).collect();
    let time_of = |wanted| times.iter().find(|(who, _)| *who == wanted).map(|it| it.1);
    let peers = times.iter().filter_map(|&(who, time)| match who {
        Who::Peer(library) => Some((library, time)),
        Who::Ours | Who::Limit => None,
    });
    Some(Cell {
        items,
        ours: time_of(Who::Ours)?,
        peer: peers.min_by(|a, b| a.1.total_cmp(&b.1))?,
        limit: time_of(Who::Limit),
    })
}

#[derive(Clone)]
struct Setting {
    runtime: &'static Runtime,
    span: Span,
    items: u64,
}

impl Setting {
    fn new(row: &Row, column: &Column, items: u64) -> Self {
        static SUBSCRIBER: Once = Once::new();
        if row.is_traced {
            let install = || tracing::subscriber::set_global_default(Registry::default()).unwrap();
            SUBSCRIBER.call_once(install);
        }
        Self {
            runtime: match column.flavor {
                Flavor::MultiThread => &MULTI_THREAD,
                Flavor::CurrentThread => &CURRENT_THREAD,
            },
            span: info_span!("request"),
            items,
        }
    }

    fn run(&self, job: &Job, times: u64) -> u64 {
        match job {
            Job::Task(start) => {
                let task = start(self.items, times).instrument(self.span.clone());
                self.runtime.block_on(self.runtime.spawn(task)).unwrap()
            }
            Job::Thread(run) => {
                let _entered = self.runtime.enter();
                self.span.in_scope(|| run(self.items, times))
            }
        }
    }

    fn times_for_a_sample(&self, job: &Job) -> u64 {
        let is_long = |times| {
            let start = ProcessTime::now();
            self.run(job, times);
            start.elapsed() >= SAMPLE
        };
        // Twice, since a first run may start threads.
        let mut doubling = (0..u64::BITS).map(|power| 1 << power);
        let enough = doubling.find(|&times| (0..2).all(|_| is_long(times)));
        enough.expect("the work has been optimised away")
    }
}
