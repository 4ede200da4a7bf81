//! Moves a value to another thread, from a plain `main` with no runtime of its own.

use std::sync::mpsc;
use std::thread;

use tokio_flux::{BoxError, Mono, schedulers};

fn main() -> Result<(), BoxError> {
    let (done, finished) = mpsc::channel();

    say("subscribing");
    Mono::just("hello")
        .publish_on(schedulers::parallel())
        .subscribe(move |greeting| {
            say(greeting);
            let _ = done.send(());
        });

    // `subscribe` returns at once, and process exit does not wait for schedulers.
    finished.recv()?;
    Ok(())
}

fn say(text: &str) {
    println!("[{}] {text}", thread::current().name().unwrap_or("?"));
}
