//! Operators that group values.
//!
//! Each is two halves. The first marks where batches begin and end: [`cut`] for batches that follow
//! one another, [`overlap`] for those that may be open together. The second either gathers the values
//! into `Vec`s ([`buffer`]) or passes them on as sequences of their own ([`window`]).
//!
//! Windows and groups go from a [`router`] through a [`table`] to each [`reader`]. [`pump`] has the
//! protocol.

pub(crate) mod buffer;
pub(crate) mod cut;
pub(crate) mod overlap;
mod patience;
pub(crate) mod pause;
mod pump;
mod reader;
mod router;
pub(crate) mod spans;
mod table;
pub(crate) mod timed;
pub(crate) mod window;
