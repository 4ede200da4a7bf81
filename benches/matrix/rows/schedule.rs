//! Closures on a worker, after a delay, and once each period. An item is one closure.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::AcqRel;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_flux::schedulers;

use super::TOKIO;
use super::threads::OTHER;
use crate::contender::Who::{Ours, Peer};
use crate::row::{Size, Table};

const SOON: Duration = Duration::from_millis(2);
const NEVER: Duration = Duration::from_secs(60);
/// How often each periodic closure runs.
const TICKS: u64 = 5;

pub(super) fn add(table: &mut Table<'_, u64>) {
    table
        .row("Worker::schedule")
        .task(Ours, |n| {
            let worker = schedulers::parallel().create_worker();
            all(
                n,
                move |ticket| worker.schedule(|| drop(ticket)).unwrap(),
                drop,
            )
        })
        .task(Peer(TOKIO), |n| {
            let (line, mut tasks) = mpsc::unbounded_channel::<Box<dyn FnOnce() + Send>>();
            OTHER.spawn(async move {
                while let Some(task) = tasks.recv().await {
                    task();
                }
            });
            let submit = move |ticket| line.send(Box::new(|| drop(ticket))).unwrap();
            all(n, submit, drop)
        })
        .size(Size::Usual);
    let ours = |delay, ticket: Ticket| {
        let scheduled = schedulers::parallel().schedule_after(delay, || drop(ticket));
        scheduled.unwrap()
    };
    let theirs = |delay, ticket: Ticket| {
        OTHER.spawn(async move {
            sleep(delay).await;
            drop(ticket);
        })
    };
    table
        .row("schedule_after")
        .task(Ours, move |n| all(n, move |it| ours(SOON, it), drop))
        .task(Peer(TOKIO), move |n| {
            all(n, move |it| theirs(SOON, it), drop)
        })
        .size(Size::Usual)
        .by_cpu();
    table
        .row("schedule_after, dispose")
        .task(Ours, move |n| {
            all(n, move |it| ours(NEVER, it), |task| task.dispose())
        })
        .task(Peer(TOKIO), move |n| {
            all(n, move |it| theirs(NEVER, it), |task| task.abort())
        })
        .size(Size::Usual);
    table
        .row("schedule_periodically")
        .task(Ours, |n| {
            periodic(n, |task| {
                let task = schedulers::parallel().schedule_periodically(SOON, SOON, task);
                let task = task.unwrap();
                move || task.dispose()
            })
        })
        .task(Peer(TOKIO), |n| {
            periodic(n, |mut task| {
                let task = OTHER.spawn(async move {
                    let mut ticks = interval_at(Instant::now() + SOON, SOON);
                    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
                    loop {
                        ticks.tick().await;
                        task();
                    }
                });
                move || task.abort()
            })
        })
        .size(Size::Usual)
        .by_cpu();
}

struct Countdown {
    left: AtomicU64,
    done: Notify,
}

/// Counts itself off when it is dropped.
struct Ticket(Arc<Countdown>);

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.0.left.fetch_sub(1, AcqRel) == 1 {
            self.0.done.notify_one();
        }
    }
}

/// Submits `count` tickets, gives each handle to `then`, and waits for the tickets to be dropped.
async fn all<H>(count: u64, submit: impl Fn(Ticket) -> H, then: impl FnMut(H)) -> u64 {
    let (left, done) = (AtomicU64::new(count), Notify::new());
    let countdown = Arc::new(Countdown { left, done });
    let tickets = (0..count).map(|_| Ticket(Arc::clone(&countdown)));
    Vec::from_iter(tickets.map(submit))
        .into_iter()
        .for_each(then);
    countdown.done.notified().await;
    count
}

/// Starts `count` closures, and stops them once all have had their ticks.
async fn periodic<S: FnOnce()>(count: u64, start: impl Fn(Box<dyn FnMut() + Send>) -> S) -> u64 {
    let submit = |ticket| {
        let (mut ticket, mut ticks) = (Some(ticket), 0);
        start(Box::new(move || {
            ticks += 1;
            ticket.take_if(|_| ticks == TICKS);
        }))
    };
    let mut stops = Vec::new();
    all(count, submit, |stop| stops.push(stop)).await;
    stops.into_iter().for_each(|stop| stop());
    count
}
