use tokio_flux::prelude::*;

fn main() {
    let _ = Mono::blocking(|| Ok(std::fs::read("Cargo.toml")?.len()));
}
