//! Mono and Flux, tested through the public API.

mod blocking;
mod bounds;
mod cancel;
mod combine;
mod context;
mod depth;
mod endings;
mod errors;
mod fairness;
mod feeding;
mod flatten;
mod guards;
mod limits;
mod operators;
mod placement;
mod progress;
mod reactor_chains;
mod reading;
mod retry;
mod shortcuts;
mod stress;
mod support;
mod time;
mod trace;
mod types;
