#![deny(unused_must_use)]

use tokio_flux::prelude::*;

fn main() {
    Mono::blocking(|| std::fs::remove_file("stale.lock"));
}
