//! A thread-local logging map, known as an MDC, that a schedule hook carries across threads.
//!
//! `Context` and the `tracing` span follow the work unaided. This is for thread-locals of your own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::{mem, thread};

use tokio_flux::{Error, ErrorKind, Mono, Scheduler, schedulers};

type Map = BTreeMap<&'static str, String>;

thread_local! {
    static MDC: RefCell<Map> = RefCell::default();
}

fn carry_the_mdc() {
    schedulers::on_schedule_hook("mdc", |_| {
        let mut map = MDC.with_borrow(Map::clone);
        move |run| {
            let threads_own = MDC.replace(mem::take(&mut map));
            // This returns also if the task panics, so the map never stays behind.
            run.run();
            map = MDC.replace(threads_own);
        }
    });
}

/// Prints `message` with the thread and the map, and returns the map's request.
fn log(message: &str) -> Option<String> {
    let (thread, map) = (thread::current(), MDC.with_borrow(Map::clone));
    println!("[{}] {map:?} {message}", thread.name().unwrap_or("?"));
    map.get("request").cloned()
}

fn log_on(pool: &Scheduler, message: &'static str) -> Result<Option<String>, Error> {
    let logged = Mono::from_supplier(|| log(message));
    logged.subscribe_on(pool).block()
}

fn main() -> Result<(), Error> {
    let db = schedulers::new_single("db").build()?;
    let cpu = schedulers::new_single("cpu").build()?;
    carry_the_mdc();

    MDC.set(Map::from([("request", "alice-1".into())]));
    let seen = Mono::from_supplier(|| log("loading"))
        .subscribe_on(&db)
        .publish_on(&cpu)
        .map(|loading| [loading, log("rendering")])
        .block()?;
    assert_eq!(seen.map(Option::unwrap), ["alice-1"; 2]);

    MDC.set(Map::from([("request", "bob-2".into())]));
    let broken = Mono::from_supplier(|| panic!("{:?} fails", log("about to panic")));
    let outcome: Result<(), Error> = broken.subscribe_on(&db).block();
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Panicked);

    // With the hook gone, a task sees whatever was left on its thread.
    schedulers::reset_on_schedule_hook("mdc");
    assert_eq!(log_on(&db, "nothing is left")?, None);
    assert_eq!(log_on(&cpu, "nothing is left")?, None);
    Ok(())
}

#[test]
fn the_map_is_carried_and_cleared() -> Result<(), Error> {
    main()
}
