//! Sources.

mod blocking;
mod callable;
mod constant;
mod defer;
mod from_iter;
mod from_stream;
mod generate;
mod push;
mod range;

pub(crate) use blocking::BlockingProducer;
pub(crate) use callable::{Blocking, Callable, Cancellable};
pub(crate) use constant::{Empty, Fail, Just, Never};
pub(crate) use defer::Defer;
pub(crate) use from_iter::{FromIter, feed_from};
pub(crate) use from_stream::FromStream;
pub(crate) use generate::Generator;
pub(crate) use push::create;
pub use push::{FluxSink, MonoSink};
pub(crate) use range::Range;
