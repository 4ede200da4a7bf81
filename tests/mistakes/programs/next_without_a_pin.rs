use futures::StreamExt;
use tokio_flux::prelude::*;

fn main() {
    let _ = Flux::range(1, 3).next();
}
