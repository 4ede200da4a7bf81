use tokio_flux::prelude::*;

fn main() {
    let _ = Mono::from_future(async { ok(7) }).retry(3);
}
