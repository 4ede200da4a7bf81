//! The operators, each written once for both Flux and Mono.
//!
//! Most are built on a few mechanisms: [`step`] for those that react at once to each value,
//! [`flatten`] for those that run inners, [`sequel`] for those that go on after an ending, and
//! [`batch`] for those that cut a sequence up.

pub(crate) mod backlog;
pub(crate) mod backpressure;
pub(crate) mod batch;
pub(crate) mod call;
pub(crate) mod combine;
pub(crate) mod create;
pub(crate) mod filter;
pub(crate) mod flatten;
mod lookout;
pub(crate) mod optional;
pub(crate) mod peek;
pub(crate) mod prefetch;
pub(crate) mod queue;
pub(crate) mod recover;
pub(crate) mod reduce;
pub(crate) mod resource;
mod room;
pub(crate) mod sequel;
pub(crate) mod share;
pub(crate) mod step;
pub(crate) mod subscribe;
pub(crate) mod threads;
pub(crate) mod time;
pub(crate) mod transform;
