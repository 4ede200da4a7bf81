//! What most programs need, for `use tokio_flux::prelude::*`.
//!
//! It can stand beside the preludes of `futures` and `anyhow`, and either `StreamExt`. It leaves out
//! [`Error`](crate::Error) and [`Context`](crate::Context), whose names other crates use too.
//!
//! ```
//! use futures::prelude::*;
//! use tokio_flux::prelude::*;
//!
//! # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
//! let sum = stream::iter([1, 2, 3])
//!     .map(|n| n * 10) // of `StreamExt`
//!     .into_flux()
//!     .publish_on(schedulers::parallel())
//!     .fold(0, |sum, n| sum + n); // of `Flux`
//! assert_eq!(sum.await?, 60);
//! # Ok(()) }
//! ```

#[doc(no_inline)]
pub use crate::{
    ErrorKind, Flux, FluxOnce, IntoFlux, IntoMono, Mono, MonoOnce, Retry, Scheduler, ok, schedulers,
};
