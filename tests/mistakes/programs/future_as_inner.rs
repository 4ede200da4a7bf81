use tokio_flux::prelude::*;

fn main() {
    let _ = Flux::range(1, 3).flat_map(|n| async move { ok(n) });
}
