//! The operators, one a file, each written once for both Flux and Mono.
//!
//! Most are built on one of three mechanisms: [`step`] for those that react at once to each value,
//! [`flatten`] for those that run inners, and [`sequel`] for those that go on after an ending.

mod backlog;
pub(crate) mod batch;
pub(crate) mod call;
pub(crate) mod combine;
pub(crate) mod context;
pub(crate) mod create;
pub(crate) mod filter;
pub(crate) mod flatten;
pub(crate) mod optional;
pub(crate) mod peek;
mod prefetch;
pub(crate) mod recover;
pub(crate) mod reduce;
mod sequel;
pub(crate) mod step;
pub(crate) mod subscribe;
pub(crate) mod threads;
pub(crate) mod time;
pub(crate) mod transform;
