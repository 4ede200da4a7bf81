//! The crate beside the libraries that its users already have.

mod channels;
mod errors;
mod executors;
mod grpc;
mod http;
mod io;
#[cfg(feature = "tower")]
mod layers;
mod names;
mod support;
mod tasks;
