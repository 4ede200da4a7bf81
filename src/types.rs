//! What particular operators take and give.
//!
//! | Types | Go with |
//! |---|---|
//! | [`Emitter`], [`FluxSink`], [`MonoSink`] | the sources `blocking` and `create` |
//! | [`Flow`] | `handle` |
//! | [`Signal`], [`SignalType`], [`TapEvent`] | `materialize`, `do_finally` and `tap` |
//! | [`Timed`], [`Tracked`] | `timed` and `do_on_discard` |
//! | [`RetrySignal`] | the closures of a [`Retry`](crate::Retry) |
//! | [`Overflow`], [`Lag`] | a reader that falls behind: `on_backpressure_buffer_with` and `on_lag` |
//! | [`ConnectableFlux`], [`ParallelFlux`] | `publish`, `replay` and `parallel` |
//! | [`Subscriber`], [`Subscription`], [`Iter`] | `subscribe_with` and `to_iterable` |
//! | [`Boxed`], [`BoxedOnce`] | `boxed` and `boxed_once` |

pub use crate::flux::ConnectableFlux;
pub use crate::operator::backpressure::Overflow;
pub use crate::operator::create::{FluxSink, MonoSink};
pub use crate::operator::peek::{SignalType, TapEvent, Tracked};
pub use crate::operator::recover::RetrySignal;
pub use crate::operator::share::Lag;
pub use crate::operator::step::Flow;
pub use crate::operator::subscribe::{Iter, Subscriber, Subscription};
pub use crate::operator::time::Timed;
pub use crate::operator::transform::signal::Signal;
pub use crate::parallel::ParallelFlux;
pub use crate::stage::hop::Emitter;
pub use crate::stage::{Boxed, BoxedOnce};
