//! A schedule hook that prints each run of a task: which task, on which thread, and what it cost.

use std::thread;
use std::time::{Duration, Instant};

use tokio_flux::{Error, Flux, schedulers};

#[tokio::main]
async fn main() -> Result<(), Error> {
    schedulers::on_schedule_hook("timing", |task| {
        // This part runs once for each task. The timer's own stage has no scheduler, and is left out.
        let site = task.scheduler().map(|_| task.site());
        move |run| {
            let start = Instant::now();
            run.run();
            if let Some(site) = site {
                let thread = thread::current();
                let thread = thread.name().unwrap_or("?");
                println!("task {site}  thread {thread}  cost {:.1?}", start.elapsed());
            }
        }
    });

    let ticks = Flux::interval(Duration::from_millis(100))
        .take(5)
        .publish_on(schedulers::bounded_elastic())
        // Stands in for a blocking call that gets slower.
        .map(|tick| thread::sleep(Duration::from_millis(10 * (tick + 1))))
        .count()
        .await?;
    println!("{ticks} ticks");
    Ok(())
}
